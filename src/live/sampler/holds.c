#include "live/sampler/holds.h"
#include "base/array.h"

#include <stdlib.h>

struct held {
    struct decoded decoded; /* First, since the record that it starts with stands for the whole. */
    struct held *older, *newer;
    struct ptap_ring *ring;
};

static void free_chain(struct held *held)
{
    while (held) {
        struct held *older = held->older;
        free(held);
        held = older;
    }
}

void ptap_holds_free(struct holds *holds)
{
    free_chain(holds->newest);
    free_chain(holds->spare);
}

const struct ptap_record *ptap_holds_add(struct holds *holds, const struct ptap_record *record,
                                         struct ptap_ring *ring)
{
    if (!holds->spare && !(holds->spare = calloc(1, sizeof *holds->spare)))
        return NULL;
    if (ring && !ptap_ring_pin(ring, record->bytes))
        return NULL;
    struct held *held = holds->spare;
    holds->spare = held->older;
    ptap_decoded_clone(&held->decoded, record);
    held->ring = ring;
    held->older = holds->newest;
    held->newer = NULL;
    if (held->older)
        held->older->newer = held;
    holds->newest = held;
    holds->count++;
    return &held->decoded.record;
}

void ptap_holds_release(struct holds *holds, const struct ptap_record *record)
{
    struct held *held = (struct held *)record;
    if (held->ring)
        ptap_ring_release(held->ring, record->bytes);
    if (held->older)
        held->older->newer = held->newer;
    *(held->newer ? &held->newer->older : &holds->newest) = held->older;
    holds->count--;
    held->older = holds->spare;
    holds->spare = held;
}

/* Whatever the attr says, the kernel also wakes the reader at each half of the ring. */
static uint64_t bytes_to_wake(const struct ptap_ring *ring, const struct perf_event_attr *attr,
                              size_t record_size)
{
    if (attr->watermark && attr->wakeup_watermark)
        return attr->wakeup_watermark;
    const uint64_t by_samples = (uint64_t)attr->wakeup_events * record_size;
    return by_samples ? MIN(by_samples, ring->size / 2) : ring->size / 2;
}

int ptap_holds_check_room(const struct ptap_ring *ring, const struct perf_event_attr *wakeup,
                          struct ptap_error *error)
{
    if (!ring_is_pinned(ring) || ring->backward)
        return 0;
    const struct ring_pin *pins = ring->pins.items;
    const size_t record_size = MAX(pins[ring->oldest_pin].size, pins[ring->pins.count - 1].size);
    const size_t room = ring->size - (size_t)(ring->head - ring_tail(ring));
    if (room > bytes_to_wake(ring, wakeup, record_size) + record_size + LARGEST_LOST)
        return 0;
    return fail(error, ENOBUFS, PTAP_REASON_RING_HELD,
                "held records leave %zu bytes of a ring's %zu, too few to wake the reader; "
                "release the oldest, or copy records to keep them",
                room, ring->size);
}
