#!/bin/sh
# What a user of the static command does on a board. See check-board, which reads the output.
# shellcheck disable=SC3040,SC2094 # busybox has pipefail, and send writes no file
set -eo pipefail
exec 2>messages
trap 'cat messages' EXIT
SAMPLES=400

# usage: send NAME
send() {
    echo "begin $1"
    gzip | base64
    echo end
}

# With a stack at the very top of a 32-bit address space, samples often end in the middle of a word.
echo 0 >/proc/sys/kernel/randomize_va_space

for program in static dynamic c++; do
    /perftap record -e cpu-clock:u --max-samples $SAMPLES --offline -z -o - -- "/$program" |
        tee "$program.raw" | send "$program.data"
    /perftap export "$program.raw" | send "$program.folded"
done

echo 2 >/proc/sys/kernel/randomize_va_space
/peak /perftap record --max-samples $SAMPLES -o usual.data -- /dynamic | send memory
send usual.data <usual.data
/perftap export usual.data | send usual.folded
/perftap report static.raw | send report
/perftap info usual.data | send info
/perftap flamegraph -o graph.svg static.raw
send graph.svg <graph.svg
/perftap stat -e page-faults -- true 2>&1 | send stat
/perftap trace -e sched:sched_process_exec -- true | send trace
/perftap doctor | send doctor
{ /perftap stat -e core::UOPS_RETIRED -- true 2>&1 || true; } | send vendor
