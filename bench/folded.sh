#!/bin/bash
# usage: bench/folded.sh BUILD
#
# From perf's recordings to symbolized folded stacks, beside perf, and beside samply if it is on PATH.
set -euo pipefail

build=$(realpath "$1")
workloads=$(realpath "$(dirname "$0")/workloads")
folder=$(mktemp -d "$build/folded-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"
runs=${RUNS:-5}

# usage: measure NAME COMMAND...
# Prints the fastest run and the most memory. The first that is measured is the base of the ratios.
measure() {
    local name=$1 seconds kibibytes
    shift
    hyperfine -N --warmup 1 --runs "$runs" --output pipe --export-json times.json "${*@Q}" >/dev/null 2>&1
    seconds=$(jq '.results[0].min' times.json)
    env time -f %M -o memory "$@" >/dev/null 2>&1
    kibibytes=$(<memory)
    : "${base:=$seconds}"
    printf '  %-28s %7.3f s %6d MiB %7.1fx\n' "$name" "$seconds" $((kibibytes / 1024)) "$(jq -n "$seconds / $base")"
}

# usage: compare TITLE PERF_ARGUMENT...
compare() {
    local title=$1 base=
    shift
    "$build/perftap" export -o stacks 2>/dev/null
    echo "$title: $(awk '{ n += $NF } END { print n }' stacks) samples, $(($(stat -c %s perf.data) / 1000000)) MB"
    measure "perftap export" "$build/perftap" export --format folded
    measure "perf $1" perf "$@"
    if command -v samply >/dev/null; then
        measure "samply import --save-only" samply import --save-only -o profile.json perf.data
    else
        echo "  skipped: samply is not on PATH"
    fi
    rm perf.data
}

perf record -q -F 4000 --call-graph dwarf -m 4M -- g++ -std=c++17 -O2 -c "$workloads/templates.cpp" -o /dev/null
compare "g++ at 4 kHz with DWARF stacks" script --no-inline

perf record -q -e page-faults -c 1 -g -m 4M -- "$build/bench/workloads/faults" 2000000
compare "Page faults with callchains" report --stdio --no-children -g folded
