#!/bin/bash
# Time that adds up, against what the programs measure themselves. On a loaded machine a thread that
# waits for a CPU has no sure stack, so functions get loose bounds, and whole threads tight ones.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

workloads=$build/bench/workloads

# seconds PATTERN: the sum of the folded stacks in the file out that match.
seconds() {
    PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum / 1e6 }' out
}

# near VALUE TRUTH PERCENT
near() {
    awk "BEGIN { exit !($1 >= $2 * (1 - $3 / 100) && $1 <= $2 * (1 + $3 / 100)) }" ||
        fail "$1 is not within $3% of $2:"$'\n'"$(rev out | cut -c -150 | rev | head -40)"
}

# own FUNCTION COLUMN: what the workload printed, or with no FUNCTION the sum of all.
own() {
    awk -v name="$1" -v column="$2" '!name || $1 == name { sum += $column } END { print sum }' own
}

start_sleepers() {
    as_user "$workloads/sleepers" 4 60 >ready &
    eventually grep -q ready ready
    # The shell that runs as_user is its parent, and then has no other child.
    sleepers=$(awk '{ print $1 }' "/proc/$!/task/$!/children")
    parent=$!
    trap 'kill "$sleepers"' EXIT
}

check_waits() {
    expect 0 as_user "$perftap" record --wall -- "$workloads/$1"
    mv out own
    contains err "they were blocked for"
    expect 0 "$perftap" export --thread-name "$1"
    near "$(seconds .)" "$(own '' 2)" 5
    near "$(seconds ';main;.*one_long_sleep;.*\[blocked: clock_nanosleep\]')" 0.6 10
    near "$(seconds ';main;.*wait_for_lock;.*\[blocked: futex\]')" 0.5 15
    near "$(seconds ';main;.*many_short_sleeps;.*\[blocked')" "$(jq -n "$(seconds '\[blocked') - 1.1")" 25
    lacks out "[cut short]"
    expect 0 "$perftap" report --thread-name "$1"
    grep -A 1 -F '[blocked: futex]' out | grep -q -- '<- wait_for_lock' || fail "$(<out)"
    expect 0 "$perftap" export --thread-name "$1" --weight cpu
    near "$(seconds .)" "$(own '' 3)" 10
    lacks out "[blocked"
}

test_each_function_gets_its_time_without_frame_pointers() {
    check_waits waits
}

test_each_function_gets_its_time_with_frame_pointers() {
    check_waits waits_O0
}

test_waits_while_the_recorder_is_stopped_go_to_no_other_wait() {
    # shellcheck disable=SC2016 # the inner shell's
    expect 0 "$perftap" record --wall -- bash -c 'sleep 0.1; mkfifo fifo; exec 3<>fifo
        kill -STOP $PPID; sleep 1; (sleep 0.1; kill -CONT $PPID) & read -rt 0.5 -u 3; true'
    expect 0 "$perftap" export --thread-name bash
    awk "BEGIN { exit !($(seconds 'blocked: p?(select|poll)') < 0.8) }" || fail "$(<out)"
    contains out "[blocked: not seen where]"
}

test_wake_ups_that_no_look_saw_have_no_stack_and_a_note() {
    local cpu
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    expect 0 "$perftap" record --wall --duration 0.5 -- taskset -c "$cpu" "$workloads/pingpong"
    expect 0 "$perftap" export
    contains err "was for a CPU at no known place"
}

test_a_thread_that_calls_exec_does_not_wait_on_under_its_former_id() {
    need python3
    expect 0 "$perftap" record --wall -- "$(python3 -c 'import sys; print(sys.executable)')" -c '
import os, select, threading
def replace():
    select.select([], [], [], 0.3)
    os.execvp("sleep", ["sleep", "0.6"])
threading.Thread(target=replace).start()'
    expect 0 "$perftap" export
    near "$(seconds 'blocked: p?select')" 0.3 30
    near "$(seconds '^sleep;.*blocked: clock_nanosleep')" 0.6 30
}

test_time_in_the_kernel_is_shown_to_a_user_who_may_not_sample_it() {
    need_paranoid_2
    expect 0 as_user "$perftap" record -- "$workloads/waits"
    mv out own
    contains err "was in the kernel"
    expect 0 "$perftap" export --weight cpu
    near "$(seconds '^waits;\[not sampled: in the kernel\]')" "$(jq -n "$(own '' 3) - $(own compute 3)")" 35
    near "$(seconds .)" "$(own '' 3)" 10
    expect 0 "$perftap" report
    contains out "[not sampled: in the kernel]"
    contains err "kernel.perf_event_paranoid"
    expect 0 "$perftap" export
    lacks out "[not sampled"
    expect 1 "$perftap" export --weight wall --format csv
    contains err "does not tell how long its threads waited; record with --wall"
}

test_threads_briefer_than_a_period_have_their_time_under_their_name() {
    local brief all
    expect 0 as_user "$perftap" record -- "$workloads/brief"
    read -r brief all <out
    expect 0 "$perftap" export --weight cpu
    near "$(seconds '^request;')" "$brief" 20
    near "$(seconds .)" "$all" 10
}

test_threads_asleep_at_the_attach_get_stacks_and_are_not_disturbed() {
    start_sleepers
    expect 0 as_user "$perftap" record --wall -p "$sleepers" --duration 0.5
    kill -0 "$sleepers"
    expect 0 "$perftap" export
    contains err "4 of 5 threads did next to nothing but wait"
    near "$(seconds '^sleeper;')" "$(jq -n "4 * $(seconds '^sleepers;')")" 15
    # Under Yama only an ancestor may read a thread.
    if [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0 ]]; then
        equal "$(seconds ';sleep_for_good;epoll_.*\[blocked: epoll_p?wait\]')" "$(seconds '^sleeper;.*blocked')"
    else
        contains out "sleeper;[blocked: may not be read]"
    fi
    expect 0 "$perftap" export --hide-idle
    contains out "keep_busy"
    lacks out "sleeper;"
    contains err "which is left out"
    expect 1 "$perftap" export --hide-idle --format csv
}

test_one_thread_is_taken_alone() {
    start_sleepers
    local threads=("/proc/$sleepers/task/"*) tid
    tid=$(printf '%s\n' "${threads[@]##*/}" | grep -vxm 1 "$sleepers")
    expect 0 "$perftap" record --wall -t "$tid" --duration 0.3
    expect 0 "$perftap" export --threads apart
    equal "$(cut -d ';' -f 1 out | sort -u | wc -l)" 1
    contains out "[blocked"
}

# The right to sample another user's process does not bring the right to trace it.
test_a_thread_that_may_not_be_read_keeps_its_time() {
    need_root
    sleep 60 &
    trap 'kill $!' EXIT
    expect 0 setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_read_search,+perfmon \
        --ambient-caps +dac_read_search,+perfmon "$perftap" record --wall -p $! --duration 0.3
    contains err "may not be traced"
    expect 0 "$perftap" export
    contains out "[blocked: may not be read]"
}

test_descendants_that_exist_are_told_of_or_taken() {
    start_sleepers
    expect 0 "$perftap" record -p "$parent" --duration 0.2
    contains err "already has 1 descendant"
    contains err "--descendants"
    lacks err "idle"
    expect 0 "$perftap" record -p "$parent" --descendants --duration 0.5
    lacks err "descendant"
    expect 0 "$perftap" export
    contains out "keep_busy"
    expect 2 "$perftap" record -t "$parent" --descendants
    expect 2 "$perftap" record -p "$parent" --own-cgroup
}

test_only_a_target_that_was_idle_is_called_so() {
    sleep 60 &
    trap 'kill $!' EXIT
    eventually grep -q '(sleep) S' "/proc/$!/stat"
    sleep 0.1
    expect 0 "$perftap" record -p $! --duration 0.1
    contains err "the target was idle"
    expect 0 "$perftap" record -e major-faults -c 1000000 -- true
    lacks err "idle"
}

test_descendants_that_outlive_a_command_are_told_of_or_followed() {
    expect 3 "$perftap" stat -- sh -c 'sleep 60 & echo $! >pid; exit 3'
    kill "$(<pid)"
    contains err "--descendants follows them"
    expect 3 "$perftap" record --wall --descendants -- sh -c '(sleep 0.5; touch ended) & exit 3'
    [[ -e ended ]] || fail "it did not wait for the descendant"
    lacks err "descendants"
    expect 0 "$perftap" export
    near "$(seconds '^sleep;.*\[blocked: clock_nanosleep\]')" 0.5 15
}

test_every_format_has_the_same_time() {
    need protoc
    expect 0 "$perftap" record --wall -- sh -c 'sleep 0.3; true'
    expect 0 "$perftap" export
    local all asleep
    all=$(seconds .)
    asleep=$(seconds 'blocked: clock_nanosleep')
    expect 0 "$perftap" report
    grep -Eq 'over (0\.[3-9]|[1-9])' out || fail "the summary's time leaves out the sleep: $(<out)"
    expect 0 "$perftap" export --format csv
    equal "$(head -1 out | rev | cut -d , -f 1 | rev)" microseconds
    near "$(awk -F , '{ sum += $NF } END { print sum / 1e6 }' out)" "$all" 0.1
    expect 0 "$perftap" export --format script
    near "$(awk '$NF == "wall-time:" { sum += $(NF - 1) } END { print sum / 1e9 }' out)" "$all" 0.1
    contains out "[blocked: clock_nanosleep] ([unknown])"
    expect 0 "$perftap" export --format trace-events
    near "$(jq '[.traceEvents[] | select(.name == "[blocked: clock_nanosleep]") |
                 if .ph == "E" then .ts else -.ts end] | add / 1e6' out)" "$asleep" 10
    expect 0 "$perftap" export --format pprof -o wall.pb.gz
    gzip -d <wall.pb.gz | protoc -I "$source_root/src/profile/formats" --decode ptap.pprof.Profile pprof.proto >out
    contains out 'string_table: "wall"'
    near "$(awk '$1 == "value:" && ++count % 4 == 0 { sum += $2 } END { print sum / 1e9 }' out)" "$all" 0.1
}

test_a_kernel_function_is_the_same_in_waits_and_in_samples() {
    need_root
    expect 0 "$perftap" record --wall -- "$workloads/waits"
    expect 0 "$perftap" export
    grep -q ';do_syscall_64;.*\[blocked' out || fail "no wait has the kernel's frames"
    grep -v '\[blocked\|\[runnable' out | grep -q ';do_syscall_64;' || fail "no sample has them"
}

test_perf_reads_the_samples_as_ever() {
    need perf
    expect 0 "$perftap" record --wall -- "$workloads/sleepers" 2 0.3
    expect 0 "$perftap" export --weight samples
    local samples
    samples=$(awk '{ sum += $NF } END { print sum }' out)
    expect 0 perf script -F tid
    equal "$(grep -c '[0-9]' out)" "$samples"
    equal "$(<err)" ""
}

test_switch_records_from_perf_give_waits_their_time() {
    need perf
    need_root
    expect 0 perf record -q -N -e context-switches -c 1 --switch-events --call-graph dwarf -- "$workloads/waits"
    mv out own
    expect 0 "$perftap" export
    contains err "see --weight wait"
    expect 0 "$perftap" export --weight wall --thread-name waits
    near "$(seconds .)" "$(own '' 2)" 5
    near "$(seconds ';one_long_sleep;.*\[blocked: clock_nanosleep\]')" "$(own one_long_sleep 2)" 5
}

test_sched_switch_samples_beside_a_clock_give_waits_their_time() {
    need perf
    need_tracefs
    expect 0 with_tracefs perf record -q -N -e sched:sched_switch -e cpu-clock/period=1000000/ \
        --call-graph dwarf -- "$workloads/waits"
    mv out own
    expect 0 "$perftap" export --weight wall --thread-name waits
    near "$(seconds .)" "$(own '' 2)" 15
    near "$(seconds ';one_long_sleep;.*\[blocked')" "$(own one_long_sleep 2)" 10
    # Without the clock, a wait's end is known only if another of the threads gave it the CPU.
    if "$perftap" export --weight wait -e sched:sched_switch >out 2>err; then
        contains err "does not say when"
    else
        contains err "does not tell how long"
    fi
}

run_tests
