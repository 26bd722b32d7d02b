#!/bin/bash
# Code whose file is not at its path is named while its process lives.
# shellcheck source=stacks_lib.sh
source "$(dirname "$0")/stacks_lib.sh"

# usage: record_running [as_user] -- COMMAND...
# Attaches to the last process that the COMMAND has started, and exports the stacks once it is gone.
record_running() {
    local prefix=() target child
    [[ $1 == -- ]] || { prefix=("$1") && shift; }
    shift
    rm -f ready stop
    "${prefix[@]}" "$@" >map &
    trap 'touch stop; wait' EXIT
    target=$!
    eventually test -e ready
    while child=$(pgrep -P "$target"); do target=$child; done
    expect 0 "${prefix[@]}" "$perftap" record -e cpu-clock:u -p "$target" --max-samples 50
    touch stop
    wait
    expect 0 "$perftap" export
}

make_elusive() {
    gcc -O2 -D_GNU_SOURCE -fno-omit-frame-pointer "$programs/elusive.c" -o elusive
}

need_namespaces() {
    unshare -Urmpf true 2>/dev/null || skip "this user cannot make a mount namespace"
}

test_root_reads_a_deleted_library_whole() {
    need_root
    make_elusive
    make_library gone
    record_running -- ./elusive deleted 60 ./gone.so
    has_stack '^elusive;_start;.*;main;enter;spin_in_gone [0-9]'
}

test_another_user_gets_a_deleted_librarys_stacks_and_exported_names_from_memory() {
    make_elusive
    make_library gone
    record_running as_user -- ./elusive deleted 60 ./gone.so
    has_stack '^elusive;_start;.*;main;enter;gone.so[^;]*\+0x[0-9a-f]+ [0-9]'
}

test_a_library_that_is_only_in_memory_has_its_names() {
    make_elusive
    make_library plugin
    record_running as_user -- ./elusive memory 60 plugin.so
    has_stack '^elusive;_start;.*;main;enter;spin_in_plugin [0-9]'
}

test_text_that_was_copied_keeps_its_names() {
    make_elusive
    record_running as_user -- ./elusive moved 60
    has_stack '^elusive;_start;.*;main;movable [0-9]'
    expect 0 as_user "$perftap" record -- sh -c 'rm stop; ./elusive moved 0.2'
    expect 0 "$perftap" export
    has_stack '^elusive;_start;.*;main;movable [0-9]'
}

test_a_perf_map_names_code_in_a_file_that_is_no_binary() {
    make_elusive
    record_running -- ./elusive file-jit 60
    rm "$(<map)"
    expect 0 "$perftap" export
    has_stack ';compiled [0-9]'
}

test_a_containers_perf_map_is_read_through_its_process() {
    need_namespaces
    make_elusive
    record_running -- unshare -Urmpf sh -c 'mount -t tmpfs none /tmp && exec ./elusive jit 60'
    equal "$(<map)" /tmp/perf-1.map
    has_stack ';compiled [0-9]'
}

test_a_program_that_was_sampled_keeps_nobody_from_unmounting() {
    need_namespaces
    mkdir mounted
    # shellcheck disable=SC2016 # The inner shell expands it.
    expect 0 "$perftap" record -- unshare -Urm sh -c 'mount -t tmpfs none mounted &&
        cp "$0" mounted && mounted/nested 4 500 &&
        for try in $(seq 100); do umount mounted && exit; sleep 0.1; done; exit 1' \
        "$build/tests/cli/nested"
    expect 0 "$perftap" export
    has_stack ';main;descend;spin [0-9]'
}

run_tests
