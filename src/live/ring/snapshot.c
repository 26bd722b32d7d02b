/* Backward rings, whose head counts down so that the newest record is the first after it. */
#include "live/ring/ring.h"

static uint64_t load_backward_head(const struct ptap_ring *ring)
{
    /* Pairs with the barrier in perf_output_put_handle(). */
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static size_t size_at(const uint8_t *record)
{
    return load_u16(record + offsetof(struct perf_event_header, size));
}

/* Fills the copy from its end, oldest first and padded to whole words. Returns the bytes filled. */
static size_t copy_reversed(struct ptap_ring *ring, uint64_t head, size_t written)
{
    size_t filled = 0;
    for (size_t copied = 0; copied < written;) {
        const uint64_t position = head + copied;
        const size_t size_offset = offsetof(struct perf_event_header, size);
        const size_t size =
            load_u16(ring->shared_data + ((position + size_offset) & (ring->size - 1)));
        const uint16_t padded = (uint16_t)align_up(size, WORD);
        /* A ring that has not lapped ends in zeros, and one that has in a half-replaced record. */
        if (size < HEADER_SIZE || size % RING_GRAIN != 0 || size > written - copied ||
            padded < size || padded > ring->size - filled)
            break;
        copied += size;
        filled += padded;
        uint8_t *record = ring->copy + ring->size - filled;
        copy_around(record, ring->shared_data, ring->size, position, size);
        memset(record + size, 0, padded - size);
        /* A late writer may have changed it since, and the copy must stay walkable. */
        memcpy(record + size_offset, &padded, sizeof padded);
    }
    return filled;
}

void ptap_ring_copy_backward(struct ptap_ring *ring)
{
    const uint64_t head = load_backward_head(ring) / RING_GRAIN * RING_GRAIN;
    const uint32_t unread = (uint32_t)(ring->control->data_tail - head);
    size_t kept =
        copy_reversed(ring, head, ring->overwrite || unread > ring->size ? ring->size : unread);

    if (ring->overwrite) {
        /* A writer that began before the pause may have replaced the oldest while we copied. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        const uint32_t replaced = (uint32_t)(head - load_backward_head(ring));
        while (kept > 0 && (uint64_t)kept + replaced > ring->size)
            kept -= size_at(ring->copy + ring->size - kept);
    } else {
        /* Pairs with the load in __perf_output_begin(). */
        __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    }
    /* Positions only grow, so that what a merge remembers of them stays in the past. */
    ring->head = align_up(ring->head, ring->size) + ring->size;
    ring->position = ring->done = ring->head - kept;
}

int ptap_ring_snapshot(struct ptap_ring *ring, struct ptap_error *error)
{
    if (!ring->backward)
        return fail_invalid(error, "only a backward ring has snapshots; open it to overwrite");
    if (ring_is_pinned(ring))
        return fail(error, EBUSY, PTAP_REASON_RING_HELD,
                    "a snapshot would replace held records; release them first");
    const bool was_paused = ring->paused;
    const int result = ptap_ring_pause(ring, true, error);
    if (result < 0)
        return result;
    ptap_ring_copy_backward(ring);
    return ptap_ring_pause(ring, was_paused, error);
}
