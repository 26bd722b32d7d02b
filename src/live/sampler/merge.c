#include "live/sampler/merge.h"
#include "base/clock.h"

#include <stdlib.h>

/* The time of a lane without records. Real times are masked, so that they all come before it. */
#define NO_RECORD UINT64_MAX
#define TIME_MASK ((uint64_t)INT64_MAX)

/* Waiting must not cause loss, so no more than this share of a ring is kept back. */
enum { KEPT_BACK_SHARE = 4 };

void ptap_merge_init(struct merge *merge, uint64_t sample_type, uint64_t ripening_time)
{
    *merge = (struct merge){
        .sample_time_offset = sample_head_offset(sample_type, PERF_SAMPLE_TIME),
        .trailer_time_offset = ptap_layout_trailer_offset(sample_type, PERF_SAMPLE_TIME),
        .ripening_time = ripening_time,
    };
}

void ptap_merge_free(struct merge *merge)
{
    free(merge->lanes.items);
    free(merge->tree.items);
}

static bool lane_is_ripe(const struct merge_lane *lane)
{
    return ring_unread(lane->ring) > 0 && (int64_t)(lane->ripe - lane->ring->position) > 0;
}

/* Returns 0 for a record that is to come at once. */
static uint64_t time_of_record(const struct merge *merge, const uint8_t *record, size_t size)
{
    const uint32_t type = load_u32(record);
    const size_t offset =
        type == PERF_RECORD_SAMPLE ? merge->sample_time_offset : size - merge->trailer_time_offset;
    /* A LOST is stamped later than the record that it comes in front of. */
    return offset >= size || type == PERF_RECORD_LOST ? 0 : load_u64(record + offset) & TIME_MASK;
}

/* Opens a window at the ring's position, and stores the time of its first record. */
static int open_window(const struct merge *merge, struct merge_lane *lane, uint64_t *time,
                       struct ptap_error *error)
{
    struct ptap_ring *ring = lane->ring;
    const uint8_t *record = NULL;
    const int size = ring_unread(ring) > 0 ? ring_peek(ring, &record, error) : 0;
    *time = NO_RECORD;
    lane->start = lane->end = lane->record = lane->after = record;
    if (size <= 0)
        return size;
    size_t reach = size % WORD == 0 ? ring_span_size(ring) : 0;
    if (lane_is_ripe(lane))
        reach = (size_t)MIN(reach, lane->ripe - ring->position);
    lane->after += size;
    lane->end += MAX(reach, (size_t)size);
    *time = time_of_record(merge, record, (size_t)size);
    return 0;
}

/* The tree then means nothing until the next pass. */
static void close_windows(struct merge *merge)
{
    for (size_t i = 0; i < merge->lanes.count; i++) {
        struct merge_lane *lane = &merge->lanes.items[i];
        lane->ring->position += (uintptr_t)lane->record - (uintptr_t)lane->start;
        lane->start = lane->end = lane->record = lane->after = NULL;
    }
    merge->ripe_lanes = 0;
    merge->due_ring = NULL;
}

bool ptap_merge_add(struct merge *merge, struct ptap_ring *ring)
{
    close_windows(merge);
    /* The leaves are a power of two, and as many nodes lie above them. */
    return array_reserve(&merge->tree, 4 * (merge->lanes.count + 1)) &&
           array_push(
               &merge->lanes,
               (struct merge_lane){.ring = ring, .ripe = ring->position, .seen = ring->position});
}

void ptap_merge_remove(struct merge *merge, size_t index)
{
    close_windows(merge);
    merge->lanes.items[index] = merge->lanes.items[--merge->lanes.count];
}

static void ripen_to(struct merge_lane *lane, uint64_t position)
{
    if ((int64_t)(position - lane->ripe) > 0)
        lane->ripe = position;
}

static int ripen(struct merge *merge, bool is_due, struct ptap_error *error)
{
    for (size_t i = 0; i < merge->lanes.count; i++) {
        struct merge_lane *lane = &merge->lanes.items[i];
        ring_release(lane->ring);
        const int result = ring_load_head(lane->ring, error);
        if (result < 0)
            return result;
        ripen_to(lane, lane->ring->position);
        ripen_to(lane, lane->ring->head - lane->ring->size / KEPT_BACK_SHARE);
        if (is_due)
            ripen_to(lane, lane->seen);
    }
    return 0;
}

/* The tree is only as deep as the rings with records need, so idle CPUs cost nothing. */
static int build_tree(struct merge *merge, size_t busy_lanes, struct ptap_error *error)
{
    struct merge_node *tree = merge->tree.items;
    size_t leaves = 1;
    while (leaves < busy_lanes)
        leaves *= 2;
    size_t leaf = leaves;
    for (size_t i = 0; i < merge->lanes.count; i++) {
        struct merge_lane *lane = &merge->lanes.items[i];
        if (ring_unread(lane->ring) == 0)
            continue;
        lane->leaf = leaf++;
        tree[lane->leaf].lane = lane;
        const int result = open_window(merge, lane, &tree[lane->leaf].time, error);
        if (result < 0)
            return result;
    }
    while (leaf < 2 * leaves)
        tree[leaf++] = (struct merge_node){NO_RECORD, NULL};
    for (size_t node = leaves; --node > 0;)
        tree[node] = tree[2 * node + (tree[2 * node + 1].time < tree[2 * node].time)];
    return 0;
}

static int pass_over_lanes(struct merge *merge, struct ptap_error *error)
{
    close_windows(merge);
    const bool is_due = merge->deadline == 0 || monotonic_ns() >= merge->deadline;
    int result = ripen(merge, is_due, error);
    if (result < 0)
        return result;

    /* The heads are loaded again, so that each is newer than every record that is now ripe. */
    size_t ripe_lanes = 0, busy_lanes = 0;
    bool is_waiting = false;
    for (size_t i = 0; i < merge->lanes.count; i++) {
        struct merge_lane *lane = &merge->lanes.items[i];
        if ((result = ring_load_head(lane->ring, error)) < 0)
            return result;
        if (is_due)
            lane->seen = lane->ring->head;
        busy_lanes += ring_unread(lane->ring) > 0;
        ripe_lanes += lane_is_ripe(lane);
        is_waiting |= ring_unread(lane->ring) > 0 && lane->ripe != lane->ring->head;
    }
    if (is_due)
        merge->deadline = is_waiting ? monotonic_ns() + merge->ripening_time : 0;
    if (ripe_lanes == 0 || (result = build_tree(merge, busy_lanes, error)) < 0)
        return result;
    merge->ripe_lanes = ripe_lanes;
    return 1;
}

int ptap_merge_prepare(struct merge *merge, struct ptap_error *error)
{
    if (merge->due_ring)
        ring_release(merge->due_ring);
    merge->due_ring = NULL;
    return merge->ripe_lanes > 0 ? 1 : pass_over_lanes(merge, error);
}

/* Steps over all before `lane->after`, and returns the time of the record there. */
static __attribute__((noinline)) uint64_t reopen_window(struct merge *merge,
                                                        struct merge_lane *lane)
{
    const bool was_ripe = lane_is_ripe(lane);
    lane->ring->position += (size_t)(lane->after - lane->start);
    merge->ripe_lanes -= was_ripe && !lane_is_ripe(lane);
    if (ring_release_is_due(lane->ring))
        merge->due_ring = lane->ring;
    uint64_t time;
    if (open_window(merge, lane, &time, NULL) < 0)
        merge->ripe_lanes = 0; /* The next pass reports the corrupt ring. */
    return time;
}

/* Plays a lane's new time up the tree, and returns the winner. */
static inline struct merge_node replay(struct merge_node *tree, struct merge_node node)
{
    size_t index = node.lane->leaf;
    for (; index > 1; index /= 2) {
        tree[index] = node;
        const struct merge_node rival = tree[index ^ 1];
        const uintptr_t loses = -(uintptr_t)(rival.time < node.time);
        const uintptr_t lane = (uintptr_t)node.lane;
        node.lane = (struct merge_lane *)(lane ^ ((lane ^ (uintptr_t)rival.lane) & loses));
        node.time = MIN(node.time, rival.time);
    }
    return node;
}

void ptap_merge_take_run(struct merge *merge, struct ptap_decoder *decoder, struct batch *batch)
{
    struct merge_node *tree = merge->tree.items;
    struct merge_lane *lane = tree[1].lane;
    struct record_span span = {lane->record, lane->end, merge->last_time, TIME_MASK};
    for (size_t index = lane->leaf; index > 1; index /= 2)
        span.latest = MIN(span.latest, tree[index ^ 1].time);
    ptap_batch_add_ascending(decoder, batch, &span);
    if (span.at == lane->record)
        return;
    merge->last_time = span.earliest;
    lane->after = span.at;
    tree[1] = replay(tree, (struct merge_node){reopen_window(merge, lane), lane});
}

size_t ptap_merge_take_listed(struct merge *merge, const uint8_t **list, size_t room)
{
    struct merge_node *const tree = merge->tree.items, winner = tree[1];
    const size_t time_offset = merge->sample_time_offset;
    const uint8_t **next = list, **full = list + room;
    uint64_t last_time = merge->last_time;
    do {
        struct merge_lane *lane = winner.lane;
        *next++ = lane->record;
        if (likely(winner.time >= last_time))
            last_time = winner.time;
        else
            merge->out_of_order += winner.time != 0;

        const uint8_t *at = lane->after;
        const size_t left = (size_t)(lane->end - at);
        const size_t size =
            likely(left >= HEADER_SIZE) && likely(load_u32(at) == PERF_RECORD_SAMPLE)
                ? load_u16(at + offsetof(struct perf_event_header, size))
                : 0;
        if (likely(size > time_offset && size <= left && size % WORD == 0)) {
            lane->record = at;
            lane->after = at + size;
            winner.time = load_u64(at + time_offset) & TIME_MASK;
        } else {
            winner.time = reopen_window(merge, lane);
            full = merge_can_give(merge) ? full : next;
        }
        winner = replay(tree, winner);
    } while (next < full);
    tree[1] = winner;
    merge->last_time = last_time;
    return (size_t)(next - list);
}

void ptap_merge_flush(struct merge *merge)
{
    close_windows(merge);
    for (size_t i = 0; i < merge->lanes.count; i++) {
        struct merge_lane *lane = &merge->lanes.items[i];
        /* The next pass reports a corrupt ring. */
        ring_load_head(lane->ring, NULL);
        lane->seen = lane->ring->head;
    }
    merge->deadline = 0;
}
