/*
 * Finds the processes that a recording lost sight of. At the exec of a program that its user may
 * not dump, begin_new_exec() detaches the events, and they report an exit before the program has a
 * mapping. Events on whole CPUs report that exit too, but then go on to report the mappings.
 */
#ifndef STACKS_PROCESS_DETACHMENTS_H
#define STACKS_PROCESS_DETACHMENTS_H

#include "base/notes.h"

#include <perftap/record.h>

enum { MOST_EXECS_FOLLOWED = 256 };

/* A zeroed one is empty, and there is nothing to free. */
struct detachments {
    /* The processes that have made an exec and have mapped nothing since, the oldest first. */
    struct unmapped_exec {
        uint32_t pid;
        bool has_exited;
        char name[16];
    } execs[MOST_EXECS_FOLLOWED];
    size_t exec_count;
    uint64_t settled;                   /* Detached processes that have left `execs`, */
    struct unmapped_exec first_settled; /* and the first of them. */
};

/* Takes the records in time order. It needs no samples. */
void ptap_detachments_feed(struct detachments *detachments, const struct ptap_record *record);

/* After the last record: how many there were, and one note if there were any. */
uint64_t ptap_detachments_count(const struct detachments *detachments);
int ptap_detachments_tell(const struct detachments *detachments, struct notes *notes,
                          struct ptap_error *error);

#endif
