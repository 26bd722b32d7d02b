#!/bin/bash
# usage: bench/stacks.sh BUILD [RECORDING]
#
# Compares perftap's stacks with perf's, frame by frame, on one of perf's DWARF recordings of g++.
set -euo pipefail

build=$(realpath "$1")
workloads=$(realpath "$(dirname "$0")/workloads")
folder=$(mktemp -d "$build/stacks-XXXXXX")
trap 'rm -rf "$folder"' EXIT
recording=$(realpath "${2:-$folder/perf.data}")
cd "$folder"
export LC_ALL=C

(($# > 1)) || perf record -q -N -F 4000 --call-graph dwarf -m 4M -o perf.data -- \
    g++ -std=c++17 -O2 -c "$workloads/templates.cpp" -o /dev/null
perf script -i "$recording" --no-inline --max-stack 9000 >perf.txt
"$build/perftap" export -i "$recording" --format script >perftap.txt 2>/dev/null

awk '
# Reads a sample into frames[1..N, part], and returns N, or -1 at the end. Nothing here has more
# than 32 bits of offset, and the rest of a kernel address is always the same.
function read_sample(file, frames,    line, count, words, digits, value, i) {
    if ((getline line <file) <= 0)
        return -1
    while ((getline line <file) > 0 && line != "") {
        split(line, words)
        if (words[1] ~ /^ffffffffffffc7/ || words[1] == "ffffffffffffffff") {
            frames["cut"] = 1
            continue
        }
        digits = substr(words[1], length(words[1]) > 8 ? length(words[1]) - 7 : 1)
        for (value = i = 0; i < length(digits); i++)
            value = 16 * value + index("123456789abcdef", substr(digits, i + 1, 1))
        frames[++count, "offset"] = value
        match(line, / \([^(]*\)$/)
        frames[count, "module"] = substr(line, RSTART)
        line = substr(line, 1, RSTART - 1)
        sub(/^[ \t]*[0-9a-f]+ /, "", line)
        sub(/(@@?[A-Z][A-Za-z_0-9.]*)?\+0x[0-9a-f]+$/, "", line)
        frames[count, "name"] = line
        if (line == "main" || line == "_start")
            frames["complete"] = 1
    }
    return count + 0
}

# perf shows a caller one byte before its return address.
function same_place(i,    distance) {
    distance = ours[i, "offset"] - theirs[i, "offset"]
    return ours[i, "module"] == theirs[i, "module"] && (distance == 0 || distance == 1)
}

function row(label, count, total) {
    printf "  %-48s %8d %7.2f%%\n", label, count, total ? 100 * count / total : 0
}

BEGIN {
    while ((their_count = read_sample("perf.txt", theirs)) >= 0) {
        our_count = read_sample("perftap.txt", ours)
        for (common = 0; common < our_count && common < their_count && same_place(common + 1);) {
            frames++
            common++
            if (ours[common, "name"] != theirs[common, "name"])
                renamed[theirs[common, "name"] " | " ours[common, "name"]]++
            else
                named_alike++
        }
        samples++
        if (theirs["complete"]) {
            complete++
            if (common == their_count)
                agreed++
            else
                differences[theirs[common, "name"] ": " theirs[common + 1, "name"] " | " \
                    ours[common + 1, "name"]]++
        } else if (!ours["cut"]) {
            finished++
        } else {
            both_cut++
        }
        delete ours
        delete theirs
    }
    print "g++ at 4 kHz with DWARF stacks: " samples " samples"
    row("perf reaches main or _start", complete, samples)
    row("  and perftap has each of its frames", agreed, complete)
    row("perf stops short, and perftap is whole", finished, samples)
    row("both stop short", both_cut, samples)
    row("frames in common that have the same name", named_alike, frames)
    sorter = "sort -rn | sed -n 1,10p"
    print "Where those stacks part (perf | perftap):"
    for (name in differences)
        printf "%8d after %.90s\n", differences[name], name | sorter
    close(sorter)
    print "Where names differ (perf | perftap):"
    for (name in renamed)
        printf "%8d %.90s\n", renamed[name], name | sorter
    close(sorter)
    exit agreed < 0.99 * complete || complete == 0
}'
