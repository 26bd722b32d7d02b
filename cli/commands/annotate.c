#include "commands/commands.h"
#include "run/analysis.h"

enum { MOST_MATCHES = 5 };

static const struct syntax syntax = {
    "annotate",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Shows a function's source and instructions, with their shares of its time. The\n"
    "default is the function of a program or library that takes the most itself.\n"
    "Self is what a line takes itself, and Total includes what it calls or inlines.\n"
    "A sample often lands just after the instruction that was slow.\n",
    "  perftap annotate\n"
    "  perftap annotate --function parse server.data\n"
    "  perftap annotate -n 3 --debug-dir ~/src/server\n",
};

struct annotate_settings {
    struct analysis analysis; /* First, since the rows are given its address. */
    bool all;
};

#define SETTING(member) offsetof(struct annotate_settings, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(analysis.output), "Write to this file"},
    {"function", 0, "NAME", parse_text, SETTING(analysis.style.function),
     "This function, or those with this in their names"},
    {"limit", 'n', "COUNT", parse_small_number, SETTING(analysis.style.functions),
     "How many functions to show, or 0 for all (default: 1, or 5 with --function)"},
    {"all", 0, NULL, parse_flag, SETTING(all), "Also show long runs of code without samples"},
    {"no-source", 0, NULL, parse_flag, SETTING(analysis.no_source), "Read no source file"},
    {"width", 0, "COLUMNS", parse_small_number, SETTING(analysis.style.width),
     "Shorten lines to fit (default: the terminal's width, or 120)"},
    {"stdio", 0, NULL, parse_nothing, 0, "Print text, as is the default"},
    {NULL},
};

int annotate_command(int argc, char **argv)
{
    struct annotate_settings settings = {
        .analysis = {.format = PTAP_PROFILE_ANNOTATION, .style.functions = UINT32_MAX}};
    struct analysis *analysis = &settings.analysis;
    const char *path = parse_analysis(&syntax, rows, analysis, argc, argv);
    if (analysis->style.functions == UINT32_MAX)
        analysis->style.functions = analysis->style.function ? MOST_MATCHES : 1;
    analysis->style.flags |= (settings.all ? PTAP_STYLE_ALL_CODE : 0U) |
                             (analysis->no_source ? PTAP_STYLE_NO_SOURCE : 0U);
    analysis->inlines = false; /* An inlined function has no code of its own. */
    fit_terminal(analysis);
    const int status = run_analysis(analysis, path);
    free_analysis(analysis);
    return status;
}
