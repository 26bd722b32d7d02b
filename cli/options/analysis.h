/* What report, flamegraph and export share: the options of a profile, and writing one. */
#ifndef CLI_OPTIONS_ANALYSIS_H
#define CLI_OPTIONS_ANALYSIS_H

#include "options/input.h"
#include "options/target.h"

#include <perftap/profile.h>

struct text_list {
    const char **items; /* Ends in NULL, or is NULL. */
    size_t count;
};

/* Starts zeroed. */
struct analysis {
    const char *input, *output, *event;
    struct number_list pids, tids;
    struct time_range time;
    uint32_t detail, threads;
    bool inlines, no_kernel, periods, verbose;
    const char *sysroot, *kallsyms;
    struct text_list debug_dirs;

    /* The command sets these, or has rows for them. */
    bool live; /* The recording was made here and now. */
    enum ptap_profile_format format;
    bool has_format; /* The user named it. */
    struct ptap_profile_style style;
};

extern const struct option_row sample_rows[];         /* -e, -p and -t, which a target has too. */
extern const struct option_row recording_file_rows[]; /* -i and --time. */
extern const struct option_row stack_rows[];          /* --by, --threads, --sysroot and the rest. */

option_parser parse_small_number; /* uint32_t */

/* Reads the options above and a command's own `rows`, and returns the recording's path. */
const char *parse_analysis(const struct syntax *syntax, const struct option_row *rows,
                           struct analysis *analysis, int argc, char **argv);

/* Whether -o, which may be NULL, leaves the result on standard output. */
bool is_standard_output(const char *output);

/* Whether the name of `output`, which may be NULL, ends in such as ".svg". */
bool has_ending(const char *output, const char *ending);

/* Writes the profile of the recording at `path`, or else of `reader`, and returns the status. */
int run_analysis(const struct analysis *analysis, const char *path, struct ptap_reader *reader);

void free_analysis(struct analysis *analysis);

#endif
