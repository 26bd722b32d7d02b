#include "live/sampler/holds.h"
#include "base/array.h"

#include <stdlib.h>

struct held {
    struct decoded decoded; /* First, since the record that it starts with stands for the whole. */
    struct held *older, *newer;
    uint64_t position;
    size_t list;
};

/* A LOST with a full trailer, which the kernel may put in front of any record. */
enum { LARGEST_LOST = 72 };

bool ptap_holds_init(struct holds *holds, struct ptap_ring *const *rings, size_t ring_count)
{
    *holds = (struct holds){rings, ring_count, calloc(ring_count + 1, sizeof *holds->lists)};
    return holds->lists != NULL;
}

static void free_chain(struct held *held)
{
    while (held) {
        struct held *newer = held->newer;
        free(held);
        held = newer;
    }
}

void ptap_holds_free(struct holds *holds)
{
    for (size_t i = 0; holds->lists && i <= holds->ring_count; i++)
        free_chain(holds->lists[i].oldest);
    free_chain(holds->spare);
    free(holds->lists);
}

static void pin_oldest(struct holds *holds, size_t index)
{
    if (index == holds->ring_count)
        return;
    struct ptap_ring *ring = holds->rings[index];
    const struct held *oldest = holds->lists[index].oldest;
    ring->pinned = oldest != NULL;
    ring->pin = oldest ? oldest->position : 0;
    /* All before a pin has been read, and the tail must not step back when the pin goes. */
    if (oldest && (int64_t)(ring->pin - ring->done) > 0)
        ring->done = ring->pin;
    ring_publish(ring);
}

const struct ptap_record *ptap_holds_add(struct holds *holds, const struct ptap_record *record,
                                         size_t index)
{
    struct held *held = holds->spare;
    if (held)
        holds->spare = held->newer;
    else if (!(held = malloc(sizeof *held)))
        return NULL;
    ptap_decoded_clone(&held->decoded, record);
    held->position = index < holds->ring_count ? holds->rings[index]->position - record->size : 0;
    held->list = index;

    struct held_list *list = &holds->lists[index];
    held->older = list->newest;
    held->newer = NULL;
    *(held->older ? &held->older->newer : &list->oldest) = list->newest = held;
    holds->count++;
    if (!held->older)
        pin_oldest(holds, index);
    return &held->decoded.record;
}

void ptap_holds_release(struct holds *holds, const struct ptap_record *record)
{
    struct held *held = (struct held *)record;
    struct held_list *list = &holds->lists[held->list];
    *(held->older ? &held->older->newer : &list->oldest) = held->newer;
    *(held->newer ? &held->newer->older : &list->newest) = held->older;
    holds->count--;
    if (!held->older)
        pin_oldest(holds, held->list);
    held->newer = holds->spare;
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

int ptap_holds_check_room(const struct holds *holds, const struct perf_event_attr *wakeup,
                          struct ptap_error *error)
{
    for (size_t i = 0; holds->count > 0 && i < holds->ring_count; i++) {
        const struct ptap_ring *ring = holds->rings[i];
        const struct held_list *list = &holds->lists[i];
        if (!list->oldest || ring->backward)
            continue;
        const size_t record_size =
            MAX(list->oldest->decoded.record.size, list->newest->decoded.record.size);
        const size_t room = ring->size - (size_t)(ring->head - ring->pin);
        if (room <= bytes_to_wake(ring, wakeup, record_size) + record_size + LARGEST_LOST)
            return fail(error, ENOBUFS, PTAP_REASON_RING_HELD,
                        "held records leave %zu bytes of a ring's %zu, too few to wake the reader; "
                        "release the oldest, or copy records to keep them",
                        room, ring->size);
    }
    return 0;
}
