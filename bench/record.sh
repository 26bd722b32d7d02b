#!/bin/bash
# Records a compilation by g++ at 999 Hz, with perftap and with perf, and compares the stacks, the
# files and the costs. perf reads every recording, so that one judge counts for both.
#
# usage: record.sh BUILD_FOLDER
set -euo pipefail

perftap=$(realpath "$1")/perftap
source_file=$(realpath "$(dirname "$0")/workloads/templates.cpp")
rounds=${ROUNDS:-3}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
chmod 777 .
export TIMEFORMAT='%R %U %S' LC_ALL=C

cp "$source_file" .
workload=(bash -c '{ time g++ -std=c++17 -O2 -c templates.cpp -o /dev/null; } 2>inner')
perf_record=(perf record -q -N -F 999 --call-graph dwarf -o perf.data)
as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_read_search
    --ambient-caps +dac_read_search)

median() {
    sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# Runs the workload under a recorder. Adds to NAME.runs the workload's wall time, and the recorder's
# CPU time as a share of the workload's.
run() {
    local name=$1
    shift
    rm -f perf.data inner
    { time "$@" "${workload[@]}" 2>"$name.log"; } 2>outer
    paste inner outer | awk '{ print $1, 100 * ($5 + $6 - $2 - $3) / ($2 + $3) }' >>"$name.runs"
    [[ ! -e perf.data ]] || mv perf.data "$name.recording"
}

report() {
    local name=$1 samples whole lost
    read -r samples whole < <(perf script -f -i "$name.recording" -F tid,ip,sym --no-inline --max-stack 9000 |
        awk '/^ *[0-9]+ *$/ { samples++; reached = 0 } $2 == "main" && !reached++ { whole++ }
             END { print samples, whole }')
    lost=$(perf report -f -i "$name.recording" --stats |
        awk '/^[^ ].* stats:/ { sections++ } sections > 1 && $1 == "LOST_SAMPLES" { lost += $3 }
             END { print lost + 0 }')
    awk -v name="$name" -v samples="$samples" -v whole="$whole" -v lost="$lost" \
        -v size="$(stat -c %s "$name.recording")" -v cpu="$(cut -d ' ' -f 2 "$name.runs" | median)" \
        -v wall="$(cut -d ' ' -f 1 "$name.runs" | median)" \
        -v alone="$(cut -d ' ' -f 1 alone.runs | median)" 'BEGIN {
        printf "%-18s %8d %6d %10.1f%% %13.0f %8.2f%% %8.3fx\n",
            name, samples, lost, 100 * whole / samples, size / samples, cpu, wall / alone }'
}

names=(perftap "perftap -z" perf "perf -z")
((EUID != 0)) || names+=("perftap, as user")
for ((round = 0; round < rounds; round++)); do
    run alone env
    run perftap "$perftap" record --
    run "perftap -z" "$perftap" record -z --
    run perf "${perf_record[@]}" --
    run "perf -z" "${perf_record[@]}" -z --
    ((EUID != 0)) || run "perftap, as user" "${as_user[@]}" "$perftap" record --
done

echo "Recording g++ at 999 Hz (times are medians of $rounds runs)"
printf '%-18s %8s %6s %11s %13s %9s %9s\n' "" samples lost "reach main" "bytes/sample" "own CPU" slowdown
for name in "${names[@]}"; do
    report "$name"
done
