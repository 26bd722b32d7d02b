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

test_no_library_is_loaded_from_the_current_folder() {
    echo junk | tee libyajl.so.2 libz.so.1 >libperftap.so.1
    expect 0 "$perftap" --version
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

test_perf_s_habits_are_answered_with_what_does_the_job() {
    expect 125 "$perftap" stat -x, true
    contains err "there is no option -x; use --csv"
    expect 125 "$perftap" trace --mmap-pages=64 true
    contains err "there is no option --mmap-pages; use --ring-size"
    expect 2 "$perftap" list -x
    lacks err --csv
    expect 2 "$perftap" script
    contains err "export --format script"
    expect 2 "$perftap" sta
    contains err "there are stat, trace"
}

test_a_long_option_may_be_sloppy_but_not_ambiguous() {
    # shellcheck disable=SC2016 # The inner shell expands it.
    expect 0 "$perftap" stat --JSON --Event=task-clock:u --OUTPUT counts sh -c 'echo "$0"' --CSV
    holds counts '.[0].event == "task-clock:u"'
    equal "$(<out)" --CSV
    expect 2 "$perftap" stat --per
    contains err "--per could be --per-thread or --per-cpu"
}

test_a_command_that_is_not_found_gets_the_likely_cause() {
    printf '#!/no/such/shell\n' >orphan
    chmod +x orphan
    expect 127 "$perftap" stat -e task-clock:u 'ls -l'
    contains err "give each as a word of its own"
    expect 127 "$perftap" stat -e task-clock:u orphan
    contains err "put ./ before it"
    expect 127 "$perftap" stat -e task-clock:u ./orphan
    contains err "the interpreter or loader that it names is missing"
}

test_no_output_overwrites_the_program() {
    local command
    cp "$faults" program
    for command in $(commands | grep -xE 'stat|trace|record|flamegraph'); do
        expect 125 "$perftap" "$command" -o program -- ./program
        contains err "would overwrite the program"
    done
    cmp "$faults" program
}

run_tests
