#!/bin/bash
# shellcheck source=tests/cli/lib.sh
# shellcheck disable=SC2016 # Inner shells and jq expand what is in single quotes.
source "$(dirname "$0")/lib.sh"

# Starts a process that waits for a line on the pipe "go", and then runs a command.
start_waiter() {
    mkfifo go
    timeout 60 sh -c 'echo $$ >pid; read -r _ <go; exec "$@"' sh "$@" &
    eventually test -s pid
    waiter=$(<pid)
}

# Starts perftap stat in the background, and waits until it counts.
start_stat() {
    "$perftap" stat -o out "$@" 2>err &
    stat=$!
    eventually is_counting
}

is_counting() {
    [[ -e out ]] && grep -q "^State:.S" "/proc/$stat/status"
}

expect_end() {
    local status=0
    wait "$stat" || status=$?
    equal "$status" "$1"
}

test_a_command_and_its_children_are_counted() {
    expect 0 "$perftap" stat --json -e page-faults:u,task-clock:u -- \
        sh -c '"$0" 20000 & "$0" 10000; wait' "$faults"
    holds out 'length == 2 and (.[0] | .event == "page-faults:u" and .state == "exact" and
        .value >= 30000 and .value < 36000 and .scaled == .value and
        .time_enabled > 0 and .time_running == .time_enabled)'
    holds out '.[1].metric_unit == "CPUs utilized" and .[0].metric_unit == "/sec"'
}

test_the_table_stays_out_of_the_command_s_output() {
    expect 0 "$perftap" stat -- echo $'he\e[2Jllo'
    equal "$(<out)" $'he\e[2Jllo'
    contains err "Counts for 'echo he\\x1b[2Jllo'"
    grep -qE '^ +[0-9.]+ msec task-clock(:u)? +# +[0-9.]+ CPUs utilized$' err
    contains err "seconds elapsed"
}

test_what_the_machine_lacks_is_null_and_explained() {
    [[ ! -e /sys/bus/event_source/devices/cpu && $(uname -m) == x86_64 ]] || skip "it may have a PMU"
    expect 0 "$perftap" stat --json -e cycles,page-faults:u,instructions -- true
    holds out 'map(.state) == ["unsupported", "exact", "unsupported"] and .[0].value == null'
    contains err "cannot count cycles, instructions: this machine has no hardware counters"
}

test_an_ordinary_user_is_told_what_was_left_out() {
    need_paranoid_2
    expect 0 as_user "$perftap" stat --json -e page-faults,context-switches -- sleep 0.01
    holds out '.[0].event == "page-faults:u" and .[0].value > 0 and .[1].value == null'
    contains err "user space only"
    contains err "not measurable"
    expect 125 as_user "$perftap" stat -a -- touch ran
    contains err "kernel.perf_event_paranoid=0"
    [[ ! -e ran ]]
}

test_the_status_is_the_command_s() {
    expect 7 "$perftap" stat -- sh -c 'exit 7'
    contains err "seconds elapsed"
    expect 137 "$perftap" stat -- sh -c 'kill -KILL $$'
    expect 127 "$perftap" stat -- ./absent
    contains err "cannot run ./absent"
    lacks err "seconds elapsed"
    touch plain
    expect 126 "$perftap" stat -- ./plain
    expect 125 "$perftap" stat -o absent/out -- touch ran
    expect 125 "$perftap" stat -o /dev/full -- true
    expect 125 "$perftap" stat -e page-fault5 -- touch ran
    [[ ! -e ran ]]
}

test_wrong_usage_and_missing_targets() {
    expect 2 "$perftap" stat
    expect 2 "$perftap" stat -p 12x
    expect 2 "$perftap" stat -p $$ -t $$
    expect 2 "$perftap" stat -p $$ --wait
    expect 2 "$perftap" stat -p $$ --json --csv
    expect 2 "$perftap" stat -p $$ --filter 'fd == 1'
    expect 2 "$perftap" stat -p $$ -e page-fault5
    contains err "page-faults"
    expect 1 "$perftap" stat -p 2147483647
    contains err "process 2147483647 does not exist"
    expect 1 "$perftap" stat -P no-such-name
    contains err "add --wait"
    expect 1 "$perftap" stat -p $$ -C 9999
    contains err "CPU 9999"
}

test_repeats_give_the_mean_and_its_standard_error() {
    # 10,000, 20,000 and 30,000 faults: the standard error is 5,774.
    echo 0 >count
    expect 0 "$perftap" stat -r 3 --json -e page-faults:u -- \
        sh -c 'read -r n <count; echo $((n + 10000)) >count; exec "$0" $((n + 10000))' "$faults"
    holds out '.[0] | .runs == 3 and .value > 20000 and .value < 23000 and
        (.spread * .value | . > 5700 and . < 5850)'
    expect 0 "$perftap" stat -r 2 -- true
    contains err "the mean of 2 runs"
    contains err "( +- "
}

test_intervals_add_up_to_the_whole() {
    expect 0 "$perftap" stat -I 20 --json -e page-faults:u -- \
        sh -c '"$0" 10000; sleep 0.2; "$0" 10000' "$faults"
    holds out 'length > 1 and (map(.value) | add | . >= 20000 and . < 26000) and
        (map(.elapsed) | add) == last.time'
}

test_cpus_add_up_to_the_whole() {
    expect 0 "$perftap" stat --per-cpu --json -e page-faults:u -- "$faults" 10000
    holds out "length == $(getconf _NPROCESSORS_ONLN) and all(.state == \"exact\") and
        (map(.scaled) | add | . >= 10000 and . < 13000)"
}

test_csv_quotes_its_text() {
    expect 0 "$perftap" stat --csv -e software/config=2,config1=0/u,context-switches:u -- true
    contains out "event,value,state,scaled,time_enabled,time_running,"
    grep -qE '^"software/config=2,config1=0/u",[0-9]+,exact,' out
    contains out "context-switches:u,,unsupported,,"
}

test_a_running_process_is_counted_by_thread_until_it_ends() {
    start_waiter "$faults" 10000
    start_stat -p "$waiter" --per-thread --json -e page-faults:u
    echo >go
    expect_end 0
    holds out "length == 1 and (.[0] | .tid == $waiter and .comm == \"sh\" and
        .value >= 10000 and .value < 13000)"
}

test_a_process_is_waited_for_by_name() {
    cp "$(type -P sleep)" "nap$BASHPID"
    local name=nap$BASHPID
    "$perftap" stat -P "$name" --wait -e task-clock -o out 2>err &
    stat=$!
    eventually grep -q "waiting for a process called '$name'" err
    "./$name" 60 &
    eventually is_counting
    kill $!
    expect_end 0
    contains out "the processes called $name"
}

test_a_signal_still_prints_and_leaves_no_command() {
    local signal
    for signal in INT TERM; do
        rm -f out pid
        start_stat --json -e page-faults:u -- sh -c 'echo $$ >pid; exec sleep 60'
        eventually test -s pid
        kill -"$signal" "$stat"
        expect_end $((128 + $(kill -l "$signal")))
        holds out '.[0].value > 0'
        [[ ! -e /proc/$(<pid) ]]
    done
}

test_a_signal_ends_the_counting_and_not_the_process() {
    start_waiter true
    start_stat -p "$waiter" --json
    kill -INT "$stat"
    expect_end 0
    holds out 'length == 8'
    kill -0 "$waiter"
    echo >go
}

test_a_duration_ends_the_command() {
    expect 0 "$perftap" stat --duration 50ms --json -e task-clock -- sleep 60
    holds out '.[0].elapsed >= 50000000'
}

test_the_descriptor_limit_is_raised_for_perftap_alone() {
    local events
    events=$(printf 'page-faults:u,%.0s' {1..100})task-clock:u
    ulimit -Sn 50
    expect 0 "$perftap" stat -r 2 -o counts --json -e "$events" -- sh -c 'ulimit -n'
    equal "$(<out)" $'50\n50'
    holds counts 'length == 101'
}

test_a_filter_applies_to_the_events_before_it() {
    need_root
    with_tracefs test -d /sys/kernel/tracing/events/syscalls || skip "there are no tracepoints"
    expect 0 with_tracefs "$perftap" stat --json -e syscalls:sys_enter_write --filter 'count == 7' \
        -e syscalls:sys_enter_write -- sh -c '{ printf 1234567; printf 1; printf 1234567; } >/dev/null'
    holds out 'map(.value) == [2, 3]'
}

run_tests
