/* A ring in plain memory, and a writer that behaves as the kernel's does. */
#ifndef SUPPORT_SIMULATED_RING_H
#define SUPPORT_SIMULATED_RING_H

#include "live/ring/ring.h"

#include <stdlib.h>

struct simulated_ring {
    struct ptap_ring ring;
    uint8_t *data;
    uint64_t head;
    uint64_t position_mask; /* UINT32_MAX for a 32-bit kernel. */
};

/* The ring ends its allocation, so that a sanitizer sees any read past it. */
static inline void simulated_open(struct simulated_ring *simulated, size_t page_size, size_t size,
                                  uint64_t start, bool backward)
{
    struct perf_event_mmap_page *control = calloc(1, page_size + size);
    if (!control)
        abort();
    control->data_offset = page_size;
    control->data_size = size;
    control->data_head = control->data_tail = start;
    *simulated = (struct simulated_ring){
        .ring = {.control = control, .mapped_size = page_size + size, .backward = backward},
        .data = (uint8_t *)control + page_size,
        .head = start,
        .position_mask = UINT64_MAX,
    };
    if (ptap_ring_attach(&simulated->ring, NULL) < 0)
        abort();
}

static inline void simulated_close(struct simulated_ring *simulated)
{
    ptap_ring_detach(&simulated->ring);
    free(simulated->ring.control);
}

/* Returns false, and drops the record, if there is no room. */
static inline bool simulated_write(struct simulated_ring *simulated, const void *record,
                                   size_t size)
{
    struct perf_event_mmap_page *control = simulated->ring.control;
    const size_t ring_size = (size_t)control->data_size;
    const bool backward = simulated->ring.backward;
    const uint64_t tail = __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE);
    const size_t used =
        (size_t)(backward ? tail - simulated->head : simulated->head - tail) & (ring_size - 1);
    if (!simulated->ring.overwrite && size >= ring_size - used)
        return false;
    const uint64_t start = backward ? simulated->head - size : simulated->head;
    for (size_t at = 0; at < size; at += RING_GRAIN)
        memcpy(simulated->data + ((start + at) & (ring_size - 1)), (const uint8_t *)record + at,
               RING_GRAIN);
    simulated->head = backward ? start : start + size;
    __atomic_store_n(&control->data_head, simulated->head & simulated->position_mask,
                     __ATOMIC_RELEASE);
    return true;
}

#endif
