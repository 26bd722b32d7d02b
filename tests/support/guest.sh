# shellcheck shell=sh
# What stands in for ctest inside a guest, where there is only busybox. See scripts/test-guest.

passed=0 failed=0 skipped=0
export PERFTAP_IN_GUEST=1

# usage: run_test NAME PROGRAM [ARGUMENT...]
run_test() {
    name=$1
    shift
    echo "running $name"
    "$@" >/tmp/output 2>&1
    status=$?
    case $status in
    0) passed=$((passed + 1)) ;;
    77) skipped=$((skipped + 1)) ;;
    *) failed=$((failed + 1)) && echo "FAILED $name, with status $status:" ;;
    esac
    if [ "${verbose:-}" ] || { [ $status != 0 ] && [ $status != 77 ]; }; then
        cat /tmp/output
    else
        sed -n "s/^.*skipped: /skipped $name: /p" /tmp/output
    fi
}

summarize() {
    echo "$1: $passed passed, $failed failed, $skipped skipped"
    [ $failed = 0 ] && [ $passed != 0 ]
}
