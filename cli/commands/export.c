#include "commands/commands.h"
#include "print/message.h"
#include "run/analysis.h"

#include <string.h>
#include <unistd.h>

static const struct syntax syntax = {
    "export",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Converts a recording for other tools. The formats:\n"
    "\n"
    "  folded        A line a stack, for speedscope, inferno and scripts\n"
    "  pprof         For pprof, Pyroscope and Parca\n"
    "  firefox       Threads, times, waits and categories, for Firefox Profiler\n"
    "  trace-events  Each thread's stack over time, for Perfetto\n"
    "  csv           A row a sample, of every event unless -e chooses one\n"
    "  script        The same as the text of 'perf script'\n",
    "  perftap export --format folded > stacks.txt\n"
    "  perftap export --format pprof -o cpu.pb.gz\n"
    "  perftap export --format csv -e page-faults --pid 1234 server.data\n",
};

static const char *parse_format(const char *text, void *value)
{
    struct analysis *analysis = value;
    const char *name;
    for (enum ptap_profile_format format = 0; (name = ptap_profile_format_name(format)); format++) {
        if (is_word(text, strlen(text), name)) {
            analysis->format = format;
            analysis->has_format = true;
            return NULL;
        }
    }
    return "folded, pprof, firefox, trace-events, csv or script";
}

static enum ptap_profile_format format_by_name(const char *output)
{
    static const struct {
        const char *ending;
        enum ptap_profile_format format;
    } endings[] = {
        {".pb.gz", PTAP_PROFILE_PPROF},
        {".pprof", PTAP_PROFILE_PPROF},
        {".json", PTAP_PROFILE_TRACE_EVENTS},
        {".csv", PTAP_PROFILE_CSV},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(output, endings[i].ending))
            return endings[i].format;
    return PTAP_PROFILE_FOLDED;
}

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"format", 'f', "FORMAT", parse_format, 0,
     "One of the above. The default is folded, or what -o ends in: .pb.gz or .pprof, .json, .csv"},
    {"output", 'o', "FILE", parse_text, SETTING(output), "Write to this file"},
    {NULL},
};

int export_command(int argc, char **argv)
{
    struct analysis analysis = {0};
    const char *path = parse_analysis(&syntax, rows, &analysis, argc, argv);
    if (!analysis.has_format)
        analysis.format = format_by_name(analysis.output);
    if (ptap_profile_format_traits(analysis.format) & PTAP_TRAIT_BINARY &&
        is_standard_output(analysis.output) && isatty(STDOUT_FILENO))
        die_usage("%s is not text, so it cannot go to a terminal; add -o FILE",
                  ptap_profile_format_name(analysis.format));
    const int status = run_analysis(&analysis, path);
    free_analysis(&analysis);
    return status;
}
