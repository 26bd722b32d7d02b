/* The labels that a recording gives its processes, as they are at the record at hand. */
#ifndef PROFILE_INGEST_THREAD_LABELS_H
#define PROFILE_INGEST_THREAD_LABELS_H

#include "base/arena.h"

#include <perftap/record.h>

/* A zeroed one has none. Each set is text as in file/labels.h, and is kept once. */
struct thread_labels {
    struct arena sets;
    const char *common;            /* NULL until a record has labels. */
    struct map of_process, joined; /* By pid: its own, and those with the common ones. */
};

/* Takes any record. False when out of memory. */
bool ptap_thread_labels_follow(struct thread_labels *labels, const struct ptap_record *record);
/* Returns all of a process's labels, or NULL when out of memory. `common` must not be NULL. */
const char *ptap_thread_labels_of(struct thread_labels *labels, uint32_t pid);

size_t ptap_thread_labels_memory(const struct thread_labels *labels);
void ptap_thread_labels_free(struct thread_labels *labels);

#endif
