#!/bin/bash
# perf is the reader here, since a recording is for other tools too.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

nested=$build/tests/cli/nested

# Prints a line a sample, with its functions from the innermost on.
stacks_of() {
    perf script -f -i "${1:-perf.data}" --no-inline |
        awk '/^\t/ { sub(/\+0x.*/, "", $2); stack = stack " " $2 }
             !NF && stack { print stack " "; stack = "" }'
}

samples_of() {
    perf script -f -i "${1:-perf.data}" -F tid 2>/dev/null | wc -l
}

# Prints the figure that the summary has before a word.
summary() {
    grep -o "[0-9,]* $1" err | grep '^[0-9]' | head -n 1 | tr -dc 0-9
}

# mostly PATTERN: nine in ten of the stacks that are in spin() match.
mostly() {
    grep '^ spin ' stacks >spinning || fail "no sample is in spin: $(head -n 3 stacks)"
    (($(grep -cE "$1" spinning) * 10 >= $(wc -l <spinning) * 9)) || fail "not $1: $(head -n 3 spinning)"
}

has_samples() {
    (($("$perftap" dump --json perf.data | grep -c '"SAMPLE"') >= $1))
}

# Ends the workload that wrote its id to the file pid, should the test fail before it has.
guard_workload() {
    trap 'kill -KILL "$(<pid)" 2>/dev/null || true' EXIT
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null
}

test_a_users_stacks_are_whole_without_frame_pointers() {
    need perf
    expect 0 as_user "$perftap" record -- "$nested" 32 150
    stacks_of >stacks
    mostly '^ spin (descend ){8}main .*_start $'
    equal "$(summary samples)" "$(wc -l <stacks)"
    equal "$(stat -c %a perf.data)" 600
    grep -qE 'samples of (cycles|cpu-clock)' err
    perf buildid-list -f -i perf.data >ids
    contains ids "$(perf buildid-list -i "$nested") $nested"
    perf report -f --stdio --no-children -g none >hottest
    contains hottest spin
}

test_each_form_of_recording_gives_the_same_stacks() {
    need perf
    local options
    for options in --offline -z "--call-graph dwarf,16k"; do
        # shellcheck disable=SC2086 # These are several words.
        expect 0 "$perftap" record $options -- "$nested" 8 60
        stacks_of >stacks
        mostly '^ spin descend descend main '
    done
    "$perftap" record -o - -- sh -c "echo noise; exec $nested 8 60" 2>err | cat >piped
    stacks_of piped >stacks
    mostly '^ spin descend descend main '
    contains err noise
}

test_perf_takes_a_share_of_the_time_and_groups_the_events_of_a_pipe() {
    need perf
    local options=(-e "page-faults:u,minor-faults:u" -c 1 --call-graph none)
    expect 0 "$perftap" record "${options[@]}" -- "$faults" 500
    perf script -F tid --time 0%-100% >all
    perf script -F tid --time 10%-50% >part
    equal "$(wc -l <all)" "$(samples_of)"
    (($(wc -l <part) < $(wc -l <all)))
    "$perftap" record "${options[@]}" -o - -- "$faults" 500 2>err | perf report -i - --stdio --group >out
    grep -q "of events '.*page-faults:u, minor-faults:u" out || fail "$(head -n 20 out)"
}

test_frame_pointers_and_no_stacks() {
    need perf
    expect 0 "$perftap" record -e faults:u -c 1 --call-graph FP -- "$faults" 500
    equal "$(stacks_of | grep -cE '^ ((left|middle|right) ){16}main ')" 500
    expect 0 "$perftap" record -e faults:u -c 1 --call-graph none -d -- "$faults" 500
    equal "$(perf script -F ip,sym,addr | grep -cE ' (left|middle|right)$')" 500
    lacks err "cut short"
}

test_a_stack_deeper_than_the_window_is_marked_and_counted() {
    need perf
    # The recorder would join a stack of up to 2 MiB.
    expect 0 "$perftap" record -- "$nested" 3000 60
    stacks_of >stacks
    mostly 'descend \[unknown\] $'
    (($(summary stacks) >= $(wc -l <spinning)))
    contains err "-fno-omit-frame-pointer"
}

test_kernel_frames_join_user_frames() {
    need perf
    need_root
    grep -qv '^0* ' /proc/kallsyms || skip "the kernel's addresses are hidden"
    expect 0 "$perftap" record -e cs -c 1 -- sleep 0.01
    stacks_of | grep -qE 'schedule .*nanosleep .*__libc_start_main' || fail "$(stacks_of)"
}

test_tracepoints_keep_their_fields() {
    need perf
    need_root
    need_tracefs
    expect 0 with_tracefs "$perftap" record -e syscalls:sys_enter_read --filter 'count == 7' -- \
        dd if=/dev/zero of=/dev/null bs=7 count=25 status=none
    equal "$(perf script -G | grep -c 'count: 0x00000007')" 25
}

test_an_unsupported_event_is_left_out_and_not_claimed() {
    expect 0 "$perftap" record -e software/config=999/u,faults:u -- true
    contains err "software/config=999/u"
    contains err " of faults:u in "
}

test_a_uprobe_names_a_function() {
    need perf
    need_root
    [[ -d /sys/bus/event_source/devices/uprobe ]] || skip "the kernel has no uprobe PMU"
    expect 0 "$perftap" record -e "uprobe:$nested:descend,uretprobe:$nested:spin" -- "$nested" 40 1
    equal "$(perf script -G -F event | grep -c "uprobe:$nested:descend")" 10
    equal "$(summary samples)" 11
    expect 125 "$perftap" record -e "uprobe:$nested:ascend" -- true
    contains err ascend
}

test_loss_is_told_and_stored_in_the_file() {
    need perf
    expect 0 "$perftap" record -e faults:u -c 1 --call-graph none --ring-size 4k -- \
        sh -c "kill -STOP \$PPID; $faults 20000; $faults 1; $faults 1; kill -CONT \$PPID"
    local all=$(($(summary samples) + $(summary lost)))
    ((all > 20000 && all < 21000 && $(summary lost) > 10000)) || fail "$(cat err)"
    equal "$(samples_of)" "$(summary samples)"
    perf report --stats >stats 2>/dev/null
    grep -qE "LOST_SAMPLES events: +$(summary lost)\$" stats || fail "$(cat err stats)"
    contains err "--ring-size"
    contains err "records of threads and mappings were lost too"
}

test_limits_end_the_recording_and_the_command() {
    need perf
    expect 0 "$perftap" record --max-samples 25 -- sh -c "echo \$\$ >pid; exec $nested 4 60000"
    equal "$(samples_of)" 25
    is_gone "$(<pid)"
    expect 0 "$perftap" record --delay 50 --duration 100ms -- sleep 60
    expect 0 "$perftap" record -D 1min -- "$nested" 4 20
    equal "$(summary samples)" 0
    contains err "within its delay"
}

test_a_running_process_is_recorded_between_resume_and_pause() {
    need perf
    "$nested" 8 60000 &
    local target=$!
    "$perftap" record --paused -p $target 2>err &
    local recorder=$!
    # shellcheck disable=SC2064 # The ids are wanted as they are now.
    trap "kill $target $recorder 2>/dev/null || true" EXIT
    eventually test -s perf.data
    ! has_samples 1 2>/dev/null || fail "it sampled while paused"
    kill -USR2 $recorder
    eventually has_samples 20
    kill -USR1 $recorder
    eventually grep -q paused err
    kill -TERM $recorder
    wait $recorder
    stacks_of >stacks
    mostly '^ spin descend descend main '
}

test_the_profile_is_written_whatever_the_command_does() {
    need perf
    expect 3 "$perftap" record -- sh -c "$nested 4 20; exit 3"
    (($(samples_of) > 0))
    expect 137 "$perftap" record -o killed -- sh -c "$nested 4 20; kill -KILL \$\$"
    (($(samples_of killed) > 0))
    expect 143 "$perftap" record -o ended -- sh -c "$nested 4 20; kill -TERM \$PPID; exec sleep 60"
    (($(samples_of ended) > 0))
}

test_a_run_that_fails_to_start_leaves_an_earlier_recording() {
    echo earlier >perf.data
    expect 127 "$perftap" record -- ./missing
    expect 125 "$perftap" record -e nonsense -- true
    expect 125 "$perftap" record --ring-size 4k -- true
    expect 125 "$perftap" record -c 1 -F 1 -- true
    expect 1 "$perftap" record -p 4194303
    expect 2 "$perftap" record
    expect 125 "$perftap" record -o missing/file -- touch ran
    equal "$(cat perf.data) $(echo .[!.]* *)" "earlier .[!.]* err out perf.data"
}

test_a_killed_recorder_leaves_its_samples() {
    local options recorder
    guard_workload
    for options in -g -z; do
        rm -f perf.data
        "$perftap" record $options -- sh -c "echo \$\$ >pid; exec $nested 4 60000" 2>log &
        recorder=$!
        eventually has_samples 20
        kill -KILL $recorder "$(<pid)"
        wait $recorder 2>/dev/null || true
        has_samples 20 2>err
        contains err perf.data
    done
}

test_a_full_disk_is_reported_and_the_rest_opens() {
    # A batch of up to 60 KiB is kept whole or not at all, so the limit has room for one.
    expect 125 prlimit --fsize=160000 "$perftap" record -- \
        sh -c "echo \$\$ >pid; exec $nested 32 60000"
    contains err "File too large"
    is_gone "$(<pid)"
    has_samples 20 2>err
}

test_rings_shrink_to_what_may_be_locked() {
    need_paranoid_2
    local user=65533 # All of a user's rings share one allowance, which another test could take.
    expect 0 as_user prlimit --memlock=0 "$perftap" record -- "$nested" 4 20
    contains err "may be locked"
    expect 125 as_user prlimit --memlock=0 "$perftap" record --ring-size 512M -- touch ran
    [[ ! -e ran ]]
}

test_ctrl_c_completes_the_file() {
    need script perf
    local status=0
    { eventually has_samples 20 && printf '\003'; } |
        script -qec "exec $perftap record -- $nested 4 60000" /dev/null >err || status=$?
    equal $status 130
    equal "$(samples_of)" "$(summary 'samples of')"
}

test_a_terminal_shows_progress() {
    need script
    TERM=xterm script -qec "$perftap record -- sleep 0.6" /dev/null </dev/null >out
    contains out "perftap: recording, "
    expect 0 "$perftap" record -- sleep 0.3
    lacks err "recording, "
}

run_tests
