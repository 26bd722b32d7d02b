#!/bin/bash
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

# The printed samples are those of the summary, and with the lost ones they make the count.
# shellcheck disable=SC2016 # The variable is jq's.
balanced='.[-1] as $s | $s.type == "SUMMARY" and $s.samples + $s.lost == $s.count
    and (map(select(.type == "SAMPLE")) | length) == $s.samples'

test_every_fault_of_a_command_and_its_children_is_printed_in_time_order() {
    expect 0 "$perftap" trace -e page-faults:u -c 1 --json -- sh -c "'$faults' 2000 & '$faults' 2000; wait"
    holds out "$balanced"
    holds out '.[-1] | .lost == 0 and .count >= 4000 and .count < 5000'
    holds out '.[-1].out_of_order > 0 or (.[:-1] | map(.time) | . == sort)'
    holds out '.[:-1] | map(.pid) | unique | length == 3'
    holds out '.[0] | .type_id == 9 and .period == 1 and (.addr | startswith("0x"))'
}

test_loss_in_a_small_ring_adds_up_and_is_told() {
    # The workload stops the reader, so the ring must overflow.
    expect 0 "$perftap" trace -e page-faults:u -c 1 --ring-size 4K --json -- \
        sh -c "kill -STOP \$PPID; '$faults' 5000; kill -CONT \$PPID"
    holds out "$balanced"
    holds out '.[-1].lost > 4000'
    contains err "try a larger --ring-size"
}

test_a_burst_of_threads_in_a_small_ring_gets_one_summary_and_a_warning() {
    local burst="kill -STOP \$PPID; '$build/tests/cli/thread_burst' 200; kill -CONT \$PPID"
    local options=(-e page-faults:u -c 1 --stack-size 1K --user-regs 1 --side-band "tasks,mmap" --json)
    expect 0 "$perftap" trace "${options[@]}" --ring-size 16K -- sh -c "$burst"
    holds out "$balanced"
    holds out '.[-1].lost >= 200 and .[-1].lost_side_band >= 200'
    equal "$(grep -cE 'samples, [0-9,]+ lost \([0-9.]+%\); try a larger --ring-size' err)" 1
    contains err "so threads or mappings may be missing"

    need_root # For rings past the allowance of locked memory.
    expect 0 "$perftap" trace "${options[@]}" --ring-size 2M -- sh -c "$burst"
    holds out '.[-1] | .lost == 0 and .lost_side_band == 0'
    holds out 'map(select(.type == "FORK" and .pid == .ppid)) | length == 200'
    lacks err "missing"
}

test_options_are_taken_as_people_type_them() {
    local size
    for size in 64k 64KiB '64 KB' 65536 65,536 0x10000 0.0625M; do
        expect 0 "$perftap" trace -e ' Page-Faults:u' -c 1 --fields 'IP, Data-Src' --ring-size "$size" --json -- true
        holds out '.[0] | has("ip") and has("data_src") and (has("addr") | not)'
    done
    expect 0 "$perftap" trace -e page-faults:u -c 1k --json -- "$faults" 5000
    holds out '.[-1].samples | . == 4 or . == 5'
}

test_wrong_options_are_named_and_the_command_does_not_run() {
    expect 125 "$perftap" trace --fields ip,adr -- touch ran
    contains err "expected some of pid, ip"
    expect 125 "$perftap" trace -c 1,5 -- touch ran
    contains err "--count cannot be '1,5'"
    expect 125 "$perftap" trace -c 1 -F 99 -- touch ran
    expect 125 "$perftap" trace --ring-size 1T -- touch ran
    expect 125 "$perftap" trace --ring-size 2G -- touch ran
    contains err "the limit is 1024 MiB"
    expect 125 "$perftap" trace -e page-fualts -- touch ran
    contains err "page-faults"
    expect 125 "$perftap" trace -o no/such/folder -- touch ran
    expect 2 "$perftap" trace
    [[ ! -e ran ]]
}

test_the_status_is_the_command_s() {
    expect 7 "$perftap" trace -e page-faults:u -- sh -c 'exit 7'
    expect 137 "$perftap" trace -e page-faults:u -- sh -c 'kill -KILL $$'
    expect 127 "$perftap" trace -e page-faults:u -- ./no-such-program
}

test_an_ordinary_user_is_told_what_was_left_out() {
    need_paranoid_2
    expect 0 as_user "$perftap" trace -g -F 4kHz -o out.json --json -- "$faults" 30000
    contains err "user space only"
    holds out.json '.[-1].events[0].name | endswith(":u")'
    holds out.json '.[0].callchain | length > 0'
}

test_a_callchain_has_names() {
    [[ -e $build/libperftap-profile.so ]] || skip "this build has no libperftap-profile"
    gcc -O0 "$source_root/tests/cli/nested.c" -o nested
    expect 0 as_user "$perftap" trace -g -e cpu-clock -- sh -c './nested 8 60; true'
    contains out 'stack=["spin" "descend" "descend" "main" '
    lacks out callchain=
    lacks out MMAP
    local mode
    for mode in --ring-size=64K --overwrite; do
        expect 0 "$perftap" trace -g -e cpu-clock:u --json "$mode" -- ./nested 4 60
        holds out 'any(.stack[:3] | map(.function)? == ["spin", "descend", "main"])'
        holds out "any(.stack[0].module == \"$PWD/nested\" and (.callchain | length) > 3)"
    done
}

test_a_name_stays_text() {
    local rename='printf "a\033[2J\"\377\n" >/proc/self/comm'
    expect 0 "$perftap" trace -e page-faults:u -c 1M --side-band tasks -- bash -c "$rename"
    contains out 'comm="a\x1b[2J"\xff\x0a"'
    expect 0 "$perftap" trace -e page-faults:u -c 1M --side-band tasks --json -- bash -c "$rename"
    holds out 'any(.comm == "a\u001b[2J\"\\xff\n")'
}

test_a_running_process_is_described_and_ctrl_c_still_prints_the_summary() {
    sleep 60 &
    local sleeper=$!
    eventually grep -qx sleep "/proc/$sleeper/comm"
    env --default-signal=INT "$perftap" trace -p "$sleeper" -e page-faults:u --side-band tasks,mmap --json >out 2>err &
    eventually grep -q MMAP2 out
    kill -INT $!
    wait $!
    kill "$sleeper"
    holds out "$balanced"
    holds out ".[0] | .type == \"COMM\" and .comm == \"sleep\" and .pid == $sleeper"
}

test_a_duration_ends_the_command() {
    expect 0 "$perftap" trace -e page-faults:u -c 1 --duration 50ms --json -- sleep 600
    holds out "$balanced"
}

test_a_flight_recorder_prints_only_the_newest() {
    expect 0 "$perftap" trace -e page-faults:u -c 1 --overwrite --ring-size 4K --json -- "$faults" 50000
    holds out '.[-1] | .samples > 50 and .samples < .count / 2 and .lost == null'
    expect 0 "$perftap" trace -e page-faults/overwrite/u -c 1 --ring-size 4K --json -- "$faults" 50000
    holds out '.[-1] | .samples > 50 and .lost == null'
}

test_a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    "$perftap" trace -e page-faults:u -c 1 -- "$faults" 100000 2>err | head -n 1 >out
    contains out SAMPLE
    lacks err "cannot write"
    expect 125 "$perftap" trace -e page-faults:u -c 1 -o /dev/full -- "$faults" 1000
    contains err "No space left on device"
}

test_perf_s_names_for_the_ceiling_and_the_clock_work() {
    expect 0 "$perftap" trace -e cpu-clock:u -F max -k mono --json -- true
    lacks err ceiling
    expect 0 "$perftap" trace -e page-faults:u -c 1 -k CLOCK_REALTIME --json -- true
    holds out ".[0].time / 1e9 > $(date +%s) - 3600"
}

test_a_field_that_needs_another_option_names_it() {
    expect 125 "$perftap" trace --fields stack_user -- true
    contains err "add --stack-size"
    expect 125 "$perftap" trace --fields regs_user -- true
    contains err "add --user-regs"
}

run_tests
