/* The insides of regions. */
#ifndef METRICS_REGIONS_REGIONS_H
#define METRICS_REGIONS_REGIONS_H

#include "base/error.h"
#include "base/notes.h"
#include "metrics/regions/tree.h"

#include <pthread.h>

/* What one thread measures with. When the thread ends, a later one takes it over, tree and all. */
struct region_thread {
    struct ptap_regions *regions;
    struct region_thread *next;
    struct ptap_counters *counters; /* NULL while it has no thread. */
    pthread_mutex_t lock;           /* Held to change what a collection reads of the tree. */
    struct region_tree tree;
    struct region_node *current;
    uint64_t began_at;
    struct ptap_count reads[]; /* At the start of the current stretch, and then room for its end. */
};

struct ptap_regions {
    struct ptap_events *events;
    struct ptap_metrics *metrics;
    struct notes notes;
    size_t count;
    uint32_t counter_flags;
    uint64_t *overheads; /* What an empty stretch adds to each count, and then to `elapsed`. */
    bool *is_original;   /* In a page that a fork wipes. */

    pthread_key_t key;
    bool has_key;
    pthread_mutex_t lock; /* For the list of threads, and whether each is in use. */
    struct region_thread *threads;

    struct region_tree collected;
    struct ptap_region *views; /* In the memory of `collected`. */
    size_t view_count;
};

/* The destructor of the key, for a `struct region_thread`. */
void ptap_region_thread_end(void *ended);

/* Finds `overheads` by measuring nothing many times. */
int ptap_regions_calibrate(struct ptap_regions *regions, struct ptap_error *error);

/* Opens counters of the calling thread. */
static inline int open_region_counters(struct ptap_counters **counters,
                                       const struct ptap_regions *regions, struct ptap_error *error)
{
    const struct ptap_counters_options options = {.size = sizeof options,
                                                  .flags = regions->counter_flags,
                                                  .allow = PTAP_ALLOW_USER_ONLY,
                                                  .events = regions->events};
    return ptap_counters_open(counters, NULL, &options, error);
}

static inline int fail_forked(struct ptap_error *error)
{
    return fail(error, ECHILD, PTAP_REASON_NO_TARGET,
                "these regions count the process that opened them; after a fork, open new ones");
}

#endif
