#!/bin/bash
# What becomes of the files and descriptors that perftap is given.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

test_a_run_that_fails_leaves_an_earlier_output_and_makes_none() {
    local command
    for command in stat "stat --csv -I 10" trace record flamegraph; do
        echo earlier >result
        # shellcheck disable=SC2086 # These are several words.
        expect 127 "$perftap" $command -o result -- ./typo
        equal "$(<result)" earlier
        # shellcheck disable=SC2086
        expect 127 "$perftap" $command -o fresh -- ./typo
        [[ ! -e fresh && ! -e result.old ]]
    done
    for command in dump info report export "export -f csv" flamegraph; do
        # shellcheck disable=SC2086
        expect 1 "$perftap" $command -o result missing.data
        equal "$(<result)" earlier
    done
}

test_a_run_that_works_leaves_nothing_of_an_earlier_output() {
    seq 100000 >result
    ln result link
    expect 0 "$perftap" stat --json -e page-faults:u -o result -- true
    holds link 'length == 1'
    expect 0 "$perftap" trace -e major-faults:u -c 1000000 -o result -- true
    [[ -f result && ! -s result ]]
}

test_no_output_replaces_the_program_or_its_script() {
    local command
    mkdir bin
    cp /bin/true bin/program
    echo true >script
    for command in stat trace record flamegraph; do
        PATH=$PATH:$PWD/bin expect 125 "$perftap" $command -o bin/program -- program
        contains err "would overwrite the program"
        PATH=$PWD/bin:$PATH expect 125 "$perftap" $command -o bin/program -- env program
        expect 125 "$perftap" $command -o ./script -- sh script
        contains err "a file that the command is given"
        # shellcheck disable=SC2094
        expect 125 "$perftap" $command -o script -- sh <script
        expect 125 "$perftap" $command -o bin/program -- sh -c 'cd bin && ./program'
    done
    cmp bin/program /bin/true
    equal "$(<script)" true
    expect 0 "$perftap" record -- true
    expect 0 "$perftap" record -- test -s perf.data
}

test_no_output_replaces_what_names_the_functions() {
    cp "$faults" program
    echo "ffffffff81000000 T _text" >symbols
    expect 0 "$perftap" record -- ./program 1
    expect 2 "$perftap" report -o program
    contains err "would overwrite a program or library"
    cmp program "$faults"
    expect 2 "$perftap" report --kallsyms symbols -o symbols
    contains symbols _text
}

test_record_keeps_the_earlier_recording() {
    : >perf.data
    expect 0 "$perftap" record -- true
    [[ ! -e perf.data.old ]]
    for _ in 1 2; do
        cp perf.data earlier
        expect 0 "$perftap" record -- true
        cmp earlier perf.data.old
        ! cmp -s earlier perf.data || fail "the recording is not new"
    done
    rm perf.data.old
    mkdir perf.data.old
    expect 125 "$perftap" record -- touch ran
    contains err "cannot keep the earlier perf.data as"
    [[ ! -e ran ]]
}

test_a_name_that_promises_another_format_gets_a_warning() {
    expect 0 "$perftap" record -e page-faults:u -c 1 -- true
    local words
    for words in "export -o a.svg" "export -f csv -o a.JSON" "flamegraph -o a.pb.gz" "info -o a.csv" \
        "report -o a.html" "dump -o a.json" "export -o a.folded.gz" "record -o a.svg -- true" \
        "stat --csv -o a.json -- true" "trace -o a.data -- true"; do
        # shellcheck disable=SC2086 # These are several words.
        expect 0 "$perftap" $words
        contains err "whatever its name says"
    done
    for words in "export -o a.folded" "export -o a.pb.gz" "export -o a.json" "flamegraph -o a.SVG" \
        "dump --json -o a.json" "report -o a.txt" "stat --csv -o a.txt -- true" "export -o a.out"; do
        # shellcheck disable=SC2086
        expect 0 "$perftap" $words
        lacks err "whatever its name says"
    done
}

# dd sets the flag on the pipe's end that it shares with the command after it.
test_descriptors_that_do_not_block_are_waited_for() {
    "$perftap" record -e page-faults:u -c 1 -o - -- "$faults" 3000 2>err | cat >piped.data
    expect 0 "$perftap" record -e page-faults:u -c 1 -- "$faults" 3000
    local file command
    for file in piped.data perf.data; do
        for command in dump "export -f csv"; do
            # shellcheck disable=SC2086 # These are several words.
            "$perftap" $command $file >expected
            # shellcheck disable=SC2086,SC2094
            { head -c 300 $file && sleep 0.1 && head -c 50300 $file | tail -c +301 && sleep 0.1 &&
                tail -c +50301 $file; } |
                { dd iflag=nonblock oflag=nonblock count=0 status=none && "$perftap" $command -; } |
                { sleep 0.4 && cat; } >out
            cmp out expected
        done
    done
}

run_tests
