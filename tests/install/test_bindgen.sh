#!/bin/bash
# bindgen gives Rust every constant of the headers, and a Rust program reads a record's body.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"

for program in bindgen rustc; do
    command -v $program >/dev/null || { echo "skipped: $program is not installed" && exit 77; }
done
quietly bindgen --size_t-is-usize --no-layout-tests --no-doc-comments \
    --allowlist-function 'ptap_.*' --allowlist-var 'PTAP_.*' --allowlist-type '(ptap|perf)_.*' \
    -o perftap.rs "$source/include/perftap/profile.h" -- -I"$source/include"

while read -r name; do
    grep -q "pub const $name *:" perftap.rs || { echo "bindgen dropped $name" && false; }
done < <(grep -ohP '^#define \KPTAP_\w+(?= )' "$source"/include/perftap/*.h | grep -v _DECLS)

cp "$here/outside/sample.rs" .
rustc sample.rs -L "$build" -l perftap -C link-arg=-Wl,-rpath,"$build"
counts_the_faults ./sample
