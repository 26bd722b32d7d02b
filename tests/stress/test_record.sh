#!/bin/bash
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

test_five_thousand_short_processes_are_all_in_the_recording() {
    expect 0 "$perftap" record -- bash -c 'for i in {1..5000}; do /bin/true; done'
    cat err
    "$perftap" dump --json | jq -r 'select(.type == "COMM" and .comm == "true") | .pid' >started
    equal "$(wc -l <started)" 5000
    expect 0 "$perftap" export --format folded
    grep -q '^true;' out
}

peak_kibibytes() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

# The workload keeps starting processes, so that anything kept for a dead one would show.
test_memory_stays_flat_through_a_long_recording() {
    local seconds=${STRESS_SECONDS:-600} recorder early late
    # shellcheck disable=SC2016 # The inner shell expands it.
    "$perftap" record -z -- bash -c 'until [[ -e stop ]]; do "$faults" 2000; done' &
    recorder=$!
    trap 'touch stop && wait' EXIT
    sleep $((seconds / 4))
    early=$(peak_kibibytes $recorder)
    sleep $((seconds - seconds / 4))
    late=$(peak_kibibytes $recorder)
    touch stop
    wait $recorder

    echo "peak memory: $early KiB after $((seconds / 4)) s, $late KiB after $seconds s"
    ((late <= early + 2048)) || fail "the recorder's memory grew"
    expect 0 "$perftap" export --format folded
    contains out ';main;left;'
}

run_tests
