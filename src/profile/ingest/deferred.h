/* Samples that wait for the record with their user frames. It starts zeroed. */
#ifndef PROFILE_INGEST_DEFERRED_H
#define PROFILE_INGEST_DEFERRED_H

#include "profile/model/sample.h"

struct deferred_sample;

struct deferred {
    struct deferred_sample *oldest, *newest; /* All that wait. */
    struct map threads;                      /* From a tid to its newest that waits. */
    size_t memory;                           /* Taken by those that wait. */
    struct deferred_sample *ready, *last_ready;
    struct deferred_sample *given; /* The last that ptap_deferred_next() gave. */
};

/* Keeps a copy of a sample whose stack ends in PTAP_STACK_DEFERRED. */
int ptap_deferred_hold(struct deferred *deferred, const struct sample *sample,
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
int ptap_deferred_next(struct deferred *deferred, struct sample *sample, struct ptap_error *error);

void ptap_deferred_free(struct deferred *deferred);

#endif
