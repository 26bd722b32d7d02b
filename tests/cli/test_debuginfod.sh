#!/bin/bash
# Debug files from Debian's debuginfod, and from servers that fail. All are on loopback.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

unset http_proxy HTTP_PROXY all_proxy ALL_PROXY

# Leaves the stripped program ./app, a recording of it, and what a server needs in served/.
record_stripped() {
    mkdir served
    cat >app.c <<'END'
#include <time.h>
static inline __attribute__((always_inline)) void step(void) { for (volatile int i = 0; i < 99999; i++); }
static __attribute__((noinline)) void hidden(void) { while (clock() < CLOCKS_PER_SEC / 10) step(); }
int main(void) { hidden(); return 0; }
END
    gcc -O2 -g -Wl,--build-id "$PWD/app.c" -o served/app
    strip served/app -o app
    expect 0 "$perftap" record "$@" -- ./app
    export DEBUGINFOD_CACHE_PATH=$PWD/cache
}

# usage: serve COMMAND...    It is given a free port, on which it must listen on loopback alone.
serve() {
    need python3
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    "$@" "$port" >server.log 2>&1 &
    server=$!
    trap 'kill "$server"; wait' EXIT
    export DEBUGINFOD_URLS=http://127.0.0.1:$port
}

run_debuginfod() {
    DEBUGINFOD_URLS='' exec debuginfod -v -d :memory: -c 1 -F served -p "$1"
}

start_debuginfod() {
    need debuginfod debuginfod-find
    serve run_debuginfod
    eventually has_indexed
    : >server.log
}

has_indexed() {
    rm -rf probe
    DEBUGINFOD_CACHE_PATH=probe debuginfod-find debuginfo app >/dev/null
}

# It takes connections, and never answers.
run_silent_server() {
    exec python3 -c 'import socket, sys, time
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("listening", flush=True)
time.sleep(600)' "$1"
}

test_a_debug_file_gives_names_lines_and_source_and_is_cached() {
    record_stripped
    expect 0 "$perftap" export
    lacks out hidden
    dwz -m served/shared served/app "$(cp served/app twin && echo twin)"
    start_debuginfod
    expect 0 "$perftap" export --inlines --by line
    contains out ';main (app.c:4);hidden (app.c:3);step (app.c:2) '
    lacks err DEBUGINFOD_URLS:
    debuginfod-find source app "$PWD/app.c" >/dev/null
    rm -r app.c served/*
    expect 0 "$perftap" annotate --function hidden
    contains out 'void step(void)'
}

test_a_binary_that_is_gone_is_fetched_for_unwinding() {
    record_stripped --offline --no-names
    start_debuginfod
    rm app
    expect 0 "$perftap" export
    grep -q '^app;_start;.*;main;hidden' out || fail "$(head out)"
}

test_recording_fetches_nothing_and_a_graph_of_a_command_does_afterwards() {
    record_stripped
    start_debuginfod
    expect 0 "$perftap" record -- ./app
    [[ ! -e cache ]] || fail "the recorder has fetched"
    expect 0 "$perftap" flamegraph -o graph.svg -- ./app
    contains graph.svg hidden
}

test_a_silent_server_is_left_at_the_time_limit() {
    record_stripped
    serve run_silent_server
    eventually grep -q listening server.log
    expect 0 "$perftap" export --fetch-limit 2
    contains err "fetching for "
    contains err "the time limit has passed (see --fetch-limit)"
    contains out ';app+0x'
}

test_a_server_that_is_down_gets_one_note() {
    record_stripped
    serve true
    trap - EXIT
    expect 0 "$perftap" export --by line
    equal "$(grep -c 'nothing more is fetched.*refused' err)" 1
}

test_the_library_is_loaded_only_for_a_server() {
    record_stripped
    DEBUGINFOD_URLS='' LD_DEBUG=files expect 0 "$perftap" export
    contains err libperftap-profile
    lacks err libdebuginfod
}

# debuginfod listens on every address, so all of this runs where loopback is the only one.
if [[ ! ${IS_ISOLATED:-} ]]; then
    isolate=(unshare --net)
    ((EUID == 0)) || isolate+=(--map-root-user)
    if ! "${isolate[@]}" ip link set lo up 2>/dev/null; then
        echo "skipped: this user cannot make a network namespace, or ip is not installed"
        exit 77
    fi
    # shellcheck disable=SC2016
    IS_ISOLATED=1 exec "${isolate[@]}" sh -c 'ip link set lo up && exec bash "$@"' - "$0" "$build" "${chosen[@]}"
fi
run_tests
