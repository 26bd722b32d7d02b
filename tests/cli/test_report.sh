#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

test_it_shows_shares_and_callers_and_says_what_it_left_out() {
    make_usual_recording
    expect 0 "$perftap" report --sysroot .
    contains out "100 samples of cpu-clock:u"
    equal "$(sed -n 4,6p out | tr -s ' ')" $' 50.0% 50.0% scan [jit]\n 40.0% <- parse\n 10.0% <- emit'
    contains err "also has samples of page-faults (5); choose with -e"
    contains err "15 of 100 stacks (15.0%)"
    equal "$(awk 'length > 80' out)" ""
}

test_options_choose_the_samples_and_the_rows() {
    make_usual_recording
    expect 0 "$perftap" report -i perf.data --sysroot . --sort ' Total' -n 1 --callers 0 -p 100 -o table
    equal "$(tail -n 2 table | tr -s ' ')" $' 0.0% 82.4% main [jit]\n (6 more)'
    expect 0 "$perftap" report --sysroot . -e PAGE-FAULTS - <perf.data
    contains out "100.0%  100.0%  touch"
    expect 0 "$perftap" report --sysroot . --threads apart -t 201
    contains out 'Thread 201 of process 200, <b>"w;1"&: 100.0%'
}

test_an_empty_profile_says_why() {
    make_usual_recording
    expect 0 "$perftap" report --time 900,
    contains out "0 samples"
    contains err "no samples pass the filters"
}

test_mistakes_are_explained_and_overwrite_nothing() {
    expect 1 "$perftap" report
    contains err perf.data
    make_usual_recording
    echo earlier >table
    expect 1 "$perftap" report -e branches -o table
    contains err "it has cpu-clock:u, page-faults"
    expect 1 "$perftap" report --sysroot nowhere -o table
    equal "$(cat table)" earlier
    expect 2 "$perftap" report -o ./perf.data
    contains err "would overwrite the recording"
    expect 2 "$perftap" report --by file
    contains err "function, line, address or module"
    expect 2 "$perftap" report --time 2,1
    expect 1 "$perftap" report -o /dev/full
    contains err "No space left"
}

test_lines_and_inlined_functions_come_from_a_real_binary() {
    expect 0 "$perftap" record -e page-faults:u -c 1 --call-graph fp -- "$faults" 500
    grep -qa debug_line "$faults" || skip "the workload has no debug information"
    local line
    line=$(grep -n '\*page = 1' "$source_root/bench/workloads/faults.c" | cut -d: -f1)
    expect 0 "$perftap" report --by line --inlines -n 1
    contains out "descend (faults.c:$line)"
}

test_what_is_no_recording_gets_a_remedy() {
    local command
    for command in report flamegraph export dump info; do
        expect 1 "$perftap" "$command"
        contains err "make one with 'perftap record -- COMMAND'"
        expect 1 "$perftap" "$command" "$faults"
        contains err "to profile a program"
    done
}

test_an_event_is_named_as_loosely_as_when_recording() {
    make_usual_recording
    expect 0 "$perftap" report --stdio -e PAGE_FAULTS
    contains out "5 samples of page-faults"
    lacks err "choose with -e"
    expect 0 "$perftap" dump --pid 5
    contains err "no record passes the filters"
}

run_tests
