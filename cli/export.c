#include "analysis.h"
#include "commands.h"
#include "message.h"

#include <string.h>
#include <unistd.h>

static const struct syntax syntax = {
    "export",
    OPERANDS_ONE,
    "[OPTIONS] [RECORDING]",
    "Converts a recording for other tools. The formats:\n"
    "\n"
    "  folded        A line a stack, for speedscope, inferno and scripts\n"
    "  pprof         For pprof, Pyroscope and Parca\n"
    "  trace-events  Each thread's stack over time, for Perfetto\n"
    "  csv           A row a sample, of every event unless -e chooses one\n"
    "  script        The same as the text of 'perf script', for Firefox Profiler\n",
    "  perftap export --format folded > stacks.txt\n"
    "  perftap export --format pprof -o cpu.pb.gz\n"
    "  perftap export --format csv -e page-faults --pid 1234 server.data\n",
};

static const char *parse_format(const char *text, void *value)
{
    const char *name;
    for (enum ptap_profile_format format = 0; (name = ptap_profile_format_name(format)); format++) {
        if (is_word(text, strlen(text), name)) {
            *(enum ptap_profile_format *)value = format;
            return NULL;
        }
    }
    return "folded, pprof, trace-events, csv or script";
}

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"format", 'f', "FORMAT", parse_format, SETTING(format), "One of the above (default: folded)"},
    {"output", 'o', "FILE", parse_text, SETTING(output), "Write to this file"},
    {NULL},
};

int export_command(int argc, char **argv)
{
    struct analysis analysis = {.format = PTAP_PROFILE_FOLDED};
    const char *path = parse_analysis(&syntax, rows, &analysis, argc, argv);
    if (analysis.format == PTAP_PROFILE_PPROF && is_standard_output(analysis.output) &&
        isatty(STDOUT_FILENO))
        die_usage("pprof is not text, so it cannot go to a terminal; add -o FILE");
    const int status = run_analysis(&analysis, path, NULL);
    free_analysis(&analysis);
    return status;
}
