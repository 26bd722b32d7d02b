#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

test_it_is_well_formed_and_needs_no_other_file() {
    need xmllint
    make_usual_recording
    expect 0 "$perftap" flamegraph --sysroot . --title $'a<b>\x01' perf.data
    xmllint --noout out
    equal "$(xmllint --xpath 'string(//*[@id="title"])' out)" 'a<b>\x01'
    equal "$(xmllint --xpath 'count(//*[local-name()="script"])' out)" 1
    equal "$(grep -cE 'href=|src=|url\(|@import' out)" 0
    contains out "100 samples of cpu-clock:u"
}

test_kernel_jit_and_cut_frames_have_colours_of_their_own() {
    echo "1 0 100 100 ...;u:10;jitted;k:entry" | make_recording
    expect 0 "$perftap" flamegraph --sysroot .
    equal "$(grep -E '^<g><title>(\[cut|gone|jitted|entry)' out | grep -o 'fill="[^"]*"' | sort -u | wc -l)" 4
    equal "$(grep 'id="legend"' out | sed 's/<[^>]*>/ /g' | xargs)" "cut short kernel JIT user"
}

test_an_ordinary_user_draws_a_command_and_gets_its_status() {
    need_paranoid_2
    # shellcheck disable=SC2016 # The inner shell expands it.
    expect 3 as_user "$perftap" flamegraph -e page-faults:u -c 10 --stack-size 2k -- sh -c '"$0" 1000; exit 3' "$faults"
    contains err "wrote flamegraph.svg"
    # Each CPU counts to ten by itself, so a hundred samples are give or take a few.
    grep -qE '<title>main \((9|10|11)[0-9] samples' flamegraph.svg || fail "$(grep '>main' flamegraph.svg)"
    equal "$(echo *)" "err flamegraph.svg out"
}

test_a_graph_on_standard_output_is_not_mixed_with_the_commands() {
    expect 0 "$perftap" flamegraph -o - -- echo hello
    equal "$(head -c 5 out)" "<?xml"
    contains err hello
}

test_it_draws_a_running_process() {
    "$faults" 1000000000 &
    local pid=$! status=0
    "$perftap" flamegraph -p "$pid" -e page-faults:u -c 100 --max-samples 20 -o live.svg 2>err || status=$?
    kill "$pid"
    equal "$status" 0
    contains live.svg "<title>main (20 samples, 100.00%)"
}

test_with_a_recording_p_and_e_choose_samples() {
    make_usual_recording
    expect 0 "$perftap" flamegraph perf.data -p 200
    contains out "<title>all (15 samples"
    expect 0 "$perftap" flamegraph -e page-faults
    contains out "<title>all (5 samples"
}

test_mistakes_run_nothing_and_overwrite_nothing() {
    echo earlier >out.svg
    expect 127 "$perftap" flamegraph -o out.svg -- ./missing
    equal "$(cat out.svg)" earlier
    expect 125 "$perftap" flamegraph -o nowhere/out.svg -- touch ran
    contains err "cannot write nowhere/out.svg"
    [[ ! -e ran ]] || fail "the command ran"
    expect 125 "$perftap" flamegraph perf.data -- true
    expect 2 "$perftap" flamegraph -F 99 ./program
    contains err "put -- before a command"
}

test_a_name_of_another_kind_of_image_is_refused() {
    expect 2 "$perftap" flamegraph -o graph.png
    contains err "end the name in .svg"
}

test_a_command_s_option_without_the_dashes_before_it_is_explained() {
    expect 2 "$perftap" flamegraph ls -l
    contains err "put -- before a command"
}

run_tests
