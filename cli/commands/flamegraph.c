#include "commands/commands.h"
#include "print/message.h"
#include "run/browser.h"
#include "run/subject.h"

#include <unistd.h>

static const struct syntax syntax = {
    "flamegraph",
    OPERANDS_ONE_OR_COMMAND,
    "[OPTIONS] [RECORDING... | -- COMMAND]",
    "Draws a flame graph as one SVG file. In a browser, click a frame to zoom, press\n"
    "/ to search, i to invert and Esc to reset.\n"
    "\n"
    "It records a COMMAND or another target first, or else reads a recording. With a\n"
    "RECORDING named, -e, -p and -t choose among its samples.\n",
    "  perftap flamegraph -o out.svg -- ./program\n"
    "  perftap flamegraph -o server.svg -p 1234 --duration 10\n"
    "  perftap flamegraph -o out.svg --inverted perf.data\n",
};

static const char *parse_inverted(const char *text, void *value)
{
    (void)text;
    *(uint32_t *)value = PTAP_STYLE_INVERTED;
    return NULL;
}

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(output),
     "Write to this file (default: flamegraph.svg, or standard output if that is redirected and "
     "there is no COMMAND)"},
    {"title", 0, "TEXT", parse_text, SETTING(style.title),
     "The heading (default: the name of the busiest thread)"},
    {"inverted", 0, NULL, parse_inverted, SETTING(style.flags),
     "Open with the innermost frames as the roots"},
    {"width", 0, "PIXELS", parse_small_number, SETTING(style.width),
     "The width as an image; in a browser it fills the window (default: 1200)"},
    {NULL},
};

static void refuse_other_images(const char *output)
{
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".gif", ".pdf"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(output, endings[i]))
            die_usage("a flame graph is SVG, which %s would not say; end the name in .svg", output);
}

int flamegraph_command(int argc, char **argv)
{
    struct profile_subject subject = {.analysis.format = PTAP_PROFILE_FLAMEGRAPH};
    struct analysis *analysis = &subject.analysis;
    parse_subject(&subject, &syntax, rows, argc, argv);
    if (!analysis->output && (subject.arguments.command || isatty(STDOUT_FILENO)))
        analysis->output = "flamegraph.svg";
    refuse_other_images(analysis->output);
    bool is_written;
    const int status = run_subject(&subject, &is_written);
    if (is_written && !is_standard_output(analysis->output))
        offer_page(analysis->output, false);
    free_subject(&subject);
    return status;
}
