#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

# usage: make_side FILE SAMPLES_IN_SCAN SAMPLES_IN_SORT SAMPLES_IN_EMIT [EVENT]
make_side() {
    rm -rf tmp
    make_recording <<END
$2 ${5:-0} 100 100 main;parse;scan
$3 ${5:-0} 100 100 main;sort
$4 ${5:-0} 100 100 main;emit
END
    mv perf.data "$1"
}

test_functions_are_in_the_order_of_their_growth_and_noise_is_not_called_a_change() {
    make_side before 3000 1000 1000
    make_side after 3040 1300 600
    expect 0 "$perftap" diff --sysroot . --json before after
    holds out 'map([.function, .before, .after, .significant]) == [["sort", 1000000, 1300000, true],
        ["scan", 3000000, 3040000, false], ["emit", 1000000, 600000, true]]'
    # Three tests at one in a hundred take 2.94 standard errors, each the root of 2,300 samples.
    holds out '.[0] | .unit == "us" and .error > 140000 and .error < 142000'

    expect 0 "$perftap" diff --sysroot . before after
    contains out "5.00 s to 4.94 s, a change of -60.0 ms (-1.2%), within the sampling error of 199 ms"
    equal "$(sed -n '/^Beyond/,/^Within/p' out | grep -o '[-+][0-9.]*% .*' | tr -s ' ')" \
        $'+30.0% 1.00 s 1.30 s sort ([jit])\n-40.0% 1.00 s 600 ms emit ([jit])'
    expect 0 "$perftap" diff --sysroot . --sort total -o changes.json before after
    holds changes.json 'any(.function == "main" and .change == -60000)'
    expect 0 "$perftap" diff --sysroot . before before
    contains out "No function changed"
}

test_a_gate_fails_only_for_growth_beyond_the_error() {
    make_side before 3000 1000 1000
    make_side after 3600 1200 1200
    expect 3 "$perftap" diff --sysroot . --fail-above 10% before after
    contains err "every function changed in the same proportion"
    expect 3 "$perftap" diff --sysroot . --fail-above ' 0 % ' --json before after
    expect 0 "$perftap" diff --sysroot . --fail-above 18 before after
    contains err "the sampling error could account for the excess"
    expect 0 "$perftap" diff --sysroot . --fail-above 25% before after
    expect 0 "$perftap" diff --sysroot . --fail-above 10% after before
    expect 2 "$perftap" diff --fail-above 0.1 before after
    contains err "could mean 10% or 0.1%"
}

test_a_gate_does_not_pass_a_recording_that_is_cut_short() {
    make_side before 3000 1000 1000
    make_side whole 6000 1000 1000
    head -c $(($(stat -c %s whole) / 2)) whole >after
    expect 0 "$perftap" diff --sysroot . before after
    contains out "Total:"
    expect 1 "$perftap" diff --sysroot . --fail-above 10% before after
    contains err "cannot judge a recording that is cut short"
}

test_events_compare_by_what_they_count_and_where() {
    need_root
    local event
    for event in page-faults:u faults:uD page-faults; do
        expect 0 "$perftap" record -o "$event" -e "$event" -c 1 --call-graph none -- true
    done
    expect 0 "$perftap" diff page-faults:u faults:uD
    expect 1 "$perftap" diff page-faults:u page-faults
    contains err "sampled only user code and the later both user code and the kernel"
    expect 1 "$perftap" diff --weight wait page-faults page-faults
    contains err "record with --wall"
}

test_what_cannot_be_compared_is_explained() {
    make_side faults 1 1 1 1
    make_side before 30 10 10
    expect 1 "$perftap" diff --sysroot . before faults
    contains err "samples of cpu-clock:u and the later of page-faults"
    expect 1 "$perftap" diff --sysroot . before before@900,
    contains err "the later profile has no samples"
    expect 1 "$perftap" diff before absent
    expect 2 "$perftap" diff before
    expect 2 "$perftap" diff before before before
    expect 2 "$perftap" diff -o before before faults
}

# usage: record_build NAME FAULTS_IN_THE_SECOND_FILE SUFFIX_OF_A_COPY
record_build() {
    local file
    for file in first second; do
        cat >$file.c <<END
static __attribute__((noipa)) void fill(volatile char *at, long count)
{
    while (count-- > 0)
        at[count << 16] = 1;
}
void $file(char *at, long count) { fill(at, count); }
END
    done
    cat >main.c <<END
#include <sys/mman.h>
void first(char *at, long count), second(char *at, long count);
static __attribute__((noipa)) void copied(volatile char *at) __asm__("copied$3");
static void copied(volatile char *at) { for (long i = 0; i < 50; i++) at[i << 16] = 1; }
int main(void)
{
    char *at = mmap(0, 3 << 26, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(at, 3 << 26, MADV_NOHUGEPAGE);
    first(at, 200);
    second(at + (1 << 26), $2);
    copied(at + (2 << 26));
    return 0;
}
END
    gcc "${@:4}" -o "$1" main.c first.c second.c
    expect 0 "$perftap" record -o "$1.data" -e page-faults:u -c 1 --call-graph fp -- "./$1"
}

test_functions_match_across_builds_and_those_that_share_a_name_stay_apart() {
    need gcc
    record_build old 100 "" -O1
    record_build new 130 .isra.0 -O2 -falign-functions=256
    expect 0 "$perftap" diff --json old.data new.data
    holds out '.[0] | [.function, .before, .after, .error] == ["fill [second.c]", 100, 130, 0]'
    holds out 'map(select(.module | test("/(old|new)$")) | select(.before >= 50 or .after >= 50) |
        [.function, .change]) == [["fill [second.c]", 30], ["copied", 0], ["fill [first.c]", 0]]'
}

run_tests
