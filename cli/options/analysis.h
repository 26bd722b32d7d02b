/* The options of a profile, which the commands that show one share. */
#ifndef CLI_OPTIONS_ANALYSIS_H
#define CLI_OPTIONS_ANALYSIS_H

#include "options/endings.h"
#include "options/input.h"
#include "options/target.h"

#include <perftap/profile.h>

struct text_list {
    const char **items; /* Ends in NULL, or is NULL. */
    size_t count;
};

/* Starts zeroed. */
struct analysis {
    const char *input, *output, *event, *thread_names, *focus;
    const char *const *recordings; /* The operands, if there are several, up to a NULL. */
    struct number_list pids, tids;
    struct time_range time;
    uint32_t detail, threads, weight;
    bool inlines, no_kernel, hide_idle, periods, verbose;
    const char *sysroot, *kallsyms;
    uint64_t fetch_limit;
    struct text_list debug_dirs, labels;

    /* The command sets these, or has rows for them. */
    enum ptap_profile_format format;
    bool has_format; /* The user named it. */
    bool no_source;
    bool no_open; /* A page is not to be opened in a browser. */
    struct ptap_profile_style style;
    const char *side;           /* Starts each note, where there are two profiles; or NULL. */
    bool takes_rows_of_threads; /* --by may also be thread or process. */
};

extern const struct option_row sample_rows[];         /* -e, -p and -t, which a target has too. */
extern const struct option_row recording_file_rows[]; /* -i and --time. */
extern const struct option_row stack_rows[];          /* --by, --threads, --sysroot and the rest. */

option_parser append_text;        /* struct text_list */
option_parser parse_small_number; /* uint32_t */
option_parser parse_sort;         /* self or total, to a style's flags. */

/* Reads the options above and a command's own `rows`, and returns the recording's path. */
const char *parse_analysis(const struct syntax *syntax, const struct option_row *rows,
                           struct analysis *analysis, int argc, char **argv);

/* Returns the first recording's path, and keeps the others for read_profile(). */
const char *take_recordings(struct analysis *analysis, const struct arguments *arguments);

/* Whether -o, which may be NULL, leaves the result on standard output. */
bool is_standard_output(const char *output);

/* Gives text that goes to a terminal the terminal's width, unless it has one. */
void fit_terminal(struct analysis *analysis);

/* The library's options. It points into itself, and into the analysis. */
struct profile_request {
    struct ptap_profile_options options;
    struct ptap_stacks_options stacks;
};

void describe_profile(struct profile_request *request, const struct analysis *analysis);

void free_analysis(struct analysis *analysis);

#endif
