#!/bin/bash
# dump, and through it the reader and the writer, against Debian's perf.
# shellcheck disable=SC2016 # The $ names are jq's.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

rewrite=$build/examples/rewrite_file
export PERF_BUILDID_DIR=buildids
exec </dev/null # perf would take a pipe there for its input.

# perf_record OPTIONS...: records page faults and the like of the workload, to perf.data.
perf_record() {
    need perf
    perf record -o perf.data -q -N --no-bpf-event -B "$@" -- "$faults" 1000 >&2
}

# Each sample as "EVENT PID/TID TIME IP", sorted, by either reader.
perfs_samples() {
    perf script -G --ns -F event,pid,tid,time,ip -i "$1" |
        awk '{ sub(/\./, "", $2); sub(/^0+/, "", $2); print $3, $1, $2, $4 }' | sort
}

our_samples() {
    "$perftap" dump --type sample "$1" | awk '{
        for (i = 3; i <= NF; i++) if (split($i, pair, "=") == 2 && !(pair[1] in field))
            field[pair[1]] = pair[2]
        print $2 ":", field["pid"] "/" field["tid"], field["time"] ":", substr(field["ip"], 3)
        delete field }' | sort
}

agrees_with_perf() {
    our_samples "$1" >ours
    perfs_samples "$1" >perfs
    (($(wc -l <ours) >= ${2:-1000})) || fail "only $(wc -l <ours) samples in $1"
    diff ours perfs >differences || fail "perf reads $1 otherwise: $(head differences)"
}

# perf reads the same samples from each form that the writer makes of a recording.
perf_reads_rewritten() {
    perfs_samples "$1" >before
    "$rewrite" "$1" file.data
    "$rewrite" "$1" zstd.data zstd
    "$rewrite" "$1" - >pipe.data
    "$rewrite" "$1" - zstd >pipe-zstd.data
    local form
    for form in file zstd pipe pipe-zstd; do
        perfs_samples $form.data | cmp - before
    done
}

test_events_with_different_layouts_match_perf() {
    need_callchains_from_perf
    perf_record -e cpu-clock/period=20000,call-graph=fp/u -e page-faults/period=1/u -d
    agrees_with_perf perf.data
    expect 0 "$perftap" dump --json -e 'page-faults/period=1/u' --type sample
    jq -r '.addr[2:]' out | sort >ours
    perf script -G -F event,addr | awk '/page-faults/ { print $2 }' | sort | cmp - ours
    perf_reads_rewritten perf.data
}

test_compressed_piped_and_directory_recordings_match_perf() {
    need_callchains_from_perf
    perf_record -e page-faults:u -c 1 -g -z -o compressed.data
    perf_record -e page-faults:u -c 1 -g --threads -o directory.data
    perf record -q --no-bpf-event -e page-faults:u -c 1 -o - -- "$faults" 1000 >piped.data
    local form
    for form in compressed directory piped; do
        agrees_with_perf $form.data
    done
    perf_reads_rewritten directory.data
    "$perftap" dump piped.data >from_file
    "$perftap" dump - < <(cat piped.data) | cmp - from_file
    "$perftap" dump compressed.data >from_file
    "$perftap" dump <(cat compressed.data) | cmp - from_file
}

test_a_group_that_samples_its_values_matches_perf() {
    perf_record -e '{page-faults,minor-faults}:Su' -c 1 --no-inherit
    expect 0 "$perftap" dump --json --type sample
    perf report -D | awk '/^\.+ id .*, value / { print $5 }' | tr -d , |
        while read -r value; do echo $((16#$value)); done | sort -n >perfs
    jq '.read.values[].value' out | sort -n | cmp - perfs
    [[ -s perfs ]]
    "$rewrite" perf.data copy.data
    equal "$(perf evlist -g -i copy.data)" "$(perf evlist -g)"
}

test_dwarf_stacks_and_registers_match_perf() {
    need_callchains_from_perf
    [[ $(uname -m) == x86_64 ]] || skip "the registers' names are x86's"
    perf_record -e page-faults:u -c 10 --call-graph dwarf,1024
    expect 0 "$perftap" dump --json --type sample
    perf report -D >raw
    jq '.stack_user | length / 2' out | sort >ours
    awk '/ ustack: size / { print $4 + 0 }' raw | sort | cmp - ours
    jq -r '.regs_user.regs[7][2:]' out | sort >ours
    awk '$2 == "SP" { sub(/^0x0*/, "", $3); print $3 }' raw | sort | cmp - ours
    [[ -s ours ]]
}

test_switch_events_match_perf() {
    need perf
    perf record -o perf.data -q -N -B --no-bpf-event -e dummy:u --switch-events -- sh -c 'sleep 0.01; sleep 0.01'
    expect 0 "$perftap" dump --json --type switch --time-order
    jq -r '"\(.tid) \(if .out then "OUT" else "IN" end)"' out >ours
    perf script --show-switch-events -F tid | awk '{ print $1, $3 }' | cmp - ours
    [[ -s ours ]]
}

test_the_counts_of_perf_stat_record_are_shown() {
    need perf
    perf stat record -o perf.data -e page-faults:u -- "$faults" 1000 2>counted
    expect 0 "$perftap" dump --json --type stat
    holds out "map(.val) | add == $(awk '$1 ~ /^[0-9]+$/ { print $1 }' counted)"
}

test_tracepoint_fields_match_perf_also_when_rewritten() {
    need_root
    need perf
    with_tracefs perf record -o perf.data -q -N -B --no-bpf-event -e sched:sched_process_exec \
        -e cpu-clock/call-graph=fp/ -e page-faults/period=1/ -d -- sh -c "$faults 1000; /bin/true"
    agrees_with_perf perf.data
    perf_reads_rewritten perf.data
    perf script -F trace:trace -F sw: 2>/dev/null | sed -n 's/^ *filename=/filename=/p' >perfs
    contains perfs filename=/bin/true
    local form
    for form in perf file pipe-zstd; do
        "$perftap" dump --json --time-order -e sched:sched_process_exec --type sample $form.data |
            jq -r '.fields | "filename=\(.filename) pid=\(.pid) old_pid=\(.old_pid)"' | cmp - perfs
    done
}

test_trace_shows_fields_live_and_perf_reads_those_that_we_record() {
    need_root
    need perf
    expect 0 with_tracefs "$perftap" trace --json -e sched:sched_process_exec -- sh -c /bin/true
    holds out 'any(.fields.filename == "/bin/true")'
    expect 0 with_tracefs "$build/examples/tracepoint_fields"
    contains out "is now second"
    expect 0 with_tracefs "$perftap" record -e sched:sched_process_exec -- sh -c /bin/true
    expect 0 perf script
    contains out filename=/bin/true
}

test_perf_reads_a_samplers_recording_and_its_machine() {
    need perf
    "$build/examples/write_file"
    agrees_with_perf perf.data 2
    expect 0 perf report --header-only -I
    contains out "hostname : $(uname -n)"
    contains out "nrcpus online : $(getconf _NPROCESSORS_ONLN)"
    contains out "software = 1"
    contains out "sibling threads"
    equal "$(<err)" ""
}

test_filters_keep_what_they_name() {
    "$build/examples/write_file"
    expect 0 "$perftap" dump --json
    mv out all
    local pid samples times
    pid=$(jq -s 'map(select(.type == "SAMPLE"))[0].pid' all)
    samples=$(grep -c '"SAMPLE"' all)
    expect 0 "$perftap" dump --json --type ' Comm , PERF_RECORD_MMAP2,9' -p "$pid" -t "$pid"
    holds out 'map(.type) | unique == ["COMM", "MMAP2", "SAMPLE"]'
    expect 0 "$perftap" dump -p $((pid + 1))
    equal "$(<out)" ""
    expect 0 "$perftap" dump -e PAGE-FAULTS
    equal "$(wc -l <out)" "$samples"
    times=$(sed -n 's/.* time=\([0-9]*\).*/\1ns/;2p;5p' out | paste -sd ,)
    expect 0 "$perftap" dump --type sample --time "$times"
    equal "$(wc -l <out)" 4
    expect 1 "$perftap" dump -e cycles
    contains err "no event 'cycles'; it has page-faults:u"
    expect 2 "$perftap" dump --type samples
}

test_a_cut_file_gives_a_warning_and_another_kind_an_error() {
    "$build/examples/write_file"
    head -c 20001 perf.data >cut.data
    expect 0 "$perftap" dump cut.data
    contains out SAMPLE
    contains err "cut.data, at offset "
    expect 1 "$perftap" dump "$perftap"
    contains err "is not a perf.data recording"
    expect 2 "$perftap" dump -o perf.data
    expect 1 "$perftap" dump -o /dev/full
}

test_closing_the_pipe_is_quiet() {
    "$build/examples/write_file"
    "$perftap" dump --json 2>err | head -1 >out
    equal "$(<err)" ""
}

test_the_corpus_keeps_its_records_when_rewritten() {
    local shared=$source_root/../shared
    [[ -d $shared/corpus ]] || skip "there is no corpus of recordings beside the project"
    local file totals='[.samples, .lost, [.events[] | .name, .period, .ids, .leader], .build_ids,
        (.record_types | map(select(.type | test("^HEADER_|^EVENT_UPDATE") | not)))]'
    for file in "$shared"/corpus/*.data; do
        "$rewrite" "$file" copy.data zstd 2>/dev/null
        "$perftap" info --json "$file" 2>/dev/null
        "$perftap" info --json copy.data
    done >pairs
    holds pairs "map($totals)"' | . as $all | length > 0 and all(range(0; length; 2); $all[.] == $all[. + 1])'
    "$perftap" dump --type auxtrace --json --aux-output trace "$shared/corpus/intel-pt-4.14.data" >out
    holds out "map(.data_size) | add == $(stat -c %s trace)"
}

run_tests
