# shellcheck shell=bash disable=SC2034
# Sourced by each test here, which is given the build folder and runs in an empty one of its own.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

build=$(realpath "$1")
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
source=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset LD_LIBRARY_PATH MAKEFLAGS

# usage: quietly COMMAND...    Shows its output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log" && return 1; }
}

# usage: counts_the_faults PROGRAM    It is one of those in outside/, whose work is 1000 faults.
counts_the_faults() {
    local faults
    faults=$("$1" | sed -n 's/ page faults$//p')
    ((faults >= 1000 && faults < 1020))
}
