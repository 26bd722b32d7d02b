/* Which threads a target reaches now, as far as /proc can tell. */
#ifndef LIVE_OPEN_FAMILY_H
#define LIVE_OPEN_FAMILY_H

#include "base/map.h"
#include "live/open/proc.h"

#include <perftap/target.h>

/* A zeroed family with its scope set is empty. */
struct family {
    enum ptap_scope scope;
    pid_array roots;           /* The threads or processes that were asked for. */
    struct map older_children; /* Those that the roots had before, which a tree leaves out. */
};

int ptap_family_add(struct family *family, pid_t root, struct ptap_error *error);
/* Drops the roots that have ended, since another process may get the id. */
void ptap_family_forget_ended(struct family *family);
void ptap_family_free(struct family *family);

/*
 * Appends the threads that are reached from the member `pid`, or from every root for 0. A process
 * whose parent has ended cannot be traced back, and is left out.
 */
int ptap_family_list(const struct family *family, pid_t pid, pid_array *threads,
                     struct ptap_error *error);

#endif
