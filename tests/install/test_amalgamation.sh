#!/bin/bash
# The core as two files compiles with no flags, works, and stays inside a shared library.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"

"$source/scripts/amalgamate" vendor/perftap
[[ $(echo vendor/perftap/*) == 'vendor/perftap/perftap.c vendor/perftap/perftap.h' ]]
cc -Wall -Wextra -Wno-missing-field-initializers -Werror -fPIC -c vendor/perftap/perftap.c

cc -Wall -Wextra -Werror -Ivendor "$here/outside/count.c" perftap.o -o count
counts_the_faults ./count
c++ -Wall -Wextra -Werror -Ivendor "$here/outside/count.cpp" perftap.o -o count
counts_the_faults ./count

# It has every function of libperftap.so.
names() { nm --defined-only "$@" | sed -n 's/^\w* T \([^@]*\).*/\1/p' | sort; }
[[ -z $(comm -23 <(names -D "$build/libperftap.so") <(names perftap.o)) ]]

# usage: exports_only_main ARGUMENT...    They put perftap into a shared library.
exports_only_main() {
    cc -shared -fPIC -Wl,-z,defs "$here/outside/count.c" "$@" -o plugin.so
    [[ $(nm -D --defined-only --format=just-symbols plugin.so) == main ]]
}
exports_only_main -Ivendor perftap.o
exports_only_main -I"$source/include" "$build/libperftap.a" -Wl,--exclude-libs,libperftap.a
