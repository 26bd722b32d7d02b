/* Reading a profile and writing it, with progress and warnings. These return the status. */
#ifndef CLI_RUN_ANALYSIS_H
#define CLI_RUN_ANALYSIS_H

#include "options/analysis.h"

/* Reads the recording at `path` into a profile, which the caller closes even after a failure. */
int read_profile(struct ptap_profile **profile, const struct analysis *analysis, const char *path);

/* Leaves out what `recorder`, which may be NULL, has just said of the same recording. */
void say_profile_notes(const struct ptap_profile *profile, const struct analysis *analysis,
                       const struct ptap_recorder *recorder);

/* Writes a profile that is read already. `recorder` is as above. */
int write_profile(struct ptap_profile *profile, const struct analysis *analysis,
                  const struct ptap_recorder *recorder);

/* Reads the recording at `path`, and writes its profile. */
int run_analysis(const struct analysis *analysis, const char *path);

#endif
