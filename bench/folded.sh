#!/bin/bash
# usage: bench/folded.sh BUILD
#
# From perf's recordings to symbolized folded stacks, beside perf, and beside samply if it is on PATH.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

build=$(realpath "$1")
workloads=$(realpath "$(dirname "$0")/workloads")
folder=$(mktemp -d "$build/folded-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# usage: compare TITLE PERF_ARGUMENT...
compare() {
    local title=$1 base=
    shift
    "$build/perftap" export -o stacks 2>/dev/null
    echo "$title: $(awk '{ n += $NF } END { print n }' stacks) samples, $(($(stat -c %s perf.data) / 1000000)) MB"
    measure "perftap export" "$build/perftap" export --format folded
    if [[ $1 == script ]]; then
        measure "perftap, as script" "$build/perftap" export --format script
        measure "perftap, as trace-events" "$build/perftap" export --format trace-events
    fi
    measure "perf $1" perf "$@"
    if command -v samply >/dev/null; then
        measure "samply import --save-only" samply import --save-only -o profile.json perf.data
    else
        echo "  skipped: samply is not on PATH"
    fi
    rm perf.data
}

perf record -q -N -o perf.data -F 4000 --call-graph dwarf -m 4M -- g++ -std=c++17 -O2 -c "$workloads/templates.cpp" -o /dev/null
compare "g++ at 4 kHz with DWARF stacks" script -i perf.data --no-inline

perf record -q -N -o perf.data -e page-faults -c 1 -g -m 4M -- "$build/bench/workloads/faults" 2000000
compare "Page faults with callchains" report -i perf.data --stdio --no-children -g folded
