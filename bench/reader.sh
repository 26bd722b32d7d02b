#!/bin/bash
# usage: bench/reader.sh BUILD
#
# Decodes every sample of a large recording, beside perf's count of its records. SAMPLES is the size.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

build=$(realpath "$1")
folder=$(mktemp -d "$build/reader-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# usage: compare SAMPLES PERF_OPTION...
compare() {
    local samples=$1 base=
    shift
    perf record -q -N -o perf.data -e page-faults -c 1 -g "$@" -- "$build/bench/workloads/faults" "$samples"
    echo "$("$build/perftap" info --json | jq -r '"\(.samples) callchain samples, in \(.mode) mode"'):" \
        "$(du -s --apparent-size --block-size=1MB perf.data | cut -f 1) MB"
    measure "perftap info" "$build/perftap" info
    measure "the same in time order" "$build/perftap" dump --time-order --type lost
    measure "perf report --stats" perf report --stats -i perf.data
    [[ -d perf.data ]] || measure "dd, which only reads" dd if=perf.data of=/dev/null bs=256K
    rm -r perf.data
}

samples=${SAMPLES:-2000000}
compare "$samples"
compare "$samples" --threads
compare $((10 * samples))
