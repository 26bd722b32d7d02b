#!/bin/bash
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

commands() {
    "$perftap" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

test_the_version_is_the_library_s() {
    expect 0 "$perftap" --version
    grep -qx 'perftap [0-9]*\.[0-9]*\.[0-9]*' out
}

test_no_command_is_wrong_usage() {
    expect 2 "$perftap"
    contains err "Usage: perftap COMMAND"
}

test_an_unknown_command_is_named_as_text() {
    expect 2 "$perftap" $'st\e[2Jat'
    contains err "there is no command 'st\\x1b[2Jat'"
}

test_every_command_has_help_with_examples_in_80_columns() {
    local command
    [[ -n $(commands) ]]
    for command in $(commands); do
        expect 0 "$perftap" "$command" --help
        contains out "Usage: perftap $command"
        contains out "Examples:"
        equal "$(awk 'length > 80' out)" ""
        "$perftap" help "${command^^}" | cmp - out
    done
}

test_every_command_refuses_an_unknown_option() {
    local command
    for command in $(commands); do
        expect 2 "$perftap" "$command" --no-such-thing
        contains err "there is no option --no-such-thing"
    done
}

test_a_failed_write_is_reported() {
    local status=0
    "$perftap" --help >/dev/full 2>err || status=$?
    equal "$status" 1
    contains err "No space left on device"
}

run_tests
