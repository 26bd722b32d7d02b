#!/bin/bash
# As an ordinary user, whom the kernel refuses the whole system.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

test_each_refusal_has_a_reason_and_a_message() {
    need_paranoid_2
    expect 0 as_user "$perftap" doctor --json
    holds out 'all(if .available then .reason == null else (.reason | length) > 0 and
        (.message | length) > 0 end)'
    holds out 'INDEX(.ability) | .software_events.available and .sampling.available and
        .kernel.reason == "paranoid" and (.kernel.message | contains("paranoid=1")) and
        .system_wide.reason == "paranoid" and (.system_wide.message | contains("paranoid=0"))'
}

test_too_little_locked_memory_is_found() {
    need_paranoid_2
    ulimit -l 64
    expect 0 as_user "$perftap" doctor --json
    holds out 'INDEX(.ability).stack_sampling.reason == "locked_memory"'
}

test_the_text_fits_a_terminal() {
    need_paranoid_2
    expect 0 as_user "$perftap" doctor -o report
    grep -q '^yes  software_events ' report
    grep -q '^no   kernel ' report
    equal "$(awk 'length > 80' report)" ""
}

run_tests
