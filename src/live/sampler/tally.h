/* What the records themselves say about samples, loss and throttling. */
#ifndef LIVE_SAMPLER_TALLY_H
#define LIVE_SAMPLER_TALLY_H

#include "base/bytes.h"
#include "base/map.h"

#include <perftap/record.h>

struct event_tally {
    uint64_t samples, lost_samples, throttles, throttled_time;
    bool throttled_time_unknown;
};

struct ring_tally {
    struct event_tally *events; /* With one more, for records of no known event. */
    size_t event_count;
    uint64_t lost_in_rings;
    struct map throttled_since; /* By stream id. */
};

static inline struct event_tally *tally_of(struct ring_tally *tally,
                                           const struct ptap_record *record)
{
    return &tally->events[record->event < tally->event_count ? record->event : tally->event_count];
}

void ptap_tally_other(struct ring_tally *tally, const struct ptap_record *record);

static inline void tally_record(struct ring_tally *tally, const struct ptap_record *record)
{
    if (likely(record->type == PERF_RECORD_SAMPLE))
        tally_of(tally, record)->samples++;
    else
        ptap_tally_other(tally, record);
}

#endif
