/* A sampler is an event set, a ring for each of its CPUs, a stream over them, and a way to wait. */
#ifndef LIVE_SAMPLER_SAMPLER_H
#define LIVE_SAMPLER_SAMPLER_H

#include "live/open/event_set.h"
#include "live/sampler/existing.h"
#include "live/sampler/stream.h"
#include "live/sampler/waiter.h"

#include <perftap/sampler.h>

struct ptap_sampler {
    struct ring_stream stream;
    struct waiter waiter;
    struct ptap_events *events;
    struct event_set set;
    ARRAY(struct ptap_ring *) rings;
    struct ptap_decoder *decoder;
    struct existing existing;
    size_t side_band; /* Its event's index, or SIZE_MAX. */
    struct ptap_sampling_totals totals;
};

/*
 * Applies the options to each attr, and appends the side-band event if one is wanted. `ring_size`
 * is set and rounded. `merged` is whether there may be several rings to put in order.
 */
int ptap_sampler_configure(struct ptap_events *events, const struct ptap_sampler_options *options,
                           bool merged, struct ptap_error *error);

/* The smallest ring that the events' records fit in. */
uint64_t ptap_sampler_smallest_ring(const struct ptap_events *events);

#endif
