#!/bin/bash
# Stacks and names of real programs, recorded from the real kernel.
# shellcheck source=stacks_lib.sh
source "$(dirname "$0")/stacks_lib.sh"

test_libraries_that_come_and_go_and_a_fork_keep_their_own_names() {
    gcc -O2 "$programs/loader.c" -o loader
    local name
    for name in first second forked; do make_library "$name"; done
    expect 0 as_user "$perftap" record -- sh -c './loader ./first.so ./second.so ./forked.so; true'
    expect 0 "$perftap" export
    for name in first second forked; do
        has_stack "^loader;_start;.*;main;run;enter;spin_in_$name [0-9]"
    done
}

test_a_rebuilt_library_gives_offsets_and_a_warning() {
    gcc -O2 "$programs/loader.c" -o loader
    make_library old
    expect 0 "$perftap" record --no-names -- ./loader ./old.so
    make_library rebuilt
    mkdir kept
    mv old.so kept
    mv rebuilt.so old.so
    expect 0 "$perftap" export
    has_stack ';main;run;old.so\+0x[0-9a-f]+;old.so\+0x'
    lacks out spin_in
    contains err "old.so has changed"
    expect 0 "$perftap" export --debug-dir kept
    has_stack ';enter;spin_in_old'
}

test_a_container_is_unwound_through_its_own_files() {
    unshare -Urm true 2>/dev/null || skip "this user cannot make a mount namespace"
    gcc -O2 "$programs/loader.c" -o loader
    make_library hidden
    mkdir inside
    # shellcheck disable=SC2016 # The inner shell expands it.
    expect 0 "$perftap" record -- unshare -Urm sh -c 'mount -t tmpfs none inside &&
        cp hidden.so inside && ./loader $(yes inside/hidden.so | head -12)'
    expect 0 "$perftap" export --debug-dir .
    has_stack ';main;run;enter;spin_in_hidden'
}

test_node_has_names_from_a_perf_map_and_from_a_jitdump() {
    need node
    local flag
    cat >hot.js <<'END'
function inner(n) { let sum = 0; for (let i = 0; i < n; i++) sum += Math.sqrt(i); return sum; }
function outer() { while (process.cpuUsage().user < 400000) inner(1e6); }
outer();
console.log(process.pid);
END
    for flag in --perf-basic-prof --perf-prof; do
        expect 0 "$perftap" record -- node "$flag" hot.js
        local map
        map=/tmp/perf-$(<out).map
        expect 0 "$perftap" export
        rm -f "$map"
        has_stack '^node;_start;.*;node::Start;.*;JS:.inner [^;]*hot.js'
        lacks err "JIT code has no names"
    done
    expect 0 "$perftap" flamegraph -- node hot.js
    equal "$(grep -c 'did not describe its code\|JIT code has no names' err)" 1
}

test_inlined_cxx_templates_have_their_names_and_lines() {
    g++ -O2 -g -x c++ -o sorter - <<'END'
#include <algorithm>
#include <ctime>
int numbers[10000];
int main()
{
    while (clock() < CLOCKS_PER_SEC / 4) {
        std::generate_n(numbers, 10000, rand);
        std::sort(numbers, numbers + 10000);
    }
}
END
    expect 0 "$perftap" record -- ./sorter
    expect 0 "$perftap" export --by line --inlines
    has_stack ';main \([^;]*:8\);std::sort<int\*> \(stl_algo.h:[0-9]+\);std::__sort<'
}

test_rust_names_are_demangled() {
    rustc --version >/dev/null 2>&1 || skip "rustc is not installed"
    cat >demo.rs <<'END'
mod work {
    #[inline(never)]
    pub fn spin(count: u64) -> u64 { (0..count).fold(0, |sum, i| std::hint::black_box(sum ^ i)) }
}
fn main() { println!("{}", work::spin(100_000_000)); }
END
    rustc -O demo.rs
    expect 0 "$perftap" record -- ./demo
    expect 0 "$perftap" export
    has_stack '^demo;_start;.*;demo::main;demo::work::spin'
}

test_perfs_own_dwarf_recording_of_many_short_processes_has_whole_stacks() {
    need_callchains_from_perf
    gcc -O2 "$programs/loader.c" -o loader
    make_library last
    # shellcheck disable=SC2016 # The inner shell expands it.
    perf record -q -N -o perf.data -e cpu-clock:u --call-graph dwarf -F 999 -- \
        sh -c 'for i in $(seq 500); do /bin/true; done; ./loader ./last.so'
    expect 0 "$perftap" export --by line --inlines
    has_stack '^loader;_start.*;enter[^;]*;spin_in_last'
}

# Its one socket is the local one on which a JVM takes requests. libdebuginfod is loaded on demand.
test_the_library_can_start_no_helper_and_reach_no_network_itself() {
    nm -Du "$build/libperftap-profile.so" >out
    contains out dwarf_cfi_addrframe
    ! grep -E ' (fork|exec[lv].*|posix_spawnp?|system|popen|getaddrinfo|dwfl_.*|debuginfod_.*)(@|$)' out ||
        fail "the library calls those"
    equal "$(nm -Au "$build/libperftap-profile.a" | awk -F: '/ socket$/ { print $2 }')" attach.c.o
    equal "$(grep -oh 'AF_[A-Z0-9]*' "$source_root/src/stacks/runtimes/attach.c" | sort -u)" AF_UNIX
}

run_tests
