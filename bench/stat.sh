#!/bin/bash
# The time of `stat -- true`, with the default events, beside perf's. They take turns, and each
# figure is a median.
set -euo pipefail
export LC_ALL=C

build=$1 runs=101
command -v perf >/dev/null || { echo "skipped: perf is not installed" && exit; }

microseconds() {
    local start=${EPOCHREALTIME/./}
    "$@" 2>/dev/null
    echo $((${EPOCHREALTIME/./} - start))
}

median() {
    cut -d ' ' -f "$1" <<<"$times" | sort -n | sed -n "$((runs / 2 + 1))p"
}

true=$(type -P true)
times=$(for ((run = 0; run < runs; run++)); do
    echo "$(microseconds "$build/perftap" stat -- true)" "$(microseconds perf stat -- true)" \
        "$(microseconds "$true")"
done)
awk -v ours="$(median 1)" -v perf="$(median 2)" -v alone="$(median 3)" 'BEGIN {
    printf "stat -- true: perftap %.2f ms, perf %.2f ms (%.1fx; the aim is 5x), true alone %.2f ms\n",
        ours / 1000, perf / 1000, perf / ours, alone / 1000
}'
