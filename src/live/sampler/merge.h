/*
 * Chooses which ring to read next, so that records come in time order.
 *
 * A writer stamps a record before it publishes it, so an empty ring may yet deliver an earlier time
 * than another ring shows. A record is therefore "ripe" only once it has been in its ring for a
 * while, and the earliest of all records is given only while some record is ripe.
 *
 * The rings that have records meet in a tournament tree. Unlike a heap, it finds the next winner
 * without a branch that depends on the times, which no processor could predict.
 */
#ifndef LIVE_SAMPLER_MERGE_H
#define LIVE_SAMPLER_MERGE_H

#include "live/ring/ring.h"
#include "record/batch.h"

/* A ring's place in the merge. */
struct merge_lane {
    /*
     * A window on the ring, within which samples are stepped over by pointer. `start` is at the
     * ring's position, which catches up when the window closes. All are NULL if none is open.
     */
    const uint8_t *start, *end;
    const uint8_t *record, *after; /* The lane's next record, and the byte after it. */
    size_t leaf;                   /* Its node in the tree. */
    struct ptap_ring *ring;
    uint64_t ripe; /* Records that start before this position are ripe. */
    uint64_t seen; /* Records that start before this position will be ripe at the deadline. */
};

/* The earliest record below a node of the tree. */
struct merge_node {
    uint64_t time;
    struct merge_lane *lane;
};

struct merge {
    ARRAY(struct merge_lane) lanes;
    /* The root is node 1, and node N has the children 2N and 2N+1. */
    ARRAY(struct merge_node) tree;
    size_t ripe_lanes;
    struct ptap_ring *due_ring; /* A ring whose tail must be published before more is taken. */
    size_t sample_time_offset, trailer_time_offset;
    uint64_t ripening_time;
    uint64_t deadline; /* On CLOCK_MONOTONIC, or 0 if no record is waiting. */
    uint64_t last_time, out_of_order;
};

/* `sample_type` has the fields up to TIME, and those of the trailer, that all the events share. */
void ptap_merge_init(struct merge *merge, uint64_t sample_type, uint64_t ripening_time);
void ptap_merge_free(struct merge *merge);

/* False when out of memory. */
bool ptap_merge_add(struct merge *merge, struct ptap_ring *ring);
/* The last ring takes the index of the one that is removed. */
void ptap_merge_remove(struct merge *merge, size_t index);

/*
 * Ends the life of all that was taken, and looks at the rings again if no lane is ripe. Returns
 * whether a record can be taken.
 */
int ptap_merge_prepare(struct merge *merge, struct ptap_error *error);

static inline bool merge_can_give(const struct merge *merge)
{
    return merge->ripe_lanes > 0 && !merge->due_ring;
}

/* These two take records, and need merge_can_give(). The first decodes from the earliest ring
 * alone, up to the time of the next ring. */
void ptap_merge_take_run(struct merge *merge, struct ptap_decoder *decoder, struct batch *batch);
/* Lists from 1 to `room` records of any rings, and returns how many. */
size_t ptap_merge_take_listed(struct merge *merge, const uint8_t **list, size_t room);

/* Lets all that is in the rings ripen at once, and brings each ring's position up to date. */
void ptap_merge_flush(struct merge *merge);

#endif
