#include "commands/commands.h"
#include "run/analysis.h"

enum { DEFAULT_FUNCTIONS = 20, DEFAULT_CALLERS = 2, NEIGHBOURS_OF_ONE_FUNCTION = 10 };

static const struct syntax syntax = {
    "report",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Shows the functions that take the most, each above its main callers (<-).\n"
    "Self is what a function takes itself, and Total includes all that it calls.\n",
    "  perftap report\n"
    "  perftap report --sort total -n 50 --callers 0 server.data\n"
    "  perftap report --function parse\n"
    "  perftap report --by line --inlines --time 10%,50%\n",
};

/* A count that no option has set. */
#define UNSET UINT32_MAX

struct report_settings {
    struct analysis analysis; /* First, since the rows are given its address. */
    uint32_t sort;            /* A flag of the style. */
    bool json;
};

/* The largest number is as good as one less, which is not UNSET. */
static const char *parse_rows(const char *text, void *value)
{
    const char *expected = parse_small_number(text, value);
    *(uint32_t *)value -= *(uint32_t *)value == UNSET;
    return expected;
}

#define SETTING(member) offsetof(struct report_settings, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(analysis.output), "Write to this file"},
    {"sort", 0, "SHARE", parse_sort, SETTING(sort), "By self (the default) or total"},
    {"limit", 'n', "COUNT", parse_rows, SETTING(analysis.style.functions),
     "How many functions to show, or 0 for all (default: 20)"},
    {"callers", 0, "COUNT", parse_rows, SETTING(analysis.style.callers),
     "How many callers to show for each (default: 2)"},
    {"callees", 0, "COUNT", parse_rows, SETTING(analysis.style.callees),
     "How many of the functions that it calls to show for each (default: 0)"},
    {"function", 0, "NAME", parse_text, SETTING(analysis.style.function),
     "Only this function, or those with this in their names, with callers and callees"},
    {"json", 0, NULL, parse_flag, SETTING(json),
     "A line of JSON for each function; it counts samples unless --weight says otherwise"},
    {"width", 0, "COLUMNS", parse_small_number, SETTING(analysis.style.width),
     "Shorten names to fit (default: the terminal's width, or 80)"},
    {"stdio", 0, NULL, parse_nothing, 0, "Print text, as is the default"},
    {NULL},
};

static uint32_t or_else(uint32_t value, uint32_t usual)
{
    return value == UNSET ? usual : value;
}

static void choose_defaults(struct report_settings *settings)
{
    struct ptap_profile_style *style = &settings->analysis.style;
    const uint32_t neighbours = style->function ? NEIGHBOURS_OF_ONE_FUNCTION : 0;
    settings->analysis.format = settings->json ? PTAP_PROFILE_FUNCTIONS : PTAP_PROFILE_REPORT;
    style->flags |= or_else(settings->sort, style->function ? PTAP_STYLE_BY_TOTAL : 0);
    style->functions = or_else(style->functions, settings->json ? 0 : DEFAULT_FUNCTIONS);
    style->callers =
        or_else(style->callers, settings->json || style->function ? neighbours : DEFAULT_CALLERS);
    style->callees = or_else(style->callees, neighbours);
}

int report_command(int argc, char **argv)
{
    struct report_settings settings = {
        .analysis = {.takes_rows_of_threads = true,
                     .style = {.functions = UNSET, .callers = UNSET, .callees = UNSET}},
        .sort = UNSET,
    };
    const char *path = parse_analysis(&syntax, rows, &settings.analysis, argc, argv);
    choose_defaults(&settings);
    fit_terminal(&settings.analysis);
    const int status = run_analysis(&settings.analysis, path);
    free_analysis(&settings.analysis);
    return status;
}
