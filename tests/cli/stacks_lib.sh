# shellcheck shell=bash
# What the tests of real programs' stacks and names share.
# shellcheck source=lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

export programs=$source_root/tests/stacks/programs

# usage: make_library NAME
make_library() {
    gcc -O2 -shared -fPIC -x c -o "$1.so" - <<END
#include <time.h>
static __attribute__((noinline)) void spin_in_$1(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
        for (volatile int i = 0; i < 100000; i++);
}
void enter(void) { spin_in_$1(); __asm__ volatile(""); }
END
}

# usage: has_stack REGULAR_EXPRESSION, of the folded stacks in out.
has_stack() {
    grep -qE -- "$1" out || fail "no stack matches $1:"$'\n'"$(cut -c 1-400 out | head -20)"
}
