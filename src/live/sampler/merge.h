/*
 * Chooses which ring to read next, so that records come in time order.
 *
 * A writer stamps a record before it publishes it, so an empty ring may yet deliver an earlier time
 * than another ring shows. A record is therefore "ripe" only once it has been in its ring for a
 * while, and the earliest of all records is given only while some record is ripe.
 */
#ifndef LIVE_SAMPLER_MERGE_H
#define LIVE_SAMPLER_MERGE_H

#include "base/heap.h"
#include "live/ring/ring.h"

struct merge_lane {
    struct ptap_ring *ring;
    uint64_t ripe; /* Records that start before this position are. */
    uint64_t seen; /* And those before this will be, at the deadline. */
};

struct merge {
    struct merge_lane *lanes;
    size_t lane_count;
    struct heap_item *heap; /* The time of each lane's next record, and the lane's index. */
    size_t heap_count, ripe_lanes;
    size_t sample_time_offset, trailer_time_offset;
    uint64_t deadline; /* On CLOCK_MONOTONIC, or 0 if no record is waiting. */
    uint64_t last_time, out_of_order;
};

/* `sample_type` has the fields up to TIME, and those of the trailer, that all the events share. */
int ptap_merge_init(struct merge *merge, struct ptap_ring *const *rings, size_t count,
                    uint64_t sample_type, struct ptap_error *error);
void ptap_merge_free(struct merge *merge);

/* Looks at every ring, once no lane is ripe. Returns whether one is now. */
int ptap_merge_pass(struct merge *merge, struct ptap_error *error);

/* Lets all that is in the rings ripen at the next pass. */
void ptap_merge_flush(struct merge *merge);

static inline bool lane_is_ripe(const struct merge_lane *lane)
{
    return (int64_t)(lane->ripe - lane->ring->position) > 0;
}

/* Returns 0 for a record that is to come at once. */
static inline uint64_t next_time(const struct merge *merge, const struct ptap_ring *ring)
{
    struct perf_event_header header;
    memcpy(&header, ring_at(ring, ring->position), sizeof header);
    const size_t offset = header.type == PERF_RECORD_SAMPLE
                              ? merge->sample_time_offset
                              : header.size - merge->trailer_time_offset;
    /* A LOST is stamped later than the record that it comes in front of. */
    if (unlikely(!ring_has_record(ring, header.size) || offset >= header.size ||
                 header.type == PERF_RECORD_LOST))
        return 0;
    return load_u64(ring_at(ring, ring->position + offset));
}

/* As ring_take(), from the lane at the top of the heap. Some lane is ripe. */
static inline int merge_take(struct merge *merge, const uint8_t **bytes, struct ptap_error *error)
{
    const struct heap_item top = merge->heap[0];
    const struct merge_lane *lane = &merge->lanes[top.value];
    const bool was_ripe = lane_is_ripe(lane);
    const int size = ring_take(lane->ring, bytes, error);
    if (unlikely(size < 0))
        return size;
    merge->ripe_lanes -= was_ripe && !lane_is_ripe(lane);
    if (likely(top.key >= merge->last_time))
        merge->last_time = top.key;
    else
        merge->out_of_order += top.key != 0;

    if (likely(ring_unread(lane->ring) > 0))
        heap_replace_top(merge->heap, merge->heap_count,
                         (struct heap_item){next_time(merge, lane->ring), top.value});
    else
        heap_pop(merge->heap, merge->heap_count--);
    return size;
}

#endif
