/* Reading a profile and writing it, with progress and warnings. These return the status. */
#ifndef CLI_RUN_ANALYSIS_H
#define CLI_RUN_ANALYSIS_H

#include "options/analysis.h"

/* Reads the recording at `path` into a profile, which the caller closes even after a failure. */
int read_profile(struct ptap_profile **profile, const struct analysis *analysis, const char *path);

/* Leaves out what `recorder`, which may be NULL, has just said of the same recording. */
void say_profile_notes(const struct ptap_profile *profile, const struct analysis *analysis,
                       const struct ptap_recorder *recorder);

/* Opens the output, and gets the style to write it in. Says why if it returns NULL. */
FILE *open_result(const struct analysis *analysis, struct ptap_profile_style *style);
/* `error` is that of the write, or NULL if it had none. */
int close_result(FILE *file, const struct analysis *analysis, const struct ptap_error *error);
/* As report_error(), with the flag that gives a weight which the recording lacks. */
int report_analysis_error(const struct ptap_error *error, const struct analysis *analysis);

/* Writes a profile that is read already. `recorder` is as above. */
int write_profile(struct ptap_profile *profile, const struct analysis *analysis,
                  const struct ptap_recorder *recorder);

/* Reads the recording at `path`, and writes its profile. */
int run_analysis(const struct analysis *analysis, const char *path);

#endif
