# shellcheck shell=bash
# What the tests of the agent share. Each test's servers and targets are its own, on loopback.
# shellcheck source=../cli/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

export no_proxy='*' nested=$build/tests/cli/nested

# in_background LOG COMMAND...: starts it, sets $started, and ends it with the test.
in_background() {
    local log=$1
    shift
    : >"$log" # Or an earlier log could be read for this one.
    "$@" >"$log" 2>&1 &
    started=$!
    background+=("$started")
    trap 'kill -KILL "${background[@]}" 2>/dev/null || true; wait 2>/dev/null' EXIT
}

# start_target PROGRAM|idle: starts a copy of nested that spins, or else sleep, and sets $target.
start_target() {
    if [[ $1 == idle ]]; then
        in_background /dev/null sleep 300
    else
        in_background /dev/null "$1" 8 300000
    fi
    target=$started
    eventually has_left_the_shell "$target"
}

has_left_the_shell() {
    [[ $(readlink "/proc/$1/exe") != "$(readlink /proc/$$/exe)" ]]
}

# start_agent OPTION...: sets $agent. Its messages are in agent.log.
start_agent() {
    in_background agent.log "$perftap" agent "$@"
    agent=$started
}

stop_agent() {
    local status=0
    kill -TERM "$agent"
    wait "$agent" || status=$?
    ((status == 0)) || fail "the agent's status is $status:"$'\n'"$(<agent.log)"
}

# Sets $url to where the agent listens.
await_url() {
    eventually grep -q 'listening on' agent.log
    url=$(sed -n 's/.*listening on //p' agent.log)
}

metric() {
    curl -sf "$url/metrics" | awk -v name="perftap_agent_$1" '$1 == name { print $2 }'
}

# metric_reaches NAME NUMBER
metric_reaches() {
    (($(metric "$1") >= $2))
}

# has_windows COUNT [FOLDER]: at least so many have begun.
has_windows() {
    (($(find "${2:-history}" -name '*.data' | wc -l) >= $1))
}

# The sum of the weights that `perftap export` gives with these arguments.
weight() {
    "$perftap" export "$@" 2>/dev/null | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# samples_taken LOG: those that the agent says it took, once it has ended.
samples_taken() {
    sed -n 's/^perftap: \([0-9,]*\) samples\? in .*/\1/p' "$1" | tr -d ,
}

pprof() {
    PPROF_TMPDIR=$PWD GOCACHE=$PWD/go-cache go tool pprof "$@"
}

# start_server [CERTIFICATE KEY]: starts pyroscope.py, and sets $server to its address.
start_server() {
    need python3 jq
    : >requests
    in_background server.log python3 "$source_root/tests/agent/pyroscope.py" "$@"
    eventually test -s port
    export server
    server=127.0.0.1:$(<port)
}

# The samples in all the profiles that the server has taken.
samples_pushed() {
    pprof -sample_index=samples -top ./[0-9]*.pb.gz | sed -n 's/.* of \([0-9]*\) total/\1/p'
}
