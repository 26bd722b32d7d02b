#!/bin/bash
# FetchContent builds the core from a git URL, with nothing but a C compiler.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"

mkdir perftap
cp -r "$source"/{CMakeLists.txt,cmake,include,src} perftap
git -C perftap init -q -b main
git -C perftap add .
git -C perftap -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm All
cp -r "$here/outside" .

CXX=false quietly cmake -S outside -B out -G Ninja -DURL="file://$work/perftap" \
    -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
quietly cmake --build out
counts_the_faults out/count
counts_the_faults out/count_static

quietly cmake out -DWITH_CXX=ON
quietly cmake --build out
counts_the_faults out/count_cxx
