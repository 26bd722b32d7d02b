#!/bin/bash
# How a run ends, and what becomes of its COMMAND.
# shellcheck disable=SC2016 # The COMMANDs' own shells expand these.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

has_ended() {
    ! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# Ends the processes that wrote their ids to the file pids, should the test fail before they have.
guard_processes() {
    trap 'xargs kill -KILL <pids 2>/dev/null || true' EXIT
}

all_have_ended() {
    local pid
    while read -r pid; do has_ended "$pid" || return 1; done <pids
}

has_lines() {
    (($(wc -l <"$1") >= $2))
}

# A script that runs a program, under which is another that ignores SIGTERM.
make_wrapper() {
    cat >wrapper <<'END'
#!/bin/sh
echo $$ >>pids
sh -c 'echo $$ >>pids; sh -c "trap \"\" TERM; echo \$\$ >>pids; exec sleep 60"; true'
touch went-on
END
    chmod +x wrapper
    guard_processes
}

# Makes ./job, a shell whose exec detaches events.
make_detaching_shell() {
    cp "$(realpath /bin/sh)" job
    if ((EUID == 0)); then
        [[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "the temporary folder is nosuid"
        chown 65534 job && chmod 4755 job
    else
        chmod 111 job
    fi
}

test_a_time_limit_ends_the_programs_under_a_wrapper() {
    make_wrapper
    for command in stat record; do
        : >pids
        expect 0 "$perftap" $command -o result --duration 0.5 -- ./wrapper
        all_have_ended || fail "$command left some of these running: $(cat pids)"
        [[ ! -e went-on ]]
    done
}

test_a_signal_for_perftap_alone_ends_the_programs_under_a_wrapper() {
    make_wrapper
    "$perftap" trace -o result -- ./wrapper 2>err &
    local status=0
    eventually has_lines pids 3
    kill -TERM $!
    wait $! || status=$?
    equal $status 143
    all_have_ended
}

test_what_a_command_leaves_running_is_left_alone() {
    guard_processes
    expect 0 "$perftap" record -- sh -c 'sleep 60 & echo $! >pids'
    ! all_have_ended
}

test_a_daemon_that_outlives_a_time_limit_is_told_of() {
    guard_processes
    expect 0 "$perftap" stat --duration 1 -- sh -c '(sleep 60 & echo $! >pids); exec sleep 60'
    contains err "descendants that run on"
}

test_a_command_whose_exec_detaches_the_events_runs_to_its_end() {
    make_detaching_shell
    for command in stat trace record; do
        expect 7 "$perftap" $command -o result -- ./job -c 'sleep 0.4; echo finished; exit 7'
        equal "$(<out)" finished
        contains err "nothing was seen of job (process "
    done
    lacks err "idle"
    expect 0 "$perftap" record --duration 0.2 -- ./job -c 'exec sleep 60'
}

test_a_recording_tells_of_the_descendants_that_it_did_not_see() {
    make_detaching_shell
    expect 0 "$perftap" record -- sh -c './job -c true; /bin/true; ./job -c true; ./job -c true'
    grep -qE 'nothing was seen of job \(process [0-9]+\) and 2 more' err || fail "$(cat err)"
    expect 0 "$perftap" report
    contains err "nothing was seen of job"
    expect 0 "$perftap" record -- sh -c '/bin/true; /bin/true'
    lacks err "nothing was seen"
}

# usage: stall ARGUMENT...    Starts perftap with an output that is full and is not read.
stall() {
    rm -f pipe pid
    mkfifo pipe
    exec 9<>pipe
    dd if=/dev/zero of=pipe oflag=nonblock bs=4096 status=none 2>/dev/null || true
    "$perftap" "$@" -e page-faults:u -- sh -c 'echo $$ >pid; exec sleep 60' >pipe 2>err 9>&- &
    stalled=$!
    eventually test -s pid
    printf '%s\n' $stalled "$(<pid)" >>pids
}

gives_up_at_a_second_signal() {
    local status=0
    guard_processes
    stall "$@"
    kill -TERM "$stalled"
    eventually has_ended "$(<pid)"
    sleep 0.2
    kill -TERM "$stalled"
    wait "$stalled" || status=$?
    equal $status 143
    contains err "before the result was complete"
}

test_with_a_stalled_reader_one_signal_ends_the_command_and_another_perftap() {
    local words runs=() run
    for words in "trace -c 1" "stat -I 1 --json" "record -o -" "record -o pipe"; do
        # shellcheck disable=SC2086 # These are several words.
        (mkdir "$words" && cd "$words" && gives_up_at_a_second_signal $words) &
        runs+=($!)
    done
    for run in "${runs[@]}"; do wait "$run"; done
}

test_with_a_stalled_reader_a_time_limit_ends_the_command_and_nothing_is_lost() {
    guard_processes
    stall trace -c 1 --json --duration 0.3
    eventually has_ended "$(<pid)"
    exec 8<pipe 9>&-
    tr -d '\0' <&8 >out
    wait "$stalled"
    holds out '.[-1].type == "SUMMARY"'
}

test_a_reader_that_leaves_ends_the_recording_quietly() {
    guard_processes
    "$perftap" record -e page-faults:u -c 1 -o - -- \
        sh -c 'echo $$ >pids; while :; do /bin/true; done' 2>err | head -c 1 >/dev/null
    lacks err "pipe"
    all_have_ended
}

test_signals_that_the_parent_blocked_still_end_a_run() {
    expect 3 timeout -s KILL 60 env --block-signal=CHLD "$perftap" stat -- sh -c 'exit 3'
}

run_tests
