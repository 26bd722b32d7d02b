/* The one pass over a recording: each sample that the options select, with its stack named. */
#ifndef PROFILE_INGEST_SAMPLES_H
#define PROFILE_INGEST_SAMPLES_H

#include "profile/ingest/deferred.h"
#include "profile/ingest/selection.h"
#include "profile/model/namer.h"

/* It lasts until the next sample. */
struct sample {
    const struct ptap_record *record;
    const struct sampled_event *event;
    const char *event_name; /* On a hybrid CPU, that of its own part of the event. */
    uint64_t period;
    const uint32_t *ids; /* As in a `struct stack`. */
    size_t depth;
    const struct ptap_stack *stack; /* What the ids were made from, */
    size_t left_out;                /* but for so many of its first frames. */
};

enum { CUT_CAUSES = 16 };

struct samples {
    struct frames frames;
    struct hits hits;
    struct selection selection;
    struct namer namer;
    uint64_t cut_causes[CUT_CAUSES]; /* Samples, by `enum ptap_stack_end` - PTAP_STACK_CUT. */

    struct deferred deferred;
    bool no_kernel, ended;
    uint32_t cut_id, kernel_id, unknown_id; /* Frames that stand for missing ones. */
    ARRAY(uint32_t) key;                    /* The last sample's, for a tally. */
};

/* `samples` is zeroed, never moves, and needs closing even if this fails. */
int ptap_samples_open(struct samples *samples, const char *path,
                      const struct ptap_profile_options *options, struct ptap_error *error);
void ptap_samples_close(struct samples *samples);

/* Returns 1 for a sample and 0 at the end. */
int ptap_samples_next(struct samples *samples, struct sample *sample, struct ptap_error *error);

/* The steps of ptap_samples_next(), for a caller that can spare some of them. */

/* Returns 1 for a sample and 0 at the end. Only one that had to wait has its stack already. */
int ptap_samples_take(struct samples *samples, struct taken *taken, struct ptap_error *error);

/* Returns 1 once the sample has its stack, and 0 if it has to wait and will be taken again. */
int ptap_samples_unwind(struct samples *samples, struct taken *taken, struct ptap_error *error);

/* With `count` frame numbers, this is all that decides a stack's names. */
struct route {
    uint32_t place, thread, end, kernel_count, count;
};

static inline struct route route_of(const struct taken *taken)
{
    return (struct route){taken->place, taken->thread, taken->stack->end,
                          (uint32_t)taken->stack->kernel_count, (uint32_t)taken->stack->count};
}

/* Puts the route's place and then the ids of its frames in `samples->key`. */
int ptap_samples_name(struct samples *samples, const struct route *route, const uint32_t *numbers,
                      struct ptap_error *error);

/* Adds to the totals. Returns the period, lowered if need be so that no sum of them overflows. */
static inline uint64_t samples_count(struct samples *samples, const struct taken *taken,
                                     uint32_t end)
{
    struct ptap_profiled_totals *totals = &samples->selection.events.items[taken->place].totals;
    const uint64_t time = taken->hit.record->time;
    const uint64_t period = MIN(taken->hit.period, INT64_MAX - totals->period);
    totals->first_time = totals->samples == 0 ? time : MIN(totals->first_time, time);
    totals->last_time = MAX(totals->last_time, time);
    totals->samples++;
    totals->period += period;
    if (end >= PTAP_STACK_CUT) {
        totals->cut++;
        samples->cut_causes[(end - PTAP_STACK_CUT) % CUT_CAUSES]++;
    }
    return period;
}

#endif
