#!/bin/bash
# Stacks that end, switch or outgrow a sample, recorded from the real kernel.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

programs=$source_root/tests/stacks/programs

# usage: profile COMMAND...    Leaves the folded stacks in out, and the recorder's words in advice.
profile() {
    expect 0 as_user "$perftap" record -- "$@"
    mv err advice
    expect 0 "$perftap" export --no-kernel
}

# usage: samples REGULAR_EXPRESSION
samples() {
    PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }' out
}

# usage: most PERCENT SOME ALL, where the last two are regular expressions.
most() {
    local some all
    some=$(samples "$2") all=$(samples "$3")
    ((all > 0 && 100 * some >= $1 * all)) ||
        fail "$some of $all samples in $3 match $2:"$'\n'"$(cut -c 1-400 out | head -20)"
}

profile_phases() {
    gcc -O2 -D_GNU_SOURCE "$programs/phases.c" -o phases
    profile ./phases "$@"
}

test_a_context_is_whole_at_its_entry() {
    profile_phases fiber 50 1
    most 100 '^phases;[^;[]*;in_first' in_first
}

test_outer_frames_that_a_sample_lacks_are_joined_and_true() {
    local hiding
    for hiding in deep large handler; do
        profile_phases "$hiding" 1200 2
        most 25 "^phases;_start;.*;main;first;$hiding;.*in_first" in_first
        equal "$(samples ';first;.*in_second|;second;.*in_first')" 0
    done
}

# A read that lands between two handlers may still mislead, but only for the samples that wait for it.
test_a_handler_does_not_get_the_callers_of_a_later_one() {
    profile_phases handler 10 100
    most 90 'cut short.*in_(first|second)|;first;.*in_first|;second;.*in_second' 'in_(first|second)'
}

test_a_stack_is_not_joined_after_the_recording() {
    gcc -O2 -D_GNU_SOURCE "$programs/phases.c" -o phases
    expect 0 "$perftap" record --offline -- ./phases handler 100 1
    contains err "it goes on in another stack"
    lacks err -fno-omit
    expect 0 "$perftap" export --no-kernel
    most 100 'cut short.*;on_signal;in_first' in_first
}

test_an_offline_recorder_counts_the_stacks_that_a_reader_finds_cut() {
    gcc -O2 -fno-omit-frame-pointer -D_GNU_SOURCE "$programs/phases.c" -o phases
    expect 0 "$perftap" record --offline -- ./phases large 100 1
    mv err advice
    expect 0 "$perftap" export --no-kernel --weight samples
    most 100 'cut short.*in_first' in_first
    contains advice " $(samples 'cut short') stacks cut short"
}

test_go_without_dwarf_is_whole_also_on_the_stack_of_its_runtime() {
    need go
    GOCACHE=$build/tests/stacks/programs/go-cache GOPROXY=off CC=gcc go build -ldflags=-w -o calls "$programs/calls_c.go"
    profile ./calls
    most 99 '^calls;runtime.goexit[^;]*;runtime.main;main.main;main.callC;.*runtime.cgocall;runtime.asmcgocall[^;]*;.*in_c' ';in_c'
    most 95 '^calls;runtime.goexit[^;]*;.*runtime.gcBgMarkWorker;runtime.systemstack[^;]*;runtime.gcBgMarkWorker.func' 'gcBgMarkWorker.func'
    most 90 '^calls;runtime.goexit[^;]*;runtime.main;main.main;main.(rewire|collect);runtime.gcWriteBarrier.*wbBufFlush1' 'gcWriteBarrier.*wbBufFlush1'
}

test_a_32_bit_program_has_its_callers() {
    need i686-linux-gnu-gcc
    i686-linux-gnu-gcc -O2 -static -D_GNU_SOURCE "$programs/phases.c" -o phases
    profile ./phases handler 700 1
    most 25 '^phases;_start;.*;main;first;handler;.*raise;.*;on_signal;in_first' in_first
    most 100 ';on_signal;in_first' in_first
}

test_java_is_told_of_its_own_flag_and_of_no_compiler_flag() {
    need java
    cat >Hot.java <<'END'
class Hot {
    static long sum(long n) { long sum = 0; for (long i = 0; i < n; i++) sum += i ^ sum; return sum; }
    public static void main(String[] none) { long all = 0; for (int i = 0; i < 5000; i++) all += sum(100000); System.out.println(all); }
}
END
    expect 0 "$perftap" record -- java Hot.java
    contains err -XX:+PreserveFramePointer
    lacks err -fno-omit
}

test_code_that_keeps_its_frame_below_the_stack_pointer_gets_no_false_advice() {
    [[ $(uname -m) == x86_64 ]] || skip "only x86 has this code"
    gcc -O2 -x c -o hider - <<'END'
/* As OpenSSL's SHA-512 does. The frame's address is the word below the stack pointer, plus 8. */
void hide(void);
__asm__(".type hide,@function; hide: .cfi_startproc; mov %rsp,-8(%rsp);"
        ".cfi_escape 0x0f,5,0x77,0x78,0x06,0x23,8; mov $200000000,%ecx; 1: dec %ecx; jnz 1b;"
        "ret; .cfi_endproc; .size hide,.-hide");
int main(void) { hide(); return 0; }
END
    profile ./hider
    contains advice "keeps its frame's address below the stack pointer"
    lacks advice -fno-omit
}

run_tests
