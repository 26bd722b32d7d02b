#!/bin/bash
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

test_software_events_come_with_aliases_and_descriptions() {
    expect 0 as_user "$perftap" list software
    contains out "page-faults, faults"
    contains out "Page faults of any kind"
    lacks out "cycles"
    equal "$(awk 'length > 80' out)" ""
}

test_a_pattern_is_a_part_of_a_name_or_a_glob_in_any_case() {
    expect 0 "$perftap" list --json OR-FAULT
    holds out 'map(select(.kind == "software").name) == ["minor-faults", "major-faults"]'
    expect 0 "$perftap" list --json 'C?'
    holds out 'map(select(.kind == "software") | [.name, .alias]) == [["context-switches", "cs"]]'
}

test_no_match_is_said() {
    expect 0 "$perftap" list -o listed nothing-like-this
    contains err "no event here matches 'nothing-like-this'"
    equal "$(cat listed)" ""
}

test_tracepoints_are_those_that_perf_lists() {
    need_root
    need perf
    need_tracefs
    expect 0 with_tracefs "$perftap" list --json 'sched:*'
    equal "$(jq -r .name out | sort)" \
        "$(with_tracefs perf list --raw-dump tracepoint | tr ' ' '\n' | grep '^sched:' | sort)"
    contains out sched:sched_switch
}

test_a_second_pattern_is_wrong_usage() {
    expect 2 "$perftap" list one two
}

test_perf_s_short_name_of_a_kind_works() {
    expect 0 "$perftap" list --json sw
    holds out 'length > 5 and all(.kind == "software")'
}

run_tests
