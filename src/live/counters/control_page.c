#include "live/counters/control_page.h"
#include "live/counters/hardware.h"

#include <perftap/clock.h>
#include <sys/mman.h>
#include <unistd.h>

int ptap_control_page_map(control_page **page, const struct ptap_event *event,
                          struct ptap_error *error)
{
    void *mapping = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, event->info.fd, 0);
    *page = mapping == MAP_FAILED ? NULL : mapping;
    if (*page)
        return 0;
    if (errno == EPERM)
        return fail(error, EPERM, PTAP_REASON_LOCKED_MEMORY,
                    "cannot map an event's control page: this user's rings take all the memory "
                    "that may be locked; raise `ulimit -l`");
    return fail_errno(error, "cannot map an event's control page");
}

void ptap_control_page_unmap(control_page *page)
{
    if (page)
        munmap((void *)page, (size_t)getpagesize());
}

static bool copy_clock(control_page *page, struct ptap_clock *clock)
{
    uint32_t sequence;
    bool is_offered;
    do {
        sequence = control_page_sequence(page);
        is_offered = page->cap_user_time_zero;
        *clock = (struct ptap_clock){
            .time_zero = page->time_zero,
            .time_cycles = page->cap_user_time_short ? page->time_cycles : 0,
            .time_mask = page->cap_user_time_short ? page->time_mask : 0,
            .time_mult = page->time_mult,
            .time_shift = page->time_shift,
        };
    } while (control_page_sequence(page) != sequence);
    return is_offered;
}

int ptap_clock_get(struct ptap_clock *clock, struct ptap_error *error)
{
    const struct opening opening = ptap_event_dummy("the clock");
    struct ptap_event *event;
    control_page *page = NULL;
    int result = ptap_event_open_as(&event, &opening, error);
    if (result == 0)
        result = ptap_control_page_map(&page, event, error);
    if (page && !copy_clock(page, clock))
        result = fail(error, EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                      "the kernel does not take perf time from a steady hardware clock here, as is "
                      "usual in a virtual machine; stamp records by CLOCK_MONOTONIC instead");
    ptap_control_page_unmap(page);
    ptap_event_close(event);
    return result;
}

uint64_t ptap_clock_ticks(void)
{
    return hardware_ticks();
}

static bool is_usable(const struct ptap_clock *clock)
{
    return clock->time_mult != 0 && clock->time_shift <= 32;
}

uint64_t ptap_clock_to_time(const struct ptap_clock *clock, uint64_t ticks)
{
    if (!is_usable(clock))
        return PTAP_UNKNOWN;
    if (clock->time_mask)
        ticks = extend_short_clock(ticks, clock->time_cycles, clock->time_mask);
    return clock->time_zero + ticks_to_ns(ticks, clock->time_mult, clock->time_shift);
}

uint64_t ptap_clock_to_ticks(const struct ptap_clock *clock, uint64_t time)
{
    if (!is_usable(clock))
        return PTAP_UNKNOWN;
    const uint64_t since = time - clock->time_zero;
    const uint64_t ticks = (since / clock->time_mult << clock->time_shift) +
                           (since % clock->time_mult << clock->time_shift) / clock->time_mult;
    return clock->time_mask ? ticks & clock->time_mask : ticks;
}
