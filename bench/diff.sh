#!/bin/bash
# usage: bench/diff.sh BUILD
#
# Whether diff finds a function that is 15% slower in a 5 s run, and finds nothing in two like runs.
set -euo pipefail

build=$(realpath "$1")
folder=$(mktemp -d "$build/diff-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# usage: record FILE PERCENT_MORE_IN_ONE_FUNCTION
record() {
    "$build/perftap" record -o "$1" -- "$build/bench/workloads/phases" "$rounds" "$2" 2>/dev/null
}

rounds=20
record trial.data 0
rounds=$("$build/perftap" report --json --weight cpu trial.data | jq -s "5e6 * $rounds / (map(.self) | add) | round")

first=0 found=0 quiet=0 runs=${RUNS:-4}
record last.data 0
for ((run = 0; run < runs; run++)); do
    mv last.data before.data
    record slower.data 15
    record last.data 0
    "$build/perftap" diff --json before.data slower.data >slower.json 2>/dev/null
    "$build/perftap" diff --json before.data last.data >same.json 2>/dev/null
    first=$((first + $(jq -s '[.[0] | select(.function == "mix")] | length' slower.json)))
    found=$((found + $(jq -s 'map(select(.function == "mix" and .significant)) | length' slower.json)))
    quiet=$((quiet + $(jq -s 'if any(.significant) then 0 else 1 end' same.json)))
done
echo "Of $runs comparisons of 5 s runs, in which one function of five takes 15% longer:"
echo "  it came first in $first, and was beyond its error in $found"
echo "Of $runs comparisons of one build with itself, $quiet showed no function beyond its error"
