/* A recording as a series of samples, with its other records followed on the way. */
#ifndef PROFILE_HITS_H
#define PROFILE_HITS_H

#include "base/array.h"
#include "base/map.h"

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
    uint64_t lost_in_rings, lost_samples, throttles;

    bool owns_reader;
    const struct ptap_record *first; /* The one that ended a pipe's header, until it is taken. */
    size_t build_ids_added;
    ptap_profile_progress *progress;
    void *context;
    uint32_t records_read;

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

/* Returns 1 for a hit, which lasts until the next, and 0 at the end. */
int ptap_hits_next(struct hits *hits, struct hit *hit, struct ptap_error *error);

/* perf writes LOST_SAMPLES for the drops that LOST records told of, so the two are not added. */
static inline uint64_t hits_lost(const struct hits *hits)
{
    return MAX(hits->lost_in_rings, hits->lost_samples);
}

#endif
