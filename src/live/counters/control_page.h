/* The first page of an event's mapping, from which a count can be read with no system call. */
#ifndef LIVE_COUNTERS_CONTROL_PAGE_H
#define LIVE_COUNTERS_CONTROL_PAGE_H

#include "base/bytes.h"
#include "live/counters/hardware.h"
#include "live/counters/sums.h"
#include "live/open/event.h"

#include <stdatomic.h>

typedef const struct perf_event_mmap_page control_page;

/* Maps it without a ring. */
int ptap_control_page_map(control_page **page, const struct ptap_event *event,
                          struct ptap_error *error);
/* Takes NULL. */
void ptap_control_page_unmap(control_page *page);

/* ticks * mult >> shift, without overflow in between. */
static inline uint64_t ticks_to_ns(uint64_t ticks, uint32_t mult, unsigned shift)
{
    const uint64_t remainder = ticks & ((UINT64_C(1) << shift) - 1);
    return (ticks >> shift) * mult + (remainder * mult >> shift);
}

static inline uint64_t extend_short_clock(uint64_t ticks, uint64_t cycles, uint64_t mask)
{
    return cycles + ((ticks - cycles) & mask);
}

/*
 * What is read between two equal sequence numbers is whole. The kernel changes the page of a
 * thread's own event on that thread's CPU, so only the compiler has to be kept from reordering.
 */
static inline uint32_t control_page_sequence(control_page *page)
{
    atomic_signal_fence(memory_order_seq_cst);
    const uint32_t sequence = page->lock;
    atomic_signal_fence(memory_order_seq_cst);
    return sequence;
}

/* For the thread that the event follows. False if it is off the hardware, or may not be read. */
__attribute__((always_inline)) static inline bool
control_page_read(control_page *page, uint64_t read_counter(uint32_t number),
                  uint64_t read_ticks(void), struct count_reading *reading)
{
    uint32_t sequence;
    do {
        sequence = control_page_sequence(page);
        const uint32_t index = page->index;
        if (unlikely(index == 0 || index & HARDWARE_METRIC_INDEX || !page->cap_user_rdpmc ||
                     !page->cap_user_time))
            return false;
        /* The kernel starts a counter below zero, so that it overflows at a known point. */
        const unsigned unused = (64U - page->pmc_width) % 64;
        const int64_t counted = (int64_t)(read_counter(index - 1) << unused) >> unused;
        uint64_t ticks = read_ticks();
        if (page->cap_user_time_short)
            ticks = extend_short_clock(ticks, page->time_cycles, page->time_mask);
        const uint64_t since =
            page->time_offset + ticks_to_ns(ticks, page->time_mult, page->time_shift);
        reading->value = (uint64_t)page->offset + (uint64_t)counted;
        reading->enabled = page->time_enabled + since;
        reading->running = page->time_running + since;
    } while (unlikely(control_page_sequence(page) != sequence));
    return true;
}

#endif
