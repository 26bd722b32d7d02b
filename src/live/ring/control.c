/* What a ring's control page and its event say, apart from the records. */
#include "live/open/event.h"
#include "live/ring/ring.h"

static uint64_t capabilities_of(const struct perf_event_mmap_page *page)
{
    return (page->cap_user_rdpmc ? PTAP_PAGE_USER_RDPMC : 0U) |
           (page->cap_user_time ? PTAP_PAGE_USER_TIME : 0U) |
           (page->cap_user_time_zero ? PTAP_PAGE_USER_TIME_ZERO : 0U) |
           (page->cap_user_time_short ? PTAP_PAGE_USER_TIME_SHORT : 0U);
}

const struct ptap_control_page *ptap_ring_control_page(struct ptap_ring *ring)
{
    const struct perf_event_mmap_page *page = ring->control;
    uint32_t sequence;
    /* perf_event_update_userpage() raises `lock` before and after, perhaps on another CPU. */
    do {
        sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        ring->page = (struct ptap_control_page){
            .capabilities = capabilities_of(page),
            .time_enabled = page->time_enabled,
            .time_running = page->time_running,
            .offset = page->offset,
            .index = page->index,
            .pmc_width = page->pmc_width,
            .time_offset = page->time_offset,
            .clock = {.time_zero = page->time_zero,
                      .time_cycles = page->cap_user_time_short ? page->time_cycles : 0,
                      .time_mask = page->cap_user_time_short ? page->time_mask : 0,
                      .time_mult = page->time_mult,
                      .time_shift = page->time_shift},
        };
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    } while (sequence % 2 != 0 || __atomic_load_n(&page->lock, __ATOMIC_RELAXED) != sequence);
    return &ring->page;
}

int ptap_ring_has_records(struct ptap_ring *ring, struct ptap_error *error)
{
    const int result = ring_unread(ring) > 0 ? 0 : ring_load_head(ring, error);
    return result < 0 ? result : ring_unread(ring) > 0;
}

/* The ring is looked at last, so that no record can come unseen before the end. */
int ptap_ring_state(struct ptap_ring *ring, struct ptap_error *error)
{
    bool is_gone = true;
    const struct ptap_event *writer = ring->event;
    do {
        is_gone = ptap_event_has_hung_up(writer);
    } while (is_gone && (writer = writer->next_writer) != ring->event);
    const int pending = ptap_ring_has_records(ring, error);
    if (pending < 0)
        return pending;
    return (pending ? PTAP_STATE_PENDING : 0) | (is_gone ? PTAP_STATE_GONE : 0);
}
