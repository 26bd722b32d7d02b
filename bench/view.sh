#!/bin/bash
# usage: bench/view.sh BUILD
#
# The size of g++'s page, and how quickly Chromium opens and filters a page of a million samples.
set -euo pipefail

exec node "$(dirname "$0")/view.js" "$1"
