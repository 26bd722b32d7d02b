/* Records that the caller keeps in a ring. The oldest of them holds the tail back. */
#include "live/ring/ring.h"

/* The index of the first pin that is not before `position`. */
static size_t find_pin(const struct ptap_ring *ring, uint64_t position)
{
    size_t low = ring->oldest_pin, high = ring->pins.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((int64_t)(ring->pins.items[middle].position - position) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of its first word. Every record that is still alive lies within one lap of the tail. */
static uint64_t position_of(const struct ptap_ring *ring, const void *record)
{
    const uintptr_t in_place = (uintptr_t)record - (uintptr_t)ring->data;
    const uint64_t offset =
        in_place < ring->size ? in_place : (uintptr_t)record - (uintptr_t)ring->copy;
    return ring_tail(ring) + ((offset - ring_tail(ring)) & (ring->size - 1));
}

bool ptap_ring_pin(struct ptap_ring *ring, const void *record)
{
    const uint64_t position = position_of(ring, record);
    const size_t index = find_pin(ring, position), later = ring->pins.count - index;
    if (later > 0 && ring->pins.items[index].position == position) {
        ring->pins.items[index].owners++;
        return true;
    }
    if (!array_reserve(&ring->pins, ring->pins.count + 1))
        return false;
    struct ring_pin *pin = &ring->pins.items[index];
    memmove(pin + 1, pin, later * sizeof *pin);
    *pin = (struct ring_pin){position, 1, ((const struct perf_event_header *)record)->size};
    ring->pins.count++;
    return true;
}

/* Released pins leave from the oldest end alone, so that a release moves nothing as a rule. */
static void drop_released_pins(struct ptap_ring *ring)
{
    struct ring_pin *pins = ring->pins.items;
    while (ring->oldest_pin < ring->pins.count && pins[ring->oldest_pin].owners == 0)
        ring->oldest_pin++;
    const size_t kept = ring->pins.count - ring->oldest_pin;
    if (kept > ring->oldest_pin)
        return;
    memmove(pins, pins + ring->oldest_pin, kept * sizeof *pins);
    ring->pins.count = kept;
    ring->oldest_pin = 0;
}

int ptap_ring_hold(struct ptap_ring *ring, const struct perf_event_header *record,
                   struct ptap_error *error)
{
    if (!ring_owns(ring, record) ||
        (int64_t)(ring->position - position_of(ring, record)) < HEADER_SIZE)
        return fail_invalid(error,
                            "cannot hold that record: it is not one that this ring still has");
    return ptap_ring_pin(ring, record) ? 0 : fail_memory(error);
}

void ptap_ring_release(struct ptap_ring *ring, const struct perf_event_header *record)
{
    if (!record)
        return;
    const uint64_t position = position_of(ring, record);
    const size_t index = find_pin(ring, position);
    if (index == ring->pins.count || ring->pins.items[index].position != position ||
        ring->pins.items[index].owners == 0)
        return;
    if (--ring->pins.items[index].owners > 0 || index != ring->oldest_pin)
        return;
    drop_released_pins(ring);
    ring_publish(ring);
}
