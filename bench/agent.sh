#!/bin/bash
# What the agent costs, and that it loses nothing. AGENT_SECONDS is the length of the first runs
# (30), and AGENT_MINUTES that of the long one (2; the aim is set for 20). AGENT_PARTS picks parts.
set -euo pipefail
export LC_ALL=C no_proxy='*'

build=$1 seconds=${AGENT_SECONDS:-30} minutes=${AGENT_MINUTES:-2}
perftap=$build/perftap faults=$build/bench/workloads/faults source=$PWD
[[ -x $perftap-agent ]] || { echo "skipped: this build has no agent" && exit; }
work=$(mktemp -d)
running=()
trap 'kill "${running[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
cd "$work"

start() {
    "$@" >>log 2>&1 &
    running+=("$!")
}

stop() {
    kill "$@"
    wait "$@" 2>/dev/null || true
}

cpu_time() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f\n", sum }'; }
mebibytes() { awk -v field="$2:" '$1 == field { printf "%.1f\n", $2 / 1024 }' "/proc/$1/status"; }
mean_size() { stat -c %s "$@" | awk '{ sum += $1 } END { printf "%.0f\n", sum / NR }'; }

# usage: measure_cost NAME COMMAND...: leaves out the first seconds, in which binaries are read.
measure_cost() {
    local name=$1 before
    shift
    start "$@"
    sleep 3
    before=$(cpu_time $!)
    sleep "$seconds"
    awk -v name="$name" -v used=$(($(cpu_time $!) - before)) -v seconds="$seconds" \
        -v peak="$(mebibytes $! VmHWM)" 'BEGIN {
        printf "  %-34s %6.3f%% of a CPU, %5.1f MiB at most\n", name, used / seconds / 1e7, peak }'
    stop $!
}

two_busy_cpus() {
    echo "Two busy CPUs at 19 Hz (the aim is under 0.2% and 50 MiB):"
    local program='import json, re
while True: re.findall(r"\w+", json.dumps(json.loads(json.dumps([{"n": n} for n in range(999)]))))'
    start python3 -c "$program" && local first=$!
    start python3 -c "$program" && local second=$!
    local pids=$first,$second
    measure_cost "agent --dir" "$perftap" agent --dir cost -p "$pids"
    measure_cost "agent --dir --listen --push" "$perftap" agent --dir all --listen 0 --push "$url" -p "$pids"
    measure_cost "agent --dir --wall" "$perftap" agent --dir wall --wall -p "$pids"
    ! command -v perf >/dev/null || measure_cost "perf record --call-graph dwarf" \
        perf record -q -N -e cpu-clock -F 19 --call-graph dwarf,65528 -o perf.data -p "$pids"
    stop "$first" "$second"
    local windows=(cost/*.data) profiles=([0-9]*.pb.gz)
    # The first and the last are shorter.
    echo "  A window of 10 s takes $(mean_size "${windows[@]:1:${#windows[@]}-2}") bytes," \
        "and its pprof $(mean_size "${profiles[@]:1:${#profiles[@]}-2}")."
}

counted_event() {
    # shellcheck disable=SC2016 # the inner shell's
    "$perftap" agent --dir counted --every 20ms -e page-faults:u -c 1 --call-graph fp -- \
        sh -c 'for i in $(seq 100); do "$0" 1000; sleep 0.02; done' "$faults" 2>>log
    local found windows=(counted/*.data)
    found=$("$perftap" export counted 2>/dev/null |
        awk '/;(left|middle|right) [0-9]+$/ { n += $NF } END { print n }')
    echo "A counted event: ${#windows[@]} windows have $found of 100000 page faults."
    ((found == 100000))
}

server_that_is_down() {
    rm -f ./[0-9]*.pb.gz
    : >requests
    echo drop >mode
    start "$perftap" agent --dir down --every 200ms --push "$url" -F 199 -- \
        timeout 20 sh -c 'while :; do :; done'
    until [[ $(echo down/*.data) == *-00000012-* ]]; do sleep 0.1; done
    rm mode
    sleep 1
    stop $!
    local windows=(down/*.data) taken=([0-9]*.pb.gz)
    echo "A server that is down for 11 windows: ${#taken[@]} of ${#windows[@]} arrive."
}

# Each program is a copy with a name and a content of its own, and is gone after its run.
# shellcheck disable=SC2016 # the inner shell's
churn='for ((n = 0; ; n++)); do
    { cat "$0"; echo $n; } >program$n && chmod +x program$n && ./program$n 2000 && rm program$n
    echo $n >count && mv count programs
    sleep 0.05
done'

many_programs() {
    echo "Short-lived programs, each a new binary, for $minutes minutes (the aim is flat):"
    start bash -c "$churn" "$faults" && local churner=$!
    start "$perftap" agent --dir churn --keep 1M --listen 0 --push "$url" -F 199 -p "$churner"
    local step descriptors
    for step in {1..10}; do
        sleep $((minutes * 6))
        descriptors=(/proc/$!/fd/*)
        printf '  %5d s %6d programs %6.1f MiB %4d descriptors\n' $((step * minutes * 6)) \
            "$(<programs)" "$(mebibytes $! VmRSS)" ${#descriptors[@]}
    done
    stop $! "$churner"
}

start python3 "$source/tests/agent/pyroscope.py"
until [[ -s port ]]; do sleep 0.1; done
url=http://127.0.0.1:$(<port)
for part in ${AGENT_PARTS:-two_busy_cpus counted_event server_that_is_down many_programs}; do
    "$part"
done
