#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

# usage: record_program [COMPILER_OPTION...]
record_program() {
    need gcc
    [[ -e program.c ]] || cp "$source_root/tests/cli/annotated.c" program.c
    touch -d '1 hour ago' program.c
    gcc -O1 "$@" -o program "$PWD/program.c"
    expect 0 "$perftap" record -e page-faults:u -c 1 --call-graph dwarf,2048 --ring-size 4M -- ./program
}

# Prints the shares at the start of the first line of the output that has this text.
shares_of() {
    grep -F -m 1 -- "$1" out | grep -oP '^( +[\d.]+%)*' | xargs
}

test_lines_and_instructions_get_the_faults_that_they_took() {
    record_program -g
    expect 0 "$perftap" annotate --width 200
    contains out "touch in program"
    equal "$(shares_of "the plain store")" "75.0% 75.0%"
    equal "$(shares_of "the inlined store")" "25.0% 25.0%"
    equal "$(shares_of "the inlined call")" "25.0%"
    equal "$(sed -n '/Address/,$p' out | grep -c '%.*%.* the .* store')" 2

    expect 0 "$perftap" annotate --function main
    contains out "<touch>"
    contains out "<munmap@plt>"
    [[ $(shares_of "the real call") =~ ^(99.[0-9]|100.0)%$ ]] || fail "$(cat out)"
}

test_the_instructions_are_where_objdump_has_them() {
    need objdump
    record_program
    expect 0 "$perftap" annotate --function touch
    contains out "has no line tables"
    equal "$(sed '1,/Address/d' out | cut -c 17- | awk '{ print $1 }')" \
        "$(objdump --disassemble=touch --no-show-raw-insn program | grep -oP '^ +\K\w+(?=:\t)')"
}

test_missing_source_gives_instructions_alone_and_a_debug_folder_finds_it() {
    record_program -g
    mkdir moved
    mv program.c moved
    expect 0 "$perftap" annotate
    contains out "program.c is not here"
    contains out "program.c:16"
    lacks out "the plain store"
    expect 0 "$perftap" annotate --debug-dir moved
    equal "$(shares_of "the plain store")" "75.0% 75.0%"
    expect 0 "$perftap" annotate --debug-dir moved --no-source
    lacks out "the plain store"
}

test_source_that_changed_is_doubted_and_stays_text() {
    sed 's/$/\r/; s/    pages\[/\tpages[/; s/the plain store/the plain store \x1b[31m/' \
        "$source_root/tests/cli/annotated.c" >program.c
    record_program -g
    touch -d '1 hour' program.c
    expect 0 "$perftap" annotate
    contains out "is newer than the binary"
    equal "$(shares_of 'the plain store \x1b[31m')" "75.0% 75.0%"
    equal "$(grep -cP '[\r\t\e]|x0d' out)" 0
}

# Go's linker writes none.
test_a_binary_without_a_build_id_has_instructions_until_it_is_replaced() {
    record_program -g -Wl,--build-id=none
    expect 0 "$perftap" annotate --width 200
    contains out "Address"
    equal "$(shares_of "the plain store")" "75.0% 75.0%"
    gcc -O0 -g -Wl,--build-id=none -o program program.c
    expect 0 "$perftap" annotate
    lacks out "Address"
}

test_a_long_function_starts_with_its_hottest_lines() {
    record_program -g
    expect 0 "$perftap" annotate
    lacks out Hottest
    sed -i 's|/\* the plain store|__asm__(".rept 200; nop; .endr"); &|' program.c
    record_program -g
    expect 0 "$perftap" annotate --width 200
    equal "$(grep -A 2 'Hottest lines' out | grep -oP '^ +\K[\d.]+%|the \w+ store' | xargs)" \
        "75.0% the plain store 25.0% the inlined store"
}

test_a_rebuilt_binary_lends_no_instructions() {
    record_program -g
    gcc -O0 -g -o program program.c
    expect 0 "$perftap" annotate
    contains out "cannot be read"
    lacks out "Address"
    contains out " 75.0%   75.0%"
}

test_a_function_without_samples_and_an_empty_profile_are_explained() {
    make_usual_recording
    expect 1 "$perftap" annotate --sysroot . --function nowhere
    contains err 'no function with samples has "nowhere" in its name'
    expect 0 "$perftap" annotate --sysroot . --function scan
    contains out "made at run time"
    expect 0 "$perftap" annotate --time 900,
    contains err "no samples pass the filters"
}

run_tests
