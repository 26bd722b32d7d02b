#!/bin/bash
# The C in README.md compiles and runs. In docs/, each whole program compiles.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"
shopt -s nullglob

# Each block of C goes to PAGE-LINE.c.
awk '/^```/ { block = "" }
     block { print >block }
     /^```c$/ { block = FILENAME "-" FNR ".c"; sub(/.*\//, "", block) }' \
    "$source/README.md" "$source"/docs/*.md

# Statements become the body of a main(), with work() to measure.
as_program() {
    printf '#include <%s>\n' "$here/outside/work.h" inttypes.h stdio.h perftap/perftap.h
    sed -n '/^#include/p' "$1"
    echo 'int main(void) {'
    sed '/^#include/d' "$1"
    echo '}'
}

compile() {
    echo "$1"
    cc -Wall -Werror -I"$source/include" "$1" -o program -L"$build" -lperftap-profile -lperftap \
        -lm -Wl,-rpath,"$build"
}

in_readme=(README.md-*.c)
((${#in_readme[@]} > 0))
for block in *.md-*.c; do
    if grep -q '^int main(' "$block"; then
        compile "$block"
    elif [[ $block == README* ]]; then
        as_program "$block" >"whole-$block"
        compile "whole-$block"
    fi
    [[ $block != README* ]] || quietly ./program
done
