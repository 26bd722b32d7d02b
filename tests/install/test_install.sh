#!/bin/bash
# An installed copy serves C and C++ programs through pkg-config and CMake, wherever it is moved to.
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"

quietly cmake --install "$build" --prefix "$work/first"
prefix=$work/moved
mv first "$prefix"
cp -r "$here/outside" .
PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig)
export PKG_CONFIG_PATH
libraries=${PKG_CONFIG_PATH%/*}

echo "the command loads the installed libraries, by their sonames"
ldd "$prefix/bin/perftap" >loaded
grep -q "libperftap.so.1 => $prefix/" loaded
LD_DEBUG=libs "$prefix/bin/perftap" record -e page-faults:u -o perf.data -- true 2>loaded
grep -q "calling init: $prefix/.*libperftap-profile.so.1" loaded

echo "counting loads nothing that only profiles need"
LD_DEBUG=libs "$prefix/bin/perftap" stat -e page-faults:u -- true 2>loaded
grep -q "calling init: $prefix/.*libperftap.so.1" loaded
[[ $(grep -c 'libperftap-profile\|libdw' loaded) == 0 ]]
[[ $("$prefix/bin/perftap" --version) == *"$(pkg-config --modversion perftap)"* ]]
quietly "$prefix/bin/perftap" record -e page-faults:u -c 1 --call-graph none -o perf.data -- true
samples=$("$prefix/bin/perftap" dump --json perf.data | grep -c '"type":"SAMPLE"')

echo "pkg-config"
read -ra core <<<"$(pkg-config --cflags --libs perftap) -Wl,-rpath,$libraries"
read -ra profile <<<"$(pkg-config --cflags --libs perftap-profile) -Wl,-rpath,$libraries"
read -ra core_static <<<"$(pkg-config --static --cflags --libs perftap)"
read -ra profile_static <<<"$(pkg-config --static --cflags --libs perftap-profile)"
cc outside/count.c "${core[@]}" -o count
c++ outside/count.cpp "${core[@]}" -o count_cxx
quietly cc -static outside/count.c "${core_static[@]}" -o count_static
cc outside/summarize.c "${profile[@]}" -o summarize
quietly cc -static outside/summarize.c "${profile_static[@]}" -o as_documented
# The whole archive, so that a dependency of any part of it would be missed.
quietly cc -static outside/summarize.c \
    -Wl,--whole-archive "$libraries/libperftap-profile.a" -Wl,--no-whole-archive \
    "${profile_static[@]/#-lperftap*/$libraries/libperftap.a}" -o summarize_static

echo "find_package"
quietly cmake -S outside -B out -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DWITH_CXX=ON
quietly cmake --build out

for program in {.,out}/count{,_cxx,_static}; do
    counts_the_faults "$program"
done
for program in {.,out}/summarize{,_static} ./as_documented; do
    [[ $("$program" perf.data) == "$samples samples" ]]
done

echo "man pages and completion"
test -s "$prefix/share/bash-completion/completions/perftap"
if ! hash help2man lowdown; then
    echo "skipped: the man pages take help2man and lowdown"
    exit 0
fi
grep -q 'stat' "$prefix/share/man/man1/perftap.1"
grep -q 'call.\?-graph' "$prefix/share/man/man1/perftap-record.1"
for function in $(nm -D --defined-only "$libraries"/libperftap*.so | grep -o 'ptap_\w*'); do
    grep -q "$function" "$prefix/share/man/man3/$function.3"
done
