#include "live/sampler/merge.h"
#include "base/clock.h"
#include "record/layout.h"

#include <stdlib.h>

/* Far more than a writer needs, since a hypervisor may stop its CPU halfway through a record. */
#define RIPENING_TIME (10 * NS_PER_MS)

/* Waiting must not cause loss, so no more than this share of a ring is kept back. */
enum { KEPT_BACK_SHARE = 4 };

int ptap_merge_init(struct merge *merge, struct ptap_ring *const *rings, size_t count,
                    uint64_t sample_type, struct ptap_error *error)
{
    *merge = (struct merge){
        .lanes = calloc(count, sizeof *merge->lanes),
        .heap = calloc(count, sizeof *merge->heap),
        .sample_time_offset = sample_head_offset(sample_type, PERF_SAMPLE_TIME),
        .trailer_time_offset = ptap_layout_trailer_offset(sample_type, PERF_SAMPLE_TIME),
    };
    if (!merge->lanes || !merge->heap)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++)
        merge->lanes[i] = (struct merge_lane){rings[i], rings[i]->position, rings[i]->position};
    merge->lane_count = count;
    return 0;
}

void ptap_merge_free(struct merge *merge)
{
    free(merge->lanes);
    free(merge->heap);
}

static void ripen_to(struct merge_lane *lane, uint64_t position)
{
    if ((int64_t)(position - lane->ripe) > 0)
        lane->ripe = position;
}

static int ripen(struct merge *merge, bool due, struct ptap_error *error)
{
    for (size_t i = 0; i < merge->lane_count; i++) {
        struct merge_lane *lane = &merge->lanes[i];
        ring_release(lane->ring);
        const int result = ring_load_head(lane->ring, error);
        if (result < 0)
            return result;
        ripen_to(lane, lane->ring->position);
        ripen_to(lane, lane->ring->head - lane->ring->size / KEPT_BACK_SHARE);
        if (due)
            ripen_to(lane, lane->seen);
    }
    return 0;
}

int ptap_merge_pass(struct merge *merge, struct ptap_error *error)
{
    const bool due = merge->deadline == 0 || monotonic_ns() >= merge->deadline;
    int result = ripen(merge, due, error);
    if (result < 0)
        return result;

    /* The heads are loaded again, so that each is newer than every record that is now ripe. */
    size_t ripe_lanes = 0;
    bool waiting = false;
    merge->heap_count = 0;
    for (size_t i = 0; i < merge->lane_count; i++) {
        struct merge_lane *lane = &merge->lanes[i];
        if ((result = ring_load_head(lane->ring, error)) < 0)
            return result;
        if (due)
            lane->seen = lane->ring->head;
        if (ring_unread(lane->ring) == 0)
            continue;
        heap_push(merge->heap, merge->heap_count++,
                  (struct heap_item){next_time(merge, lane->ring), i});
        ripe_lanes += lane_is_ripe(lane);
        waiting |= lane->ripe != lane->ring->head;
    }
    if (due)
        merge->deadline = waiting ? monotonic_ns() + RIPENING_TIME : 0;
    merge->ripe_lanes = ripe_lanes;
    return ripe_lanes > 0;
}

void ptap_merge_flush(struct merge *merge)
{
    for (size_t i = 0; i < merge->lane_count; i++) {
        struct merge_lane *lane = &merge->lanes[i];
        /* The next pass reports a corrupt ring. */
        ring_load_head(lane->ring, NULL);
        lane->seen = lane->ring->head;
    }
    merge->ripe_lanes = 0;
    merge->deadline = 0;
}
