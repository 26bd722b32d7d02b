# shellcheck shell=bash
# What the tests of report, flamegraph and export share.
# shellcheck source=lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Makes perf.data from the lines on standard input: see tests/profile/make_recording.c.
make_recording() {
    "$build/tests/profile/make_recording"
}

# A hundred samples of cpu-clock in two processes, and five of page-faults.
make_usual_recording() {
    make_recording <<'END'
0 0 200 200 tool
0 0 200 201 <b>"w;1"&
40 0 100 100 main;parse;scan
20 0 100 100 main;parse;parse;k:copy
10 0 100 100 main;emit;scan
15 0 100 100 ...;deep
10 0 200 200 start
5 0 200 201 </text><script>document.documentElement.id='hacked'</script>
5 1 100 100 main;touch
END
}
