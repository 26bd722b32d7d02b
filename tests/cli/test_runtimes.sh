#!/bin/bash
# The functions of real programs in each language of the manual's table.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

conda=${XDG_CACHE_HOME:-$HOME/.cache}/perftap/conda
unset JAVA_TOOL_OPTIONS NODE_OPTIONS PYTHONPERFSUPPORT PYTHON_PERF_JIT_SUPPORT DOTNET_PerfMapEnabled

# usage: from_conda NAME FOLDER    Puts a folder of a package of scripts/packages.txt first on PATH.
from_conda() {
    [[ -d $conda/$1/$2 ]] || skip "conda-forge's $1 is not installed"
    PATH=$conda/$1/$2:$PATH
}

# A runtime leaves its file in /tmp. Later commands must find the names in the recording.
remove_maps() {
    local pid
    for pid in $("$perftap" dump --json | jq -r 'select(.type == "COMM") | .pid' | sort -u); do
        rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump" "/tmp/perfinfo-$pid.map"
    done
}

# usage: record OPTION... -- COMMAND...    Leaves the folded stacks in out, and the notes in said.
record() {
    expect 0 "$perftap" record "$@"
    mv err said
    mv out printed
    remove_maps
    expect 0 "$perftap" export --no-kernel
}

# usage: most_have LEAF STACK    Of the samples that match LEAF, nine in ten match STACK too.
most_have() {
    LEAF=$1 STACK=$2 awk '$0 ~ ENVIRON["LEAF"] { all += $NF; if ($0 ~ ENVIRON["STACK"]) good += $NF }
        END { exit !(all >= 10 && good >= 0.9 * all) }' out ||
        fail "too few stacks of $1 match $2:"$'\n'"$(awk '{ print $NF, $0 }' out | sort -rn | head -5)"
}

assert_advised() {
    contains said "$1 did not describe its code"
    contains said --runtimes
    contains err "$1 did not describe its code"
    contains err --runtimes
}

write_python() {
    cat >app.py <<'END'
import os, time
def leaf(): return sum([i * i for i in range(1000)])
def middle():
    start = time.process_time()
    while time.process_time() - start < 0.2: leaf()
def outer(): middle()
END
    echo "${1:-outer()}" >>app.py
}

test_python_names_its_functions_when_it_is_asked() {
    from_conda python bin
    write_python
    record -- python3 app.py
    assert_advised Python
    record --runtimes -- python3 app.py
    most_have py::leaf '^python3;_start;.*py::<module>.*py::outer.*py::middle.*py::leaf'
    lacks said describe
    lacks err describe
}

test_a_forked_python_has_the_names_of_the_functions_that_it_was_in() {
    from_conda python bin
    write_python $'def split():\n    os.wait() if os.fork() else outer()\nsplit()'
    record --runtimes -- python3 app.py
    most_have py::leaf 'py::<module>.*py::split.*py::outer.*py::middle.*py::leaf'
}

test_pythons_jitdump_gives_whole_stacks_while_recording_and_afterwards() {
    from_conda python bin
    write_python
    record -- python3 -X perf_jit app.py
    most_have py::leaf '^python3;_start;.*py::outer.*py::middle.*py::leaf'
    record --offline -- python3 -X perf_jit app.py
    most_have py::leaf '^python3;_start;.*py::outer.*py::middle.*py::leaf'
}

test_an_older_python_gets_a_note_on_what_it_cannot_give() {
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info >= (3, 12))' ||
        skip "the system has no Python before 3.12"
    write_python
    record --runtimes -- /usr/bin/python3 app.py
    contains said "Python before 3.12 cannot describe its code"
    lacks said --runtimes
}

write_javascript() {
    cat >app.js <<'END'
function leaf(n) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum += Math.sqrt(i);
    return sum;
}
function outer() {
    const start = process.cpuUsage();
    while (process.cpuUsage(start).user < 300000) leaf(100000);
}
outer();
console.log(process.title);
END
}

test_node_names_its_functions_and_keeps_the_users_options() {
    need node
    write_javascript
    record -- node app.js
    assert_advised Node.js
    NODE_OPTIONS=--title=mine record --runtimes -- node --no-turbo-inlining app.js
    equal "$(<printed)" mine
    most_have 'leaf ' '^mine;_start;.*outer [^;]*app.js:6.*;[^;]*leaf [^;]*app.js:1'
    equal "$(echo ./*.log)" './*.log'
}

test_nodes_regular_expressions_get_a_note_whose_remedy_works() {
    need node
    echo 'const start = process.cpuUsage(), text = "a".repeat(500);
        while (process.cpuUsage(start).user < 200000) /a+b/.test(text);' >app.js
    record --runtimes -- node app.js
    contains err "regular expressions unless it runs with just --perf-basic-prof"
    record -- node --perf-basic-prof app.js
    contains out "a+b"
    lacks err "regular expressions"
}

test_nodes_jitdump_gives_lines() {
    from_conda nodejs bin
    write_javascript
    record -- node --perf-prof --no-turbo-inlining app.js
    expect 0 "$perftap" export --no-kernel --by line
    # Node.js damages some of its tables, by chance. Their functions must then have no line at all.
    local line='\(app.js:3\)'
    if grep -q "damaged line tables" err; then line="(\(app.js:3\)|app.js:1:14)"; fi
    most_have "[*]'?leaf " "leaf [^;]*$line [0-9]+\$"
}

write_java() {
    need java javac
    cat >App.java <<'END'
public class App {
    static double sink;
    static void leaf() { for (int i = 0; i < 2000; i++) sink += Math.sqrt(i); }
    static void middle() { for (int i = 0; i < 50; i++) leaf(); }
    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 400; i++) middle();
        new java.io.File("ready").createNewFile();
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--) middle();
    }
}
END
    javac -J-XX:TieredStopAtLevel=1 App.java
    java=(java -XX:-Inline -XX:-TieredCompilation -XX:CompileThreshold=100 -Xbatch
        -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,App::*')
}

# usage: start_java OPTION...    Sets pid.
start_java() {
    rm -f ready
    "${java[@]}" "$@" App 300000 >jvm.out 2>&1 &
    pid=$!
    trap 'kill "$pid" 2>/dev/null; wait' EXIT
    eventually test -e ready
}

test_java_names_its_methods_whether_it_ends_or_is_stopped() {
    write_java
    record -- "${java[@]}" App 500
    assert_advised Java
    record --runtimes -- "${java[@]}" App 500
    most_have 'App.leaf' 'JavaMain;.*App.middle\(\);void App.leaf\(\)'
    record --runtimes --max-samples 500 -- "${java[@]}" App 300000
    most_have 'App.leaf' 'JavaMain;.*App.middle\(\);void App.leaf\(\)'
}

test_a_running_jvm_is_asked_for_its_names_and_prints_nothing() {
    write_java
    start_java -XX:+PreserveFramePointer
    record --runtimes --max-samples 100 -p "$pid"
    most_have '^java;' 'App.middle\(\)'
    expect 0 "$perftap" flamegraph --runtimes --max-samples 100 -p "$pid" -o graph.svg
    rm "/tmp/perf-$pid.map"
    contains graph.svg App.leaf
    lacks err describe
    equal "$(<jvm.out)" ''
    [[ ! -e /tmp/.attach_pid$pid ]] || fail "the request was left behind"
}

test_a_jvm_that_takes_no_requests_is_not_signalled() {
    write_java
    start_java -XX:+DisableAttachMechanism
    record --runtimes --max-samples 100 -p "$pid"
    contains said "gave no names for its methods: it runs with -XX:+DisableAttachMechanism"
    equal "$(<jvm.out)" ''
}

test_a_running_jvm_without_frame_pointers_has_its_leaves_and_a_note() {
    write_java
    start_java
    record --runtimes --max-samples 100 -p "$pid"
    most_have '^java;' 'App.(leaf|middle)'
    contains said -XX:+PreserveFramePointer
}

# The compiler is run by itself, which needs no project and no packages.
test_dotnet_names_its_methods_when_it_is_asked() {
    from_conda dotnet-sdk lib/dotnet
    export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics_IPC=0
    cat >app.cs <<'END'
using System.Runtime.CompilerServices;
class App {
    static double sink;
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Leaf() { for (int i = 0; i < 100000; i++) sink += System.Math.Sqrt(i); }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Middle() { for (int i = 0; i < 600; i++) Leaf(); sink++; }
    static void Main() { Middle(); sink++; }
}
END
    local root=$conda/dotnet-sdk/lib/dotnet library
    library=$(echo "$root"/shared/Microsoft.NETCore.App/*)
    record --runtimes -- dotnet "$root"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:app.dll \
        app.cs -r:"$library/System.Private.CoreLib.dll"
    most_have '[.]dll[+]0x' ';(coreclr_execute_assembly|start_thread);'
    contains err DOTNET_ReadyToRun=0
    lacks err "cannot read"
    jq -n --arg version "${library##*/}" \
        '{runtimeOptions: {framework: {name: "Microsoft.NETCore.App", $version}}}' \
        >app.runtimeconfig.json
    record -- dotnet app.dll
    assert_advised .NET
    record --runtimes -- dotnet app.dll
    most_have 'App::Leaf' 'coreclr_execute_assembly;.*App::Main.*App::Middle[^;]*;[^;]*App::Leaf'
}

test_stripped_go_has_names_lines_and_whole_stacks() {
    need go
    cat >app.go <<'END'
package main
var sink int
//go:noinline
func leaf(n int) { for i := 0; i < n; i++ { sink += i } }
func middle(n int) { leaf(n); sink++ }
func main() { middle(200000000) }
END
    GOCACHE=$build/tests/stacks/programs/go-cache GOPROXY=off go build -ldflags='-s -w' -o app app.go
    record -- ./app
    expect 0 "$perftap" export --no-kernel --by line --inlines
    most_have main.leaf '^app;runtime.goexit.*;main.middle \(app.go:5\);main.leaf \(app.go:4\)'
}

test_rust_has_inlined_functions_from_a_package() {
    need rustc
    cat >app.rs <<'END'
#[inline(always)]
fn step(sum: &mut u64, i: u64) { unsafe { std::ptr::write_volatile(sum, *sum * 3 / 7 + i) } }
#[inline(never)]
fn leaf() { let mut sum = 0; for i in 0..50_000_000 { step(&mut sum, i) } }
fn main() { leaf(); println!() }
END
    rustc -O -g -C split-debuginfo=packed app.rs
    [[ -s app.dwp ]] || fail "rustc made no package"
    record -- ./app
    expect 0 "$perftap" export --no-kernel --inlines
    most_have 'app::leaf;app::step' '^app;_start;.*;app::main;app::leaf;app::step'
}

run_tests
