/* The arguments of a command that shows the profile of either a recording or a target. */
#ifndef CLI_RUN_SUBJECT_H
#define CLI_RUN_SUBJECT_H

#include "run/analysis.h"
#include "run/recording.h"

/* It starts zeroed, but for what the command sets in `analysis`. */
struct profile_subject {
    struct analysis analysis;
    struct target_settings target;
    struct recording_settings recording;
    struct arguments arguments;
    bool is_target; /* It is recorded first. */
};

/* Reads the options of both kinds of subject, and a command's own `rows`, which fill `analysis`. */
void parse_subject(struct profile_subject *subject, const struct syntax *syntax,
                   const struct option_row *rows, int argc, char **argv);

/*
 * Writes the subject's profile, and says in `is_written` whether it did. Returns the status to exit
 * with, which may be the COMMAND's.
 */
int run_subject(struct profile_subject *subject, bool *is_written);

void free_subject(struct profile_subject *subject);

#endif
