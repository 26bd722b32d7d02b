# shellcheck shell=bash
# What the benchmark scripts share. RUNS is how often each command runs.

# usage: measure NAME COMMAND...
# Prints the fastest run and the most memory. The first that is measured is the base of the ratios.
measure() {
    local name=$1 seconds kibibytes
    shift
    hyperfine -N --warmup 1 --runs "${RUNS:-5}" --output pipe --export-json times.json "${*@Q}" >/dev/null 2>&1
    seconds=$(jq '.results[0].min' times.json)
    env time -f %M -o memory "$@" >/dev/null 2>&1
    kibibytes=$(<memory)
    : "${base:=$seconds}"
    printf '  %-28s %7.3f s %6d MiB %7.1fx\n' "$name" "$seconds" $((kibibytes / 1024)) "$(jq -n "$seconds / $base")"
}
