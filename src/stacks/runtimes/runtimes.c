#include "stacks/runtimes/runtimes.h"

#include <fnmatch.h>

/*
 * Each is told to write a perf map. A jitdump would lag, since Node.js and Python write theirs 2
 * MiB at a time, and a killed process would leave none.
 */
static const struct runtime_kind kinds[RUNTIME_COUNT] = {
    [RUNTIME_OLD_PYTHON] = {"Python before 3.12",
                            {"python2.[0-9]", "python3.[0-9]", "python3.[0-9][!0-9]*",
                             "python3.1[01]*", "python2.[0-9].so*"}},
    [RUNTIME_PYTHON] = {"Python", {"python3.[1-9][0-9]*"}, "PYTHONPERFSUPPORT", "1"},
    /* --perf-basic-prof would name regular expressions too, but makes a far larger map, and has
     * even Node.js 20 leave a log in the working folder. */
    [RUNTIME_NODE] = {"Node.js",
                      {"node", "nodejs", "node.so*"},
                      "NODE_OPTIONS",
                      "--perf-basic-prof-only-functions --interpreted-frames-native-stack",
                      true},
    [RUNTIME_DOTNET] = {".NET",
                        {"coreclr.so"},
                        "DOTNET_PerfMapEnabled",
                        "3",
                        .precompiled = "*.dll",
                        .without_precompiled = "DOTNET_ReadyToRun=0"},
    /* Without the first option, a JVM that is too old for the last would not start. */
    [RUNTIME_JAVA] = {"Java",
                      {"jvm.so"},
                      "JAVA_TOOL_OPTIONS",
                      "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
                      "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
                      true},
    [RUNTIME_OPENJ9] = {"OpenJ9", {"j9vm*.so"}},
};

const struct runtime_kind *ptap_runtime_kind(enum runtime runtime)
{
    return &kinds[runtime];
}

enum runtime ptap_runtime_of_file(const char *path)
{
    const char *name = basename(path);
    name += strncmp(name, "lib", strlen("lib")) == 0 ? strlen("lib") : 0;
    for (enum runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIME_COUNT; runtime++)
        for (const char *const *pattern = kinds[runtime].files; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return runtime;
    return RUNTIME_NONE;
}

bool ptap_runtime_precompiled(enum runtime runtime, const char *path)
{
    return kinds[runtime].precompiled && fnmatch(kinds[runtime].precompiled, path, 0) == 0;
}
