/* Samples that wait for the record with their user frames. A zeroed one is empty. */
#ifndef PROFILE_INGEST_DEFERRED_H
#define PROFILE_INGEST_DEFERRED_H

#include "profile/ingest/hits.h"

/* A sample on its way from a hit to a stack. */
struct taken {
    struct hit hit;
    uint32_t place;      /* Of its event in the selection. */
    uint32_t thread;     /* The id of its thread's frame. */
    uint64_t generation; /* Its thread's. */
    const struct ptap_stack *stack;
};

struct waiting;

struct deferred {
    struct waiting *oldest, *newest; /* All that wait. */
    struct map threads;              /* From a tid to its newest that waits. */
    size_t memory;                   /* Taken by those that wait. */
    struct waiting *ready, *last_ready;
    struct waiting *given; /* The last that ptap_deferred_next() gave. */
};

/* Keeps a copy of a sample whose stack ends in PTAP_STACK_DEFERRED. */
int ptap_deferred_hold(struct deferred *deferred, const struct taken *sample,
                       struct ptap_error *error);

static inline bool deferred_awaits(const struct deferred *deferred, uint32_t tid)
{
    return map_get(&deferred->threads, tid) != 0;
}

/* Makes ready the samples that wait for `record`. Its `frames` must last until all are given. */
void ptap_deferred_join(struct deferred *deferred, const struct ptap_record *record,
                        const struct ptap_stack *frames);

/* Makes all that still wait ready, as stacks that were cut short. */
void ptap_deferred_give_up(struct deferred *deferred);

/* Gives the first that is ready, of which there must be one. It lasts until the next call. */
int ptap_deferred_next(struct deferred *deferred, struct taken *sample, struct ptap_error *error);

void ptap_deferred_free(struct deferred *deferred);

#endif
