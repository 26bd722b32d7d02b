#!/bin/bash
# The instructions that a start and stop, and a read with no system call, add to a count. They are
# counted in the arm64 guest, whose PMU is exact, by the test that holds them to their limit.
set -euo pipefail

for program in aarch64-linux-gnu-gcc qemu-system-aarch64; do
    command -v $program >/dev/null || { echo "skipped: $program is not installed" && exit; }
done
"$(dirname "$0")/../scripts/test-guest" arm64 guest.overhead | grep 'by hand'
