/* From windows to a pprof profile in memory. */
#ifndef AGENT_PPROF_H
#define AGENT_PPROF_H

#include <perftap/profile.h>
#include <stdbool.h>

struct pprof_body {
    char *bytes; /* For free(). */
    size_t size;
    uint64_t start_date, end_date;
    bool is_empty;
};

/*
 * Reads the windows in `paths`, which ends in NULL. With `is_wall` it weighs wall-clock time, and
 * gives -ENODATA if they lack it. Otherwise it weighs CPU time, or else the event's periods.
 */
int make_pprof(struct pprof_body *body, const char *const *paths, bool is_wall,
               enum ptap_profile_threads threads, struct ptap_error *error);

#endif
