#include "commands/commands.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "run/analysis.h"
#include "run/browser.h"

#include <perftap/diff.h>

enum { DEFAULT_FUNCTIONS = 20, STATUS_GREW = 3 };

static const struct syntax syntax = {
    "diff",
    OPERANDS_MANY,
    "[OPTIONS] BEFORE AFTER",
    "Shows which functions take more or less time in one recording than in another,\n"
    "and which changes are larger than sampling alone would make. Functions are\n"
    "matched by name, so the recordings may be of different builds. They should be\n"
    "of the same work.\n",
    "  perftap diff before.data after.data\n"
    "  perftap diff -o change.svg before.data after.data\n"
    "  perftap diff --fail-above 10% main.data branch.data\n",
};

struct diff_settings {
    struct analysis analysis; /* First, since the rows are given its address. */
    uint64_t most_growth;     /* In millionths, or PTAP_UNKNOWN for no limit. */
    bool json;
};

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(analysis.output),
     "Write to this file: a flame graph if it ends in .svg, a page if in .html, JSON if in .json"},
    {"json", 0, NULL, parse_flag, SETTING(json),
     "A line of JSON for each function, with times in microseconds"},
    {"sort", 0, "SHARE", parse_sort, SETTING(analysis.style.flags),
     "Compare each function's own time (self, the default), or with all that it calls (total)"},
    {"limit", 'n', "COUNT", parse_small_number, SETTING(analysis.style.functions),
     "How many functions to show, or 0 for all (default: 20)"},
    {"fail-above", 0, "PERCENT", parse_percent, SETTING(most_growth),
     "Exit with 3 if the total grew by more than this, beyond the sampling error"},
    {"width", 0, "COLUMNS", parse_small_number, SETTING(analysis.style.width),
     "Shorten names to fit (default: the terminal's width, or 100)"},
    {"title", 0, "TEXT", parse_text, SETTING(analysis.style.title),
     "The heading of a flame graph or a page"},
    {"no-open", 0, NULL, parse_flag, SETTING(analysis.no_open), "Do not open a page in a browser"},
    {NULL},
};

static void choose_format(struct diff_settings *settings)
{
    struct analysis *analysis = &settings->analysis;
    const bool json = settings->json || has_ending(analysis->output, ".json") ||
                      has_ending(analysis->output, ".jsonl");
    const bool page = has_ending(analysis->output, ".html") || has_ending(analysis->output, ".htm");
    analysis->format = json                                   ? PTAP_PROFILE_FUNCTIONS
                       : page                                 ? PTAP_PROFILE_PAGE
                       : has_ending(analysis->output, ".svg") ? PTAP_PROFILE_FLAMEGRAPH
                                                              : PTAP_PROFILE_REPORT;
    if (analysis->style.functions == UINT32_MAX)
        analysis->style.functions = analysis->format == PTAP_PROFILE_REPORT ? DEFAULT_FUNCTIONS : 0;
    if (analysis->format == PTAP_PROFILE_REPORT)
        fit_terminal(analysis);
}

static int judge(const struct ptap_compared_totals *totals, uint64_t most_growth)
{
    const double percent = (double)most_growth / ONE_PERCENT;
    const double growth = (double)totals->after - (double)totals->before;
    const double allowed = percent / 100 * (double)totals->before;
    if (most_growth == PTAP_UNKNOWN || growth <= allowed)
        return 0;
    const bool is_sure = growth - (double)totals->error > allowed;
    say(is_sure ? "the total grew by more than the %g%% allowed, beyond the sampling error"
                : "the total grew by more than the %g%% allowed, but the sampling error could "
                  "account for the excess; longer recordings would tell",
        percent);
    return is_sure ? STATUS_GREW : 0;
}

static int write_diff(struct ptap_diff *diff, const struct analysis *analysis)
{
    struct ptap_profile_style style;
    FILE *file = open_result(analysis, &style);
    if (!file)
        return STATUS_FAILURE;
    struct ptap_error error;
    const int result = ptap_diff_write(diff, analysis->format, file, &style, &error);
    return close_result(file, analysis, result < 0 ? &error : NULL);
}

static bool is_damaged(const struct ptap_profile *profile)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_profile_note(profile, i)); i++)
        if (note->reason == PTAP_REASON_DAMAGED_FILE)
            return true;
    return false;
}

static int compare(struct ptap_profile *before, struct ptap_profile *after,
                   const struct diff_settings *settings)
{
    struct ptap_diff *diff;
    struct ptap_error error;
    if (ptap_diff_open(&diff, before, after, &error) < 0)
        return report_analysis_error(&error, &settings->analysis);
    int status = write_diff(diff, &settings->analysis);
    const enum ptap_profile_format format = settings->analysis.format;
    if (status == 0 && (format == PTAP_PROFILE_PAGE || format == PTAP_PROFILE_FLAMEGRAPH))
        offer_page(settings->analysis.output,
                   format == PTAP_PROFILE_PAGE && !settings->analysis.no_open);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_diff_note(diff, i)); i++)
        say("%s", note->message);
    if (status == 0 && settings->most_growth != PTAP_UNKNOWN &&
        (is_damaged(before) || is_damaged(after)))
        status =
            failure("--fail-above cannot judge a recording that is cut short or damaged, since "
                    "its total lacks a part");
    else if (status == 0)
        status = judge(ptap_diff_totals(diff), settings->most_growth);
    ptap_diff_close(diff);
    return status;
}

static void say_notes(const struct ptap_profile *profile, const char *side,
                      const struct analysis *analysis)
{
    struct analysis with_side = *analysis;
    with_side.side = side;
    say_profile_notes(profile, &with_side, NULL);
}

int diff_command(int argc, char **argv)
{
    struct diff_settings settings = {.analysis.style.functions = UINT32_MAX,
                                     .most_growth = PTAP_UNKNOWN};
    struct analysis *analysis = &settings.analysis;
    parse_analysis(&syntax, rows, analysis, argc, argv);
    const char *const *paths = analysis->recordings;
    if (!paths || paths[2])
        die_usage("diff takes two recordings, BEFORE and AFTER");
    analysis->recordings = NULL;
    choose_format(&settings);

    /* A page of changes has no timeline, so the samples need not keep their times. */
    struct analysis reading = *analysis;
    reading.format = PTAP_PROFILE_REPORT;
    struct ptap_profile *before = NULL, *after = NULL;
    int status;
    if ((status = read_profile(&before, &reading, paths[0])) == 0 &&
        (status = read_profile(&after, &reading, paths[1])) == 0) {
        status = compare(before, after, &settings);
        say_notes(before, "before: ", analysis);
        say_notes(after, "after: ", analysis);
    }
    ptap_profile_close(before);
    ptap_profile_close(after);
    free_analysis(analysis);
    return status;
}
