#include "commands/commands.h"
#include "run/analysis.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_FUNCTIONS = 20, DEFAULT_CALLERS = 2 };

static const struct syntax syntax = {
    "report",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Shows the functions with the most samples, each above its main callers.\n"
    "Self is the share of the samples taken in a function itself, and Total the\n"
    "share with the function anywhere on the stack.\n",
    "  perftap report\n"
    "  perftap report --sort total -n 50 --callers 0 server.data\n"
    "  perftap report --by line --inlines\n",
};

static const char *parse_sort(const char *text, void *value)
{
    const bool total = is_word(text, strlen(text), "total");
    *(uint32_t *)value = total ? PTAP_STYLE_BY_TOTAL : 0;
    return total || is_word(text, strlen(text), "self") ? NULL : "self or total";
}

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(output), "Write to this file"},
    {"sort", 0, "SHARE", parse_sort, SETTING(style.flags), "By self (the default) or total"},
    {"limit", 'n', "COUNT", parse_small_number, SETTING(style.functions),
     "How many functions to show, or 0 for all (default: 20)"},
    {"callers", 0, "COUNT", parse_small_number, SETTING(style.callers),
     "How many callers to show for each (default: 2)"},
    {"width", 0, "COLUMNS", parse_small_number, SETTING(style.width),
     "Shorten names to fit (default: the terminal's width, or 80)"},
    {"stdio", 0, NULL, parse_nothing, 0, "Print text, as is the default"},
    {NULL},
};

int report_command(int argc, char **argv)
{
    struct analysis analysis = {
        .format = PTAP_PROFILE_REPORT,
        .style = {.functions = DEFAULT_FUNCTIONS, .callers = DEFAULT_CALLERS},
    };
    const char *path = parse_analysis(&syntax, rows, &analysis, argc, argv);
    struct winsize window;
    if (analysis.style.width == 0 && is_standard_output(analysis.output) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        analysis.style.width = window.ws_col;
    const int status = run_analysis(&analysis, path);
    free_analysis(&analysis);
    return status;
}
