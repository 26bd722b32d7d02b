#!/bin/bash
# usage: bench/whole_stacks.sh BUILD
#
# How many stacks stay cut, and how many of those that were joined are false.
set -euo pipefail

perftap=$(realpath "$1")/perftap
project=$(realpath "$(dirname "$0")/..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

profile() {
    "$perftap" record -e cpu-clock:u -- "$@" 2>/dev/null
    "$perftap" export --weight samples >folded 2>/dev/null
}

profile g++ -std=c++17 -O2 -c "$project/bench/workloads/templates.cpp" -o /dev/null
status=0
awk '{ all += $NF } /\[cut short\]/ { cut += $NF }
    END { printf "g++: %d of %d stacks are cut (%.2f%%)\n", cut, all, 100 * cut / all; exit cut > 0.002 * all }' folded ||
    status=1

# No sample of this program holds its outer frames, so each whole stack is a joined one.
gcc -O2 -D_GNU_SOURCE "$project/tests/stacks/programs/phases.c" -o phases
printf '%-10s %22s %8s %6s %6s\n' "Hidden by" "Callers change every" Joined Cut False
for hiding in deep large handler; do
    for milliseconds in 500 100 10 2; do
        profile ./phases "$hiding" "$milliseconds" $((2000 / milliseconds))
        awk -v hiding="$hiding" -v turn="$milliseconds" '
            /in_(first|second)/ && /\[cut short\]/ { cut += $NF; next }
            /in_(first|second)/ { joined += $NF }
            /;first;.*in_second|;second;.*in_first/ { false += $NF }
            END { printf "%-10s %19d ms %8d %6d %6d\n", hiding, turn, joined, cut, false }' folded
    done
done | tee table
awk '{ joined += $4; false += $6 }
    END { printf "%d of %d joined stacks are false\n", false, joined; exit 1000 * false > joined }' table || status=1
exit $status
