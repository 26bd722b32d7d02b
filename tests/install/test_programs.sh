#!/bin/bash
# The first release's two programs build against the checkout with nothing but -Iinclude, and work.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"

for program in count sample; do
    cc -Wall -Wextra -Werror -I"$source/include" "$here/outside/$program.c" -o "$program" \
        -L"$build" -lperftap -Wl,-rpath,"$build"
done
counts_the_faults ./count

# Each line is a thread and an address: one thread, and a line for each page that it touched.
./sample >samples
(($(cut -d ' ' -f 1 samples | sort -u | wc -l) == 1))
(($(grep '000$' samples | sort -u | wc -l) >= 1000 && $(wc -l <samples) < 1020))

# The core needs libc alone.
[[ $(objdump -p "$build/libperftap.so" | awk '$1 == "NEEDED" && $2 !~ /^ld/ { print $2 }') == libc.so.6 ]]
