#!/bin/bash
# Recordings that a release wrote must open, whole, for ever. The figures are those of perf script.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

# usage: opens_whole NAME SAMPLES MAPPINGS LAST_IP
opens_whole() {
    local file=$source_root/tests/cli/released/$1.data
    expect 0 "$perftap" dump --json "$file"
    equal "$(<err)" ""
    holds out "map(select(.type == \"SAMPLE\")) | length == $2 and last.ip == \"$4\""
    holds out "map(select(.type == \"MMAP2\")) | length == $3"
    expect 0 "$perftap" export "$file"
    equal "$(awk '/^true;/ { samples += $NF } END { print samples }' out)" "$2"
}

test_each_form_that_1_0_wrote_opens_whole() {
    opens_whole 1.0-file 9 4 0x7f83af3e1f30
    opens_whole 1.0-offline 9 23 0x7f0627364e7a
    opens_whole 1.0-pipe 9 4 0x7f962c363f30
    opens_whole 1.0-zstd 9 4 0x7f20bd3b5f30
}

# usage: has_its_names NAME SAMPLES MICROSECONDS_RUNNABLE_IN_THEM
has_its_names() {
    local file=$source_root/tests/cli/released/$1.data
    local stack='elusive;_start;__libc_start_main;__libc_start_call_main;main;compiled'
    mkdir -p nothing
    expect 0 "$perftap" export --sysroot nothing --weight samples "$file"
    equal "$(<out)" "$stack $2"
    lacks err "cannot read"
    expect 0 "$perftap" export --sysroot nothing "$file"
    contains out "$stack;[runnable] $3"
    expect 0 "$perftap" info "$file"
    lacks out Unknown
}

# They are of a JIT that wrote its map as it ended, recorded with its waits.
test_each_form_of_format_2_opens_whole_and_has_its_names() {
    has_its_names 1.1-file 11 114448
    has_its_names 1.1-pipe 9 175040
    has_its_names 1.1-zstd 10 149506
}

test_a_window_of_format_2_has_its_samples_times_and_labels() {
    local file=$source_root/tests/cli/released/1.1-window.data
    mkdir -p nothing
    expect 0 "$perftap" export --sysroot nothing --label service=example "$file"
    contains out ";main;work 100000"
    contains out ";hrtimer_nanosleep;[blocked: clock_nanosleep] 300123"
    contains out "spin;[not sampled: shorter than a period] 3537"
    expect 0 "$perftap" export --sysroot nothing --label service=other "$file"
    equal "$(<out)" ""
    contains err "label"
}

run_tests
