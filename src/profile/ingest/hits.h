/* A recording as a series of samples, with its other records followed on the way. */
#ifndef PROFILE_INGEST_HITS_H
#define PROFILE_INGEST_HITS_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/model/budget.h"

#include <perftap/profile.h>

/* A sample, or a deferred callchain. One that has the values of a group is a hit for each. */
struct hit {
    const struct ptap_record *record;
    uint64_t period;
    uint32_t event; /* As in a record. */
};

struct hits {
    struct ptap_reader *reader;
    struct ptap_stacks *stacks;
    struct budget budget;
    uint64_t lost_in_rings, lost_samples, throttles;

    bool owns_reader;
    const struct ptap_record *pending; /* Read, but not yet looked at. */
    size_t build_ids_added;
    ptap_profile_progress *progress;
    void *context;
    uint32_t until_progress; /* Records. */

    /* The sample whose values are being handed out, and how far that has got. */
    const struct ptap_record *group;
    size_t next_member;
    struct map event_of_id; /* To an event's index + 1. */
    size_t events_mapped;
    struct map last_values; /* From a counter to its value + 1. */
};

/* `hits` is zeroed, and needs closing even if this fails. */
int ptap_hits_open(struct hits *hits, const char *path, const struct ptap_profile_options *options,
                   struct ptap_error *error);
void ptap_hits_close(struct hits *hits);

/* Does what hits_next() does, for any record. */
int ptap_hits_next(struct hits *hits, struct hit *hit, struct ptap_error *error);

/* Returns 1 for a hit, which lasts until the next, and 0 at the end. */
static inline int hits_next(struct hits *hits, struct hit *hit, struct ptap_error *error)
{
    if (likely(!hits->group && !hits->pending && hits->until_progress > 0)) {
        const struct ptap_record *record;
        const int result = ptap_reader_next(hits->reader, &record, error);
        hits->until_progress--;
        if (likely(result > 0 && record->type == PERF_RECORD_SAMPLE && !record->as.sample->read)) {
            *hit = (struct hit){record, record->as.sample->period, record->event};
            return 1;
        }
        if (result <= 0 && result != -EINTR)
            return result;
        hits->pending = result > 0 ? record : NULL;
    }
    return ptap_hits_next(hits, hit, error);
}

/* perf writes LOST_SAMPLES for the drops that LOST records told of, so the two are not added. */
static inline uint64_t hits_lost(const struct hits *hits)
{
    return MAX(hits->lost_in_rings, hits->lost_samples);
}

#endif
