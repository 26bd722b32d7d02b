#!/bin/bash
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

test_folded_is_the_default() {
    make_usual_recording
    expect 0 "$perftap" export --sysroot . -p 100 --no-kernel
    equal "$(cat out)" 'app;[cut short];deep 15
app;main;emit;scan 10
app;main;parse;parse 20
app;main;parse;scan 40'
    expect 0 "$perftap" export --sysroot . -e page-faults --periods
    equal "$(cat out)" 'app;main;touch 5000000'
}

# Prints the stacks, with protoc as the reader and the format's field numbers stated afresh.
fold_pprof() {
    echo 'syntax = "proto3";
        message Profile { repeated Sample sample = 2; repeated Location location = 4;
                          repeated Function function = 5; repeated string text = 6; }
        message Sample { repeated uint64 frame = 1; repeated int64 value = 2; }
        message Location { uint64 location_id = 1; repeated Line line = 4; }
        message Line { uint64 of_function = 1; }
        message Function { uint64 function_id = 1; int64 name = 2; }' >reader.proto
    gunzip | protoc --decode=Profile reader.proto | awk '
        $1 == "sample" { samples++ }
        $1 == "frame:" { frames[samples, ++depth[samples]] = $2 }
        $1 == "value:" && !weight[samples] { weight[samples] = $2 }
        $1 ~ /_id:$/ { id = $2 }
        $1 == "of_function:" { function_at[id] = $2 }
        $1 == "name:" { name[id] = $2 }
        $1 == "text:" { split($0, parts, "\""); text[texts++] = parts[2] }
        END {
            for (i = 1; i <= samples; i++) {
                for (k = depth[i]; k > 0; k--)
                    printf "%s%s", text[name[function_at[frames[i, k]]]], (k > 1 ? ";" : " ")
                print weight[i]
            }
        }'
}

test_pprof_has_the_same_stacks_for_an_independent_reader() {
    need protoc
    make_usual_recording
    expect 0 "$perftap" export --sysroot . -p 100 --format pprof -o cpu.pb.gz
    expect 0 "$perftap" export --sysroot . -p 100
    equal "$(fold_pprof <cpu.pb.gz)" "$(cut -d';' -f2- out)"
}

test_pprof_is_named_after_the_program_though_its_heaviest_stack_is_in_a_library() {
    need protoc
    expect 0 "$perftap" record -e page-faults:u -c 1 --call-graph none -- \
        dd if=/dev/zero of=/dev/null bs=1 count=1
    expect 0 "$perftap" export --format pprof -o cpu.pb.gz
    gunzip <cpu.pb.gz | protoc --decode_raw >decoded
    [[ $(grep -oP -m 1 '^6: "\K/[^"]*' decoded) == */dd ]] || fail "$(grep '^6: "/' decoded)"
}

test_trace_events_are_json_whose_slices_all_end() {
    make_usual_recording
    expect 0 "$perftap" export --sysroot . --format 'Trace_Events'
    holds out '.[0].traceEvents | map(select(.ph == "B")) | length == 11'
    holds out '.[0].traceEvents | map(select(.ph == "E")) | length == 11'
    holds out '.[0].traceEvents | any(.name == "thread_name" and .args.name == "<b>\"w;1\"&")'
    holds out '.[0].traceEvents | any(.name == "[cut short]" and .cat == "cut")'
}

# The reader keeps a daemon, with its socket in a folder that the test names.
test_the_firefox_profiler_reads_trace_events() {
    local reader=$source_root/node_modules/.bin/profiler-cli
    need node "$reader"
    make_recording <<'END'
4 0 100 101 main;Profile;process_name
2 0 100 101 main;Screenshot
END
    expect 0 "$perftap" export --sysroot . -o trace.json
    export PROFILER_CLI_SESSION_DIR=$PWD/sessions PROFILER_CLI_NO_SYMBOLICATE=1
    # shellcheck disable=SC2064 # The path is wanted as it is now.
    trap "'$reader' stop >/dev/null" EXIT
    # It gives its daemon half a second to start, which a busy machine may need more than.
    "$reader" load trace.json >out 2>err || contains err "did not become ready"
    eventually "$reader" thread markers --list >out
    grep -qE 'main .* 6(\.0+)?ms' out || fail "$(cat out)"
    grep -qE 'process_name\(\) .* 4(\.0+)?ms' out || fail "$(cat out)"
}

test_csv_has_a_row_for_every_sample_of_every_event() {
    make_usual_recording
    expect 0 "$perftap" export --sysroot . --format csv
    equal "$(cut -d, -f2 out | sort | uniq -c | xargs)" "100 cpu-clock:u 1 event 5 page-faults"
    lacks err "choose with -e"
}

test_a_reader_that_leaves_early_is_no_error() {
    seq -f "1 0 100 100 ...;main;u:%g" 20000 | make_recording
    local format
    for format in folded csv script trace-events; do
        "$perftap" export --sysroot . --format "$format" 2>err | head -c 1 >/dev/null
        equal "$(cat err)" ""
    done
}

perf_records() {
    need perf
    perf record -q -o perf.data --no-buildid-cache "$@" -- "$faults" 2000 2>err || fail "$(cat err)"
}

# perf pads its columns differently from one version to the next, and picks among aliases in libc.
same_as_perf_script() {
    local tidy='s/[ \t]+/ /g; /ld-linux|libc\.so|\[unknown\]/d'
    perf script --no-inline 2>/dev/null | sed -E "$tidy" >theirs
    expect 0 "$perftap" export --format script
    sed -E "$tidy; /\[cut short\]/d" out >ours
    contains ours "$1"
    diff theirs ours >difference || fail "$(head -n 20 difference)"
}

test_script_is_what_perf_prints_for_callchains() {
    need_callchains_from_perf
    perf_records -e page-faults:u -c 1 -g
    same_as_perf_script " main+0x"
}

test_script_is_what_perf_prints_without_callchains() {
    perf_records -e page-faults:u -e minor-faults:u -c 7 --sample-cpu
    same_as_perf_script "minor-faults:u:"
}

test_script_is_what_perf_prints_for_a_tracepoint() {
    need perf
    need_tracefs
    with_tracefs perf record -q -N -o perf.data -e task:task_newtask -- sh -c '/bin/true; /bin/true'
    # This tracepoint's print format has its fields as they are, but for flags in bare hex.
    local tidy='s/[ \t]+/ /g; s/clone_flags=[0-9a-f]+//'
    expect 0 "$perftap" export --format script
    contains out "task:task_newtask: pid="
    diff <(perf script -i perf.data | sed -E "$tidy") <(sed -E "$tidy" out)
}

test_the_members_of_a_sampled_group_have_their_own_periods() {
    perf_records -e '{page-faults:u,minor-faults:u}:S' -c 10 --no-inherit
    same_as_perf_script " 10 minor-faults:u:"
}

test_pprof_is_kept_off_a_terminal() {
    need script
    make_usual_recording
    expect 2 script -qec "'$perftap' export --format pprof" /dev/null
    contains out "add -o FILE"
}

test_a_slow_recording_shows_progress_on_a_terminal_alone() {
    need script perf
    echo "50000 0 100 100 main" | make_recording
    perf inject -i perf.data -o - >pipe.data
    local feed="(head -c 100000 pipe.data; sleep 1; tail -c +100001 pipe.data)"
    expect 0 script -qec "$feed | '$perftap' export -o stacks -" /dev/null
    contains out "perftap: read "
    expect 0 sh -c "$feed | '$perftap' export -o stacks -"
    lacks err "perftap: read "
}

test_the_output_s_name_chooses_a_format_that_is_not_given() {
    make_usual_recording
    local pair
    for pair in csv:a.CSV trace-events:a.json pprof:a.pb.gz folded:a.txt; do
        expect 0 "$perftap" export -o "${pair#*:}"
        expect 0 "$perftap" export --format "${pair%:*}"
        cmp out "${pair#*:}"
    done
    expect 0 "$perftap" export --format folded -o b.csv
    cmp a.txt b.csv
}

run_tests
