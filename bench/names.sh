#!/bin/bash
# usage: bench/names.sh BUILD
#
# What a recording's names cost. Four recorders follow the same compilation by g++: with names and
# without, compressed and not. Sizes are compared at an equal number of samples.
set -euo pipefail

perftap=$(realpath "$1")/perftap
source_file=$(realpath "$(dirname "$0")/workloads/templates.cpp")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export TIMEFORMAT='%U %S' LC_ALL=C

mkfifo go
(read -r <go && exec g++ -std=c++17 -O2 -c "$source_file" -o /dev/null) &
target=$!

# usage: start NAME OPTION...
start() {
    { time "$perftap" record -p "$target" -o "$1.data" "${@:2}" 2>"$1.log"; } 2>"$1.time" &
    until [[ -e $1.data ]]; do
        sleep 0.05
        [[ -e $1.data || ! -s $1.time ]] || { cat "$1.log" && kill "$target" && exit 1; }
    done
}

# Prints the samples, the bytes and the recorder's CPU seconds in user and kernel mode.
figures() {
    echo "$("$perftap" info --json "$1.data" | jq .samples) $(stat -c %s "$1.data") $(<"$1.time")"
}

start plain
start plain-bare --no-names
start compressed -z
start compressed-bare -z --no-names
echo >go
wait

echo "What names add to a recording of g++ at 999 Hz"
for form in plain compressed; do
    echo "$(figures $form) $(figures $form-bare)" | awk -v form=$form '{
        printf "  %-10s %6d samples %6.0f KiB more, of %5.0f %6.2f s more CPU, of %.2f\n", form, $1,
            ($2 - $6 * $1 / $5) / 1024, $2 / 1024, $3 + $4 - $7 - $8, $3 + $4 }'
done
