#!/bin/bash
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

export PERF_BUILDID_DIR=buildids
exec </dev/null # perf would take a pipe there for its input.

# The value of a line of perf's own account of the header.
header() {
    sed -n "s/^# $1 : \(.*[^ ]\) *\$/\1/p" header
}

field() {
    jq -r "$1" out
}

test_metadata_and_totals_are_perfs() {
    need perf
    perf record -o perf.data -q -N --no-bpf-event -k monotonic -c 1 -e '{page-faults,minor-faults}:u' -- "$faults" 1000
    perf report --header-only -I >header
    expect 0 "$perftap" info --json
    equal "$(field .hostname)" "$(header hostname)"
    equal "$(field .os_release)" "$(header 'os release')"
    equal "$(field .perf_version)" "$(header 'perf version')"
    equal "$(field .arch)" "$(header arch)"
    equal "$(field .cpus_available)" "$(header 'nrcpus avail')"
    equal "$(field '.total_memory / 1024') kB" "$(header 'total memory')"
    equal "$(field '.command_line | join(" ")')" "$(header cmdline)"
    contains header "$(field '.cpus[-1] | "CPU \(.cpu): Core ID \(.core), "')"
    equal "$(field '.pmus | map("\(.name) = \(.type)") | join(", ")')" \
        "$(sed -n 's/^# pmu mappings: //p' header)"
    equal "$(field '.build_ids[] | "\(.build_id) \(.filename)"' | sort)" "$(perf buildid-list | sort)"
    equal "$(field '.events[].name')" "$(perf evlist)"
    holds out '.[0] | .clockid == 1 and .events[1].leader == 0 and (.partial | not)'
    field '.record_types[] | "\(.type) \(.count)"' >ours
    perf report --stats | awk '/ stats:/ { part++ } part == 1 && $2 == "events:" && $1 != "TOTAL" {
        print $1, $3 }' | cmp - ours

    expect 0 "$perftap" info -v
    contains out "in the group of page-faults"
    contains out "$faults"
    contains out "$(date -u +%Y)"
}

test_loss_is_perfs() {
    need perf
    # The workload stops its recorder for a while, so that the ring overflows. The kernel tells of
    # that with the next sample in the same ring, so the workload stays on one CPU.
    local cpu
    cpu=$(grep -oP '^Cpus_allowed_list:\s*\K\d+' /proc/self/status)
    # shellcheck disable=SC2016 # The inner shell expands it.
    perf record -o perf.data -q -N -B --no-bpf-event -m 1 -c 1 -e page-faults:u -- taskset -c "$cpu" \
        sh -c 'kill -STOP $PPID; "$0" 5000; kill -CONT $PPID; sleep 0.2; "$0" 1000' "$faults" 2>/dev/null
    expect 0 "$perftap" info --json
    equal "$(field .lost)" "$(perf script --show-lost-events 2>/dev/null |
        awk '/PERF_RECORD_LOST lost/ { sum += $NF } END { print sum }')"
    expect 0 "$perftap" info
    contains out "records, from full rings"
}

test_a_cut_file_is_marked_partial() {
    "$build/examples/write_file"
    truncate -s 20001 perf.data
    expect 0 as_user "$perftap" info --json - <perf.data
    holds out '.[0] | .partial and .samples > 0 and .warnings[0].offset > 19900'
    expect 0 "$perftap" info
    contains out PARTIAL
    contains err "cut short"
}

test_text_from_a_recording_cannot_reach_the_terminal() {
    "$build/examples/write_file" perf.data $'\e[2J\xff'
    expect 0 "$perftap" info
    contains out '\x1b[2J\xff'
    expect 0 "$perftap" info --json
    holds out '.[0].command_line[2] == "\u001b[2J\\xff"'
}

test_what_is_no_recording_is_named() {
    expect 1 "$perftap" info
    contains err "cannot open perf.data"
    expect 1 "$perftap" info .
    contains err "is a folder"
    expect 1 "$perftap" info - </dev/null
    contains err "standard input is empty"
}

test_the_counts_that_perf_stat_stores_are_not_called_compressed() {
    need perf
    perf stat record -e page-faults:u -o counts.data -- true 2>/dev/null
    expect 0 "$perftap" info --json counts.data
    holds out '.[0] | .compressed == false and .partial == false and .samples == 0'
    expect 0 "$perftap" report counts.data
    contains err "has counts and no samples"
}

run_tests
