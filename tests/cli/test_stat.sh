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

test_metrics_count_what_they_need_and_get_lines_of_their_own() {
    expect 0 "$perftap" stat --json -M 'kb = 4 * page-faults:u [KiB]' -M 'mb = kb / 1024, 1 / dummy:u' \
        -- "$faults" 1000
    holds out 'map(.event // .metric_name) == ["page-faults:u", "dummy:u", "kb", "mb", "1 / dummy:u"]
        and .[2].metric == 4 * .[0].value and .[2].metric_unit == "KiB" and .[2].state == "exact"
        and .[3].metric == .[2].metric / 1024 and .[4].metric == null'
    expect 0 "$perftap" stat -r 2 -e task-clock -M cpus-utilized -- true
    grep -qE '^ +[0-9.]+ +cpus-utilized +# CPUs +\( \+- ' err
    expect 125 "$perftap" stat -M icp -- touch ran
    contains err "did you mean 'ipc'"
    expect 125 "$perftap" stat -M elapsed -- touch ran
    [[ ! -e ran ]]
    expect 0 "$perftap" list metrics
    contains out "instructions / cycles"
}

test_a_delay_leaves_the_start_out() {
    mkfifo go
    "$perftap" stat -D 500 -I 20 --json -e page-faults:u -o out -- \
        sh -c 'read -r _ <go; exec "$0" 5000' "$faults" &
    stat=$!
    eventually test -s out
    echo >go
    expect_end 0
    holds out '(map(.value) | add | . >= 5000 and . < 8000) and (map(.elapsed) | add) == last.time'
    expect 3 "$perftap" stat -D 1min --json -- sh -c 'exit 3'
    contains err "ended before the delay"
    [[ ! -s out ]]
}

test_warmup_runs_are_left_out() {
    expect 0 "$perftap" stat --warmup 2 --json -e page-faults:u -- \
        sh -c 'echo >>runs; [ "$(wc -l <runs)" = 3 ] || "$0" 20000' "$faults"
    equal "$(wc -l <runs)" 3
    holds out 'length == 1 and .[0].value < 10000 and .[0].runs == null'
}

test_json_has_the_times_of_a_command() {
    expect 0 "$perftap" stat --json -e task-clock:u -- "$faults" 50000
    holds out '.[0] | (.user_time + .system_time) / .value | . > 0.5 and . < 2'
    expect 0 "$perftap" stat --json -e task-clock:u -p $$ -- true
    holds out '.[0] | has("user_time") | not'
}

test_later_processes_have_rows_of_their_own() {
    expect 0 "$perftap" stat --per-thread --json -e page-faults:u -- \
        sh -c '"$0" 20000; "$0" 10000; exit' "$faults"
    holds out 'map(.comm) == ["sh", "faults", "faults"] and
        (map(.value // 0) | add | . >= 30000 and . < 36000)'
    holds out 'if all(.state == "exact") then map(.value / 10000 | floor) == [0, 2, 1]
        else .[0].caveats == ["with_others"] end'
}

test_a_program_that_detaches_the_events_is_named() {
    cp "$faults" hidden
    chmod 111 hidden
    ((EUID != 0)) || { chown 65534 hidden && chmod u+s hidden; }
    expect 0 "$perftap" stat -r 2 --json -e page-faults:u -- ./hidden 1000
    holds out '.[0] | .state == "estimated" and .caveats == ["incomplete"]'
    equal "$(grep -c "seen of hidden (process" err)" 1
    expect 0 "$perftap" stat -r 2 --json -e page-faults:u --compare "./hidden 1000" "$faults 1000"
    holds out '.[-1] | .mean > 1000 and .verdict == null and .change == null'
}

test_time_on_other_cpus_is_not_made_up_for_in_the_table() {
    need taskset
    taskset -c 0 taskset -c 1 true 2>/dev/null || skip "it takes two CPUs"
    mkfifo go
    taskset -c 1 sh -c 'read -r _ <go; "$0" 20000; taskset -c 0 "$0" 5000' "$faults" &
    local target=$!
    eventually grep -q '^sh$' "/proc/$target/comm"
    start_stat -p "$target" -C 0 -e page-faults:u
    echo >go
    expect_end 0
    grep -qE '^ +[5-7],[0-9]{3} +page-faults:u +\(on the chosen CPUs only\)$' out
}

test_commands_are_compared_with_the_first() {
    ln -s "$faults" 'the faults'
    expect 0 "$perftap" stat --compare -r 4 --json -e page-faults:u,major-faults:u -M 'twice = 2 * page-faults:u' \
        "'./the faults' 10000" '"./the faults" 20000'
    holds out 'map(select(.name == "page-faults:u" or .name == "twice")) | length == 4 and
        all(.runs == 4 and .min <= .mean and .mean <= .max and .mean_low <= .mean) and
        (.[0] | has("change") | not) and (.[2:] | all(.verdict == "higher" and
        .change_low <= .change and .change <= .change_high and .change > 0.7 and .change < 1.01))'
    holds out 'map(.name)[:3] == ["elapsed", "user_time", "system_time"]'
    expect 1 "$perftap" stat --compare -r 2 -e dummy:u 'echo heard' false
    equal "$(grep -c heard out)" 1
    grep -qE '^ +dummy:u .* no clear change' out
    contains err "'false' failed in 2 of its runs"
    expect 0 "$perftap" stat --compare -r 2 --csv -e dummy:u true true
    equal "$(head -c 18 out)" command,name,unit,
}

test_a_comparison_refuses_what_it_cannot_run_as_typed() {
    expect 125 "$perftap" stat --compare 'touch ran'
    expect 125 "$perftap" stat --compare 'touch ran' 'ls | wc'
    contains err "needs a shell"
    expect 125 "$perftap" stat --compare 'touch ran' 'echo $(touch ran)'
    expect 125 "$perftap" stat --compare 'touch ran' "echo 'open"
    expect 125 "$perftap" stat --compare 'touch ran' true -r 3
    expect 125 "$perftap" stat --compare -r 1 'touch ran' true
    [[ ! -e ran ]]
    expect 127 "$perftap" stat --compare true ./absent
    [[ ! -s out ]]
}

run_tests
