#!/bin/bash
# A recording carries its names, and says which ones it lacks.
# shellcheck source=stacks_lib.sh
source "$(dirname "$0")/stacks_lib.sh"

nested=$build/tests/cli/nested

# usage: make_program FILE FUNCTION [GCC_OPTION...]
make_program() {
    gcc -O2 -Dspin="$2" "$source_root/tests/cli/nested.c" -o "$1" "${@:3}"
}

test_each_form_gives_the_same_stacks_without_the_binaries() {
    mkdir nothing
    expect 0 as_user "$perftap" record -o file.data -- "$nested" 8 80
    expect 0 as_user "$perftap" record -z -o zstd.data -- "$nested" 8 80
    "$perftap" record -z -o - -- "$nested" 8 80 >pipe.data 2>err
    expect 0 "$perftap" record --call-graph fp -o fp.data -- "$nested" 8 80
    local form
    for form in fp file zstd pipe; do
        "$perftap" export "$form.data" >here 2>err
        expect 0 "$perftap" export --sysroot nothing "$form.data"
        cmp here out
        lacks err "cannot read"
        has_stack ';spin [0-9]'
    done
    has_stack '^nested;_start;.*;main;descend;descend;spin [0-9]'
    expect 0 "$perftap" export --sysroot nothing --format script pipe.data
    contains out " spin+0x"
}

test_the_kernels_names_need_no_kallsyms() {
    need_root
    [[ $(head -n 999 /proc/kallsyms | tail -n 1) != 0000* ]] || skip "the kernel hides its addresses"
    expect 0 "$perftap" record -e cpu-clock -- dd if=/dev/urandom of=/dev/null bs=1M count=20
    echo >empty
    expect 0 "$perftap" export --kallsyms empty
    has_stack ';vfs_read;'
}

test_perf_reads_each_form_without_a_word() {
    need perf
    expect 0 "$perftap" record -z -e cpu-clock:u --max-samples 40 -o file.data -- "$nested" 4 2000
    "$perftap" record -e cpu-clock:u --max-samples 40 -o - -- "$nested" 4 2000 >pipe.data 2>err
    local form
    for form in file pipe; do
        expect 0 perf script -i "$form.data" -F event,ip,sym
        equal "$(<err)" ""
        equal "$(grep -c cpu-clock out)" 40
        contains out descend
    done
}

test_a_rebuild_changes_no_name() {
    local id
    for id in sha1 none; do
        make_program program before -Wl,--build-id=$id
        expect 0 "$perftap" record -- ./program 4 60
        expect 0 "$perftap" record --no-names -o bare.data -- ./program 4 60
        make_program rebuilt later_ -Wl,--build-id=$id -falign-functions=64
        cat rebuilt >program
        expect 0 "$perftap" export --by line
        has_stack ';before [0-9]'
        contains err "no lines or inlined functions"
        expect 0 "$perftap" export bare.data
        lacks out later_
        has_stack ';program\+0x[0-9a-f]+ [0-9]'
        contains err changed
    done
}

test_a_rebuild_with_the_same_size_and_time_lends_no_name() {
    make_program program before -Wl,--build-id=none
    expect 0 "$perftap" record -- ./program 4 60
    sed s/before/later_/g program >rebuilt
    touch -r program rebuilt
    cp -p rebuilt program
    expect 0 "$perftap" export --by line
    lacks out later_
    contains err changed
}

test_a_rewrite_with_the_same_size_and_time_during_a_recording_gets_its_own_names() {
    make_program program before -Wl,--build-id=none
    sed s/before/later_/g program >rebuilt
    touch -r program rebuilt
    # The pause lets the recorder read the first version.
    expect 0 "$perftap" record -- \
        sh -c './program 4 60; sleep 1; cat rebuilt >program; touch -r rebuilt program; ./program 4 60'
    expect 0 "$perftap" export
    has_stack ';later_ [0-9]'
}

test_each_build_at_one_path_has_its_own_names() {
    local id
    for id in sha1 none; do
        make_program one first -Wl,--build-id=$id
        make_program two second -Wl,--build-id=$id -falign-functions=64
        cp one program
        expect 0 "$perftap" record -- sh -c './program 4 500; cat two >program; ./program 8 500'
        expect 0 "$perftap" export
        sed -Ei 's/ \[0x[0-9a-f]+\]//g' out
        has_stack ';main;descend;descend;second [0-9]'
        ! grep -E ';main;descend;(second|descend;first)' out || fail "the builds are mixed up"
    done
}

test_a_killed_recorder_has_the_names_of_the_samples_that_it_wrote() {
    cp "$nested" program
    ./program 4 60000 &
    local target=$! recorder
    "$perftap" record -p "$target" 2>log &
    recorder=$!
    # shellcheck disable=SC2064 # The ids are known now.
    trap "kill -9 $target $recorder 2>/dev/null" EXIT
    eventually sh -c "'$perftap' export perf.data | grep -q spin"
    kill -9 "$recorder" "$target"
    trap - EXIT
    wait 2>/dev/null
    rm program
    expect 0 "$perftap" export
    has_stack ';main;descend;spin [0-9]'
    lacks out program+0x
}

test_jit_names_outlast_the_map_even_if_it_came_at_the_exit() {
    gcc -O2 -D_GNU_SOURCE "$programs/elusive.c" -o elusive
    local way
    for way in jit late-jit; do
        expect 0 "$perftap" record -e cpu-clock:u -- ./elusive $way 0.7
        rm "$(<out)"
        expect 0 "$perftap" export
        has_stack ';compiled [0-9]'
        lacks out '[jit]'
        expect 0 "$perftap" export --format script
        contains out " compiled+0x"
    done
}

test_a_stripped_program_gets_a_note_and_later_its_debug_files_names() {
    make_program program inner -g
    mkdir debug
    objcopy --only-keep-debug program debug/program.debug
    strip program
    expect 0 "$perftap" record -e cpu-clock:u -- ./program 4 80
    expect 0 "$perftap" report
    contains err "% of the samples are in functions of $PWD/program that have no name; do not strip"
    rm program
    expect 0 "$perftap" export --debug-dir debug --by line
    has_stack ';main \(nested.c:[0-9]+\);descend .*;inner \(nested.c:[0-9]+\) [0-9]'
    lacks err "$PWD/program"
}

test_missing_lines_get_a_note_only_if_lines_were_asked_for() {
    make_program program inner
    expect 0 "$perftap" record -e cpu-clock:u -- ./program 4 80
    expect 0 "$perftap" report --by line
    contains err "are in $PWD/program, which has no source lines; build it with -g"
    expect 0 "$perftap" report
    lacks err "$PWD/program"
}

test_debug_information_past_the_limit_is_not_blamed_on_the_build() {
    make_program program inner -g
    # A .zdebug section starts with its inflated size, here 2 GiB. objcopy would check that.
    printf 'ZLIB\0\0\0\0\200\0\0\0' >huge
    objcopy --add-section .xdebug_ranges=huge program
    LC_ALL=C sed -i 's/\.xdebug_ranges/.zdebug_ranges/' program
    expect 0 "$perftap" record -e cpu-clock:u -- ./program 4 80
    expect 0 "$perftap" report --by line
    contains out inner
    contains err "$PWD/program: its tables are past a size limit"
    lacks err "build it with -g"
}

run_tests
