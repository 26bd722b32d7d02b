#!/bin/bash
# usage: bench/python.sh BUILD
#
# From a recording of 2 million samples with callchains to NumPy arrays, with Python's start. The
# peer is the usual way there: perf script's text, parsed by NumPy.
set -euo pipefail
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

build=$(realpath "$1")
package=$(realpath "$(dirname "$0")/../bindings/python")
python=${PYTHON:-/usr/bin/python3}
folder=$(mktemp -d "$build/python-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"

PERFTAP_BUILD=$build "$python" -m pip install --quiet --no-index --no-deps --no-build-isolation \
    --root-user-action ignore --target site "$package"
export PYTHONPATH=site
perf record -q -N -o perf.data -e page-faults -c 1 -g -m 4M -- "$build/bench/workloads/faults" 2000000

columns='import numpy, perftap
arrays = [numpy.asarray(column) for column in perftap.Profile("perf.data").columns().values()]
print(len(arrays[0]), "samples to NumPy")'
text='import numpy, os
numpy.loadtxt(os.popen("perf script -i perf.data -G -F tid,time --ns"), comments=":")'
"$python" -c "$columns"
measure "Profile.columns()" "$python" -c "${columns//$'\n'/;}"
RUNS=1 measure "perf script, no stacks" "$python" -c "${text//$'\n'/;}"
