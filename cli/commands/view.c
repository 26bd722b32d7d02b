#include "commands/commands.h"
#include "print/message.h"
#include "run/browser.h"
#include "run/subject.h"

#include <unistd.h>

static const struct syntax syntax = {
    "view",
    OPERANDS_ONE_OR_COMMAND,
    "[OPTIONS] [RECORDING... | -- COMMAND]",
    "Makes one HTML page that explores a profile: a timeline of threads, a flame\n"
    "graph, a call tree, tables, and the code of the hottest functions. The page\n"
    "needs no other file and no network. On a desktop, it opens in the browser.\n"
    "\n"
    "It records a COMMAND or another target first, or else reads a recording. With a\n"
    "RECORDING named, -e, -p and -t choose among its samples.\n",
    "  perftap view -- ./program\n"
    "  perftap view -o server.html --wall -p 1234 --duration 10\n"
    "  perftap view -o out.html --no-source perf.data\n",
};

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(output),
     "Write to this file (default: profile.html, or standard output if that is redirected and "
     "there is no COMMAND)"},
    {"title", 0, "TEXT", parse_text, SETTING(style.title),
     "The heading (default: the name of the busiest thread)"},
    {"no-source", 0, NULL, parse_flag, SETTING(no_source),
     "Leave the text of source files out of the page"},
    {"no-open", 0, NULL, parse_flag, SETTING(no_open), "Do not open the page in a browser"},
    {NULL},
};

int view_command(int argc, char **argv)
{
    struct profile_subject subject = {.analysis.format = PTAP_PROFILE_PAGE};
    struct analysis *analysis = &subject.analysis;
    parse_subject(&subject, &syntax, rows, argc, argv);
    if (!analysis->output && (subject.arguments.command || isatty(STDOUT_FILENO)))
        analysis->output = "profile.html";
    analysis->style.flags |= analysis->no_source ? PTAP_STYLE_NO_SOURCE : 0U;
    bool is_written;
    const int status = run_subject(&subject, &is_written);
    if (is_written && !is_standard_output(analysis->output))
        offer_page(analysis->output, !analysis->no_open);
    free_subject(&subject);
    return status;
}
