#!/bin/bash
# Several recordings, or a folder of them, in the commands that read.
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

make_two() {
    mkdir both
    make_recording <<<$'0 0 100 100 app\n21 0 100 100 main;parse\n6 0 100 100 main;scan'
    cp perf.data both/a.data
    cp perf.data both/b.data
}

weight_of() {
    awk -v stack="$1" '$1 ~ stack "$" { sum += $2; lines++ } END { print sum " in " lines }' out
}

test_recordings_add_up_and_each_counts_once() {
    make_two
    echo notes >both/README
    local operands
    for operands in both both/ "both/b.data both/a.data" "both both/a.data"; do
        # shellcheck disable=SC2086 # several words
        expect 0 "$perftap" export --sysroot . $operands
        equal "$(weight_of parse), $(weight_of scan)" "42 in 1, 12 in 1"
    done
    expect 0 "$perftap" export --format csv both
    equal "$(wc -l <out)" 55
    expect 0 "$perftap" flamegraph --sysroot . both/a.data both/b.data -o out.svg
    contains out.svg scan
    expect 0 "$perftap" dump --type sample both
    equal "$(wc -l <out)" 54
    expect 0 "$perftap" info --json both
    holds out 'map(.path) == ["both/a.data", "both/b.data"]'
    expect 0 "$perftap" info both
    equal "$(wc -l <out)" 3
}

test_a_stray_file_in_a_folder_is_left_out_but_one_that_is_named_is_not() {
    make_two
    echo "not a recording, though its name says so" >both/aa.data
    expect 0 "$perftap" export --sysroot . both
    equal "$(weight_of parse)" "42 in 1"
    contains err "a file is left out: both/aa.data"
    expect 1 "$perftap" export both/*.data
    expect 2 "$perftap" export both/a.data both/b.data -o both/b.data
    contains err "would overwrite"
    mkdir empty
    expect 1 "$perftap" report empty
    contains err "has no file that ends in .data"
}

test_a_range_goes_by_the_clock() {
    mkdir history
    "$perftap" record -e page-faults:u -c 1 --call-graph none -o history/x.data -- "$faults" 1000 2>err
    sleep 1
    local between
    between=$(date +%T)
    "$perftap" record -e page-faults:u -c 1 --call-graph none -o history/a.data -- "$faults" 5000 2>err
    "$perftap" export history/x.data >first
    "$perftap" export history/a.data >second
    expect 0 "$perftap" export history --time ",$between"
    cmp out first
    expect 0 "$perftap" export "history@$between,"
    cmp out second
    expect 0 "$perftap" dump --type sample history --time "$between,"
    equal "$(wc -l <out)" "$(awk '{ sum += $NF } END { print sum }' second)"
    expect 2 "$perftap" export history@25:00
    contains err "expected times such as 03:12"
}

test_annotate_finds_a_binary_that_only_an_earlier_recording_has() {
    "$perftap" record -e page-faults:u -c 1 -o first.data -- "$faults" 2000 2>err
    "$perftap" record -e page-faults:u -c 1 -o second.data -- true 2>err
    expect 0 "$perftap" annotate --function left first.data second.data
    lacks out "cannot be read"
    contains out faults.c
}

test_a_recording_without_dates_refuses_them() {
    need perf
    perf record -q -N -e page-faults:u -o old.data -- true >/dev/null 2>&1
    expect 1 "$perftap" report old.data --time 03:12
    contains err "old.data does not say on what date it was made"
}

run_tests
