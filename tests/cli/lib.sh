# shellcheck shell=bash
# What every test of the command sources. A script defines functions named test_*, and ends with
# run_tests. Each runs in a subshell and an empty folder of its own, and fails at its first error.
#
# Usage: test_NAME.sh BUILD_FOLDER [TEST...]

set -uo pipefail

build=$(realpath "$1")
shift
chosen=("$@")
export LC_ALL=C.UTF-8
export perftap=$build/perftap
export faults=$build/bench/workloads/faults
source_root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export source_root

fail() {
    echo "$*" >&2
    exit 1
}

# Only for a lack of the machine that the test finds without perftap.
skip() {
    echo "skipped: $*"
    touch "$folder/.skipped"
    exit 77
}

need() {
    local program
    for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

need_root() {
    ((EUID == 0)) || skip "it takes root"
}

# expect STATUS COMMAND...: runs it, with its output in the files out and err.
expect() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    ((status == wanted)) || fail "status $status, not $wanted, from: $*"$'\n'"$(head -c 2000 err)"
}

# contains FILE TEXT
contains() {
    grep -qaF -- "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(head -c 2000 "$1")"
}

lacks() {
    ! grep -qaF -- "$2" "$1" || fail "$1 has '$2':"$'\n'"$(head -c 2000 "$1")"
}

equal() {
    [[ $1 == "$2" ]] || fail "'$1' is not '$2'"
}

# holds FILE FILTER: the jq filter is true of the list of the file's lines.
holds() {
    jq -es "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(tail -c 2000 "$1")"
}

# Waits, for up to a minute, until a command succeeds.
eventually() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" 2>/dev/null && return
        sleep 0.05
    done
    fail "never succeeded: $*"
}

# Runs a command as an ordinary user. It keeps no right but to read files, which lets it reach a
# build folder in root's home.
as_user() {
    if ((EUID == 0)); then
        setpriv --reuid "${user:-65534}" --regid 65534 --clear-groups --inh-caps +dac_read_search \
            --ambient-caps +dac_read_search "$@"
    else
        "$@"
    fi
}

# Newer kernels refuse an ordinary user's callchains in the way that perf 6.1 asks for them.
need_callchains_from_perf() {
    need perf
    perf record -q -N -g -e page-faults:u -o trial.data -- true >/dev/null 2>&1 ||
        skip "perf cannot record callchains as this user"
}

need_paranoid_2() {
    [[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "perf_event_paranoid is not 2"
}

need_tracefs() {
    with_tracefs test -r /sys/kernel/tracing/events 2>/dev/null ||
        skip "this user can neither read tracefs nor mount it"
}

with_tracefs() {
    "$source_root/tests/support/with-tracefs" "$@"
}

run_tests() {
    local name folder status passed=0 failed=0 skipped=0
    ((${#chosen[@]} > 0)) || mapfile -t chosen < <(compgen -A function test_)
    for name in "${chosen[@]}"; do
        folder=$(mktemp -d)
        chmod 777 "$folder"
        echo "[ RUN      ] ${name#test_}"
        (
            set -e
            cd "$folder"
            "$name"
        )
        status=$?
        if ((status == 0)); then
            passed=$((passed + 1))
        elif [[ $status == 77 && -e $folder/.skipped ]]; then
            skipped=$((skipped + 1))
        else
            failed=$((failed + 1))
            echo "FAILED: $name"
        fi
        rm -rf "$folder"
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0)) || return 1
    ((passed > 0)) || return 77
}
