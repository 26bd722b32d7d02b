/* The reader's side of a ring. Only ring_load_head() and ring_publish() touch what is shared. */
#ifndef LIVE_RING_RING_H
#define LIVE_RING_RING_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "record/decoded.h"

#include <perftap/ring.h>

enum {
    DEFAULT_RING_SIZE = 256 * KIB,
    /* The tail is published after this share of the ring, not after each record. */
    RING_BATCHES = 16,
    LARGEST_LOST = 72, /* With a full trailer. The kernel may put one in front of any record. */
    /*
     * Sizes are multiples of this, and nearly always of WORD. perf_sample_ustack_size() ends a
     * stack's copy at the top of the address space without rounding, and a 32-bit process may have
     * its stack there. Such a sample leaves the later records half a word out of line.
     */
    RING_GRAIN = 4,
};

struct aux_area {
    const uint8_t *data;
    size_t size;
    uint64_t position; /* Of the first byte not yet given. */
    bool overwrite;
};

/* A record that the caller keeps. */
struct ring_pin {
    uint64_t position;
    uint32_t owners, size;
};

/* Positions run freely and wrap at 2^64, so only their differences mean anything. */
struct ptap_ring {
    const uint8_t *data; /* The kernel's pages, or for a backward ring its snapshot. */
    size_t size;         /* A power of two. */
    uint64_t position;   /* Of the next record. */
    uint64_t head;       /* As last loaded. */
    uint64_t done;       /* The reader has finished with all before this, unless it is pinned. */
    ARRAY(struct ring_pin) pins; /* By position. Those before `oldest_pin` mean nothing. */
    size_t oldest_pin;
    bool backward, overwrite, paused;
    /* The most that it can have held until the head was last loaded, and the tail then. */
    uint64_t fullest, tail_at_load;
    /* Records that wrap or are out of line, each at the offset of its first word; or a snapshot. */
    uint8_t *copy;
    struct perf_event_mmap_page *control;
    const uint8_t *shared_data;
    size_t mapped_size;
    pid_t mapped_by;
    struct ptap_event *event;
    struct aux_area aux;
    struct ptap_control_page page; /* As last given to the caller. */
};

/* Checks a size in bytes, and rounds it up to a power of two of pages. */
int ptap_ring_round_size(uint64_t *size, const char *name, struct ptap_error *error);

/* Explains why `needed` bytes of rings cannot be locked. */
int ptap_ring_refuse_memory(uint64_t needed, struct ptap_error *error);

/* Starts reading the `mapped_size` bytes at `control`. The caller has set the flags. */
int ptap_ring_attach(struct ptap_ring *ring, struct ptap_error *error);

/* Frees what reading has allocated. */
void ptap_ring_detach(struct ptap_ring *ring);

/* Returns whether a record is unread, and loads the head only if it must. */
int ptap_ring_has_records(struct ptap_ring *ring, struct ptap_error *error);

/* Holds a record that has not been released, until ptap_ring_release(). False when out of memory.
 */
bool ptap_ring_pin(struct ptap_ring *ring, const void *record);

/* Takes a snapshot of a backward ring whose output is paused. */
void ptap_ring_copy_backward(struct ptap_ring *ring);

/* Copies `size` bytes from `position` in a circular buffer of `buffer_size`. */
static inline void copy_around(uint8_t *copy, const uint8_t *buffer, size_t buffer_size,
                               uint64_t position, size_t size)
{
    const size_t offset = (size_t)position & (buffer_size - 1);
    const size_t first = size < buffer_size - offset ? size : buffer_size - offset;
    memcpy(copy, buffer + offset, first);
    memcpy(copy + first, buffer, size - first);
}

static inline size_t ring_unread(const struct ptap_ring *ring)
{
    return (size_t)(ring->head - ring->position);
}

static inline bool ring_is_pinned(const struct ptap_ring *ring)
{
    return ring->oldest_pin < ring->pins.count;
}

/* A record that is out of line keeps the whole of its first word, which its copy takes. */
static inline uint64_t ring_tail(const struct ptap_ring *ring)
{
    const uint64_t pin =
        ring_is_pinned(ring) ? ring->pins.items[ring->oldest_pin].position : ring->done;
    return ((int64_t)(pin - ring->done) < 0 ? pin : ring->done) / WORD * WORD;
}

static inline bool ring_owns(const struct ptap_ring *ring, const void *record)
{
    return (uintptr_t)record - (uintptr_t)ring->data < ring->size ||
           (uintptr_t)record - (uintptr_t)ring->copy < ring->size;
}

/* The bytes up to the next multiple of RING_GRAIN are always in one piece. */
static inline const uint8_t *ring_at(const struct ptap_ring *ring, uint64_t position)
{
    return ring->data + ((size_t)position & (ring->size - 1));
}

static inline int ring_load_head(struct ptap_ring *ring, struct ptap_error *error)
{
    if (ring->backward)
        return 0;
    /* Pairs with the barrier in perf_output_put_handle(), so all before the head is written. */
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    /* A 32-bit kernel's head wraps at 2^32, and no ring is that large. */
    const uint32_t unread = (uint32_t)(head - ring->position);
    const uint64_t used = ring->position - ring_tail(ring) + unread;
    if (unlikely(used > ring->size || unread % RING_GRAIN != 0))
        return fail(error, EIO, PTAP_REASON_CORRUPT_RING,
                    "a ring of %zu bytes is corrupt: its head is %llu bytes past its tail",
                    ring->size, (unsigned long long)used);
    ring->head = ring->position + unread;
    ring->fullest = MAX(ring->fullest, ring->head - ring->tail_at_load);
    ring->tail_at_load = ring_tail(ring);
    return 0;
}

static inline void ring_publish(struct ptap_ring *ring)
{
    /* Pairs with the load in __perf_output_begin(), so our reads end before the kernel's writes. */
    if (!ring->backward)
        __atomic_store_n(&ring->control->data_tail, ring_tail(ring), __ATOMIC_RELEASE);
}

/* Gives the kernel the room of every record taken so far, but for pinned ones. */
static inline void ring_release(struct ptap_ring *ring)
{
    if (ring->done != ring->position) {
        ring->done = ring->position;
        ring_publish(ring);
    }
}

static inline bool ring_release_is_due(const struct ptap_ring *ring)
{
    return ring->position - ring->done >= ring->size / RING_BATCHES;
}

/* The bytes from the position on that can be read in place, up to the next release. */
static inline size_t ring_span_size(const struct ptap_ring *ring)
{
    if (unlikely(ring->position % WORD != 0))
        return 0;
    const size_t contiguous = ring->size - ((size_t)ring->position & (ring->size - 1));
    const size_t taken = ring_release_is_due(ring) ? 0 : (size_t)(ring->position - ring->done);
    return MIN(MIN(ring_unread(ring), contiguous), ring->size / RING_BATCHES - taken);
}

/* Finds the next record, aligned and in one piece, and returns its size. The ring is not empty. */
static inline __attribute__((always_inline)) int
ring_peek(struct ptap_ring *ring, const uint8_t **bytes, struct ptap_error *error)
{
    const uint8_t *at = ring_at(ring, ring->position);
    const size_t size =
        load_u16(ring_at(ring, ring->position + offsetof(struct perf_event_header, size)));
    if (unlikely(size < HEADER_SIZE || size % RING_GRAIN != 0 || size > ring_unread(ring)))
        return fail(error, EIO, PTAP_REASON_CORRUPT_RING,
                    "a ring is corrupt: a record gives its size as %zu, with %zu bytes to read",
                    size, ring_unread(ring));
    /* While a copy is in use the kernel cannot go round again, so no other takes its place. */
    if (unlikely(size > (size_t)(ring->data + ring->size - at) || ring->position % WORD != 0)) {
        uint8_t *copy = ring->copy + (size_t)(at - ring->data) / WORD * WORD;
        copy_around(copy, ring->data, ring->size, ring->position, size);
        at = copy;
    }
    *bytes = at;
    return (int)size;
}

/* Ends the life of the last record, and steps over the next, as found by ring_peek(). */
static inline __attribute__((always_inline)) int
ring_take(struct ptap_ring *ring, const uint8_t **bytes, struct ptap_error *error)
{
    if (unlikely(ring_release_is_due(ring)))
        ring_release(ring);
    const int size = ring_peek(ring, bytes, error);
    if (unlikely(size < 0))
        return size;
    ring->position += (size_t)size;
    __builtin_prefetch(ring_at(ring, ring->position + PREFETCH_AHEAD * (size_t)size));
    return size;
}

#endif
