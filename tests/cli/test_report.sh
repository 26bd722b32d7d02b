#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

test_it_shows_shares_and_callers_and_says_what_it_left_out() {
    make_usual_recording
    expect 0 "$perftap" report --sysroot .
    contains out "100 samples of cpu-clock:u"
    equal "$(sed -n 4,6p out | tr -s ' ')" \
        $' 50.0% 50.0% 50.0 ms 50.0 ms scan [jit]\n 40.0% 40.0 ms <- parse\n 10.0% 10.0 ms <- emit'
    contains err "also has samples of page-faults (5); choose with -e"
    contains err "15 of 100 stacks (15.0%)"
    equal "$(awk 'length > 80' out)" ""
}

test_options_choose_the_samples_and_the_rows() {
    make_usual_recording
    expect 0 "$perftap" report -i perf.data --sysroot . --sort ' Total' -n 1 --callers 0 -p 100 -o table
    equal "$(tail -n 2 table | tr -s ' ')" $' 0.0% 82.4% 0 70.0 ms main [jit]\n (6 more)'
    expect 0 "$perftap" report --sysroot . -e PAGE-FAULTS - <perf.data
    contains out "100.0%  100.0%        5        5  touch"
    expect 0 "$perftap" report --sysroot . --threads apart -t 201
    contains out 'Thread 201 of process 200, <b>"w;1"&: 100.0%'
}

test_json_has_a_line_for_each_function_in_the_unit_of_the_weight() {
    make_usual_recording
    expect 0 "$perftap" report --sysroot . --json
    holds out '.[0] == {function: "scan", module: "[jit]", self: 50, total: 50, unit: "samples"}'
    holds out '(map(.self) | add) == 100 and any(.function | startswith("</text>"))'
    expect 0 "$perftap" report --sysroot . --json --weight cpu --threads apart -t 100 -n 1
    holds out 'length == 1 and (.[0] | .self == 50000 and .unit == "us" and .tid == 100)'
}

test_a_function_has_callers_for_its_total_and_callees_for_what_is_not_its_own() {
    make_usual_recording
    expect 0 "$perftap" report --sysroot . --function parse --json
    holds out 'length == 1 and (.[0] | .total == 60 and (.callers | map([.function, .weight])) ==
        [["main", 60]] and (.callees | map(.weight)) == [40, 20])'
    expect 0 "$perftap" report --sysroot . --function 'EMI|^sta' --callers 0
    equal "$(grep -c -- '-> scan$' out) $(grep -c '\[jit]$' out)" "1 2"
    expect 1 "$perftap" report --sysroot . --function absent
    contains err "no function with samples"
}

test_rows_can_be_modules_threads_or_processes() {
    make_usual_recording
    expect 0 "$perftap" report --sysroot . --by thread --json
    holds out 'map([.tid, .self]) == [[100, 85], [200, 10], [201, 5]]'
    expect 0 "$perftap" report --sysroot . --by process
    equal "$(tail -n 1 out | tr -s ' ')" " 15.0% 15.0 ms tool-200"
    expect 0 "$perftap" report --sysroot . --by module --json
    holds out '.[0] | .function == "[jit]" and .self == 80 and .total == 100'
    expect 0 "$perftap" report --sysroot . --thread-name 'TOO*' --focus start --json
    holds out 'map([.function, .self]) == [["start", 10]]'
    expect 2 "$perftap" export --by thread
}

test_a_name_can_be_typed_as_it_is_known_or_pasted_as_it_is_shown() {
    make_recording <<'END'
0 0 100 101 C2_CompilerThre
30 0 100 100 main;flate.(*writer).findMatch
20 0 100 101 main;other;k:copy
END
    local name
    for name in 'findMatch ' ' ..(*writer).findMatch' 'flate.(*wri..'; do
        expect 0 "$perftap" report --sysroot . --json --function "$name"
        holds out 'map(.self) == [30]'
    done
    expect 0 "$perftap" report --sysroot . --json --thread-name C2_CompilerThread0
    holds out 'map(.self) | add == 20'
    expect 0 "$perftap" report --sysroot . --json --focus '[bpf]'
    holds out 'map(.self) | add == 20'
    expect 0 "$perftap" export --sysroot . --focus '[cut short]'
    equal "$(cat out)" ""
    contains err 'no stack has a function that matches the focus "[cut short]"'
}

test_a_focus_on_a_module_has_its_named_and_its_unnamed_code() {
    expect 0 "$perftap" record -e page-faults:u -c 1 --call-graph none -- sort /dev/null
    expect 0 "$perftap" report --json --by module
    local name samples
    samples=$(jq 'select(.function == "libc.so.6").self' out)
    for name in libc.so.6 libc.so LIBC; do
        expect 0 "$perftap" report --json --focus "$name"
        holds out "map(select(.module | endswith(\"/libc.so.6\")).self) | add == $samples"
    done
}

test_a_range_of_time_can_be_from_the_start_or_in_percent() {
    make_recording <<'END'
100 0 100 100 first
200 0 100 100 second
100 0 100 100 third
END
    local range
    for range in +0.12,+0.28 ' +120ms , 280ms' 30%,70% 30%-70%; do
        expect 0 "$perftap" report --sysroot . --json --time "$range"
        holds out 'length == 1 and (.[0] | .function == "second" and .self >= 158 and .self <= 162)'
    done
    expect 0 "$perftap" report --sysroot . --json --time 0%,100%
    holds out 'map(.self) | add == 400'
    expect 0 "$perftap" report --sysroot . --json --time ,+0.05
    holds out 'map(.function) == ["first"]'
    for range in 10%,101% 50%,10% +2,+1 1,+3 ,+0 10%; do
        expect 2 "$perftap" report --time "$range"
    done
    expect 1 "$perftap" report --time 10%,20% - < <(cat perf.data)
    contains err "save it to a file"
}

test_data_addresses_are_named_by_variable_or_else_by_mapping() {
    need gcc
    cat >program.c <<'END'
#include <sys/mman.h>
#include <sys/prctl.h>
enum { STEP = 1 << 16 };
static volatile char zeroed[32 * STEP];
volatile char filled[22 * STEP] = {1};
int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    volatile char *mapped = mmap(0, 400 * STEP, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 400; i++)
        mapped[i * STEP] = zeroed[(i % 30 + 1) * STEP] = filled[(i % 20 + 1) * STEP] = 2;
    return 0;
}
END
    local option
    for option in -pie -no-pie -static; do
        gcc "$option" -o program program.c
        expect 0 "$perftap" record -d -e page-faults:u -c 1 --call-graph fp -- ./program
        expect 0 "$perftap" report --by data-symbol --json --callers 1
        holds out 'map({(.function): .}) | add | .zeroed.self == 30 and .filled.self == 20 and
            .["[anonymous memory]"].self >= 400 and .zeroed.callers[0].function == "main"'
    done
    expect 1 "$perftap" report --by data-source
    contains err "do not say where their data came from"
}

test_memory_samples_weigh_their_latency_as_in_perf() {
    local recording
    recording=$(find "$source_root/../shared/corpus" -name 'weight-struct*.data' 2>/dev/null || true)
    [[ $recording ]] || skip "there is no corpus of recordings beside the project"
    need perf
    expect 0 "$perftap" report --by data-source --json "$recording"
    equal "$(jq -r '(.function | capture("(?<level>LFB|L[123]) ?\\)? hit").level) + " \(.self)"' out | sort)" \
        "$(perf script -f -i "$recording" -F data_src,weight 2>/dev/null |
            awk '{ sum[substr($4, 1, 3)] += $NF } END { for (level in sum) print level, sum[level] }' | sort)"
    holds out 'all(.unit == "cycles")'
}

test_an_empty_profile_says_why() {
    make_usual_recording
    expect 0 "$perftap" report --time 900,
    contains out "0 samples"
    contains err "no samples pass the filters"
}

test_mistakes_are_explained_and_overwrite_nothing() {
    expect 1 "$perftap" report
    contains err perf.data
    make_usual_recording
    echo earlier >table
    expect 1 "$perftap" report -e branches -o table
    contains err "it has cpu-clock:u, page-faults"
    expect 1 "$perftap" report --sysroot nowhere -o table
    equal "$(cat table)" earlier
    expect 2 "$perftap" report -o ./perf.data
    contains err "would overwrite the recording"
    expect 2 "$perftap" report --by file
    contains err "function, line, address, module"
    expect 2 "$perftap" report --time 2,1
    expect 1 "$perftap" report -o /dev/full
    contains err "No space left"
}

test_lines_and_inlined_functions_come_from_a_real_binary() {
    expect 0 "$perftap" record -e page-faults:u -c 1 --call-graph fp -- "$faults" 500
    grep -qa debug_line "$faults" || skip "the workload has no debug information"
    local line
    line=$(grep -n '\*page = 1' "$source_root/bench/workloads/faults.c" | cut -d: -f1)
    expect 0 "$perftap" report --by line --inlines -n 1
    contains out "descend (faults.c:$line)"
}

test_what_is_no_recording_gets_a_remedy() {
    local command
    for command in report flamegraph export dump info; do
        expect 1 "$perftap" "$command"
        contains err "make one with 'perftap record -- COMMAND'"
        expect 1 "$perftap" "$command" "$faults"
        contains err "to profile a program"
    done
}

test_an_event_is_named_as_loosely_as_when_recording() {
    make_usual_recording
    expect 0 "$perftap" report --stdio -e PAGE_FAULTS
    contains out "5 samples of page-faults"
    lacks err "choose with -e"
    expect 0 "$perftap" dump --pid 5
    contains err "no record passes the filters"
}

run_tests
