/* The instructions that measuring adds, beside what a program would write by hand. */
#include "guest.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALLOWANCE = 40 };

static void compare(const char *what, uint64_t by_hand, uint64_t ours)
{
    print_message("%s: by hand %" PRIu64 " instructions, perftap %" PRIu64 " (%+d)\n", what,
                  by_hand, ours, (int)(ours - by_hand));
    assert_in_range(ours, 1, by_hand + ALLOWANCE);
}

__attribute__((noinline)) static void switch_by_hand(int fd)
{
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

__attribute__((noinline)) static void switch_by_library(struct ptap_counters *counters)
{
    ptap_counters_start(counters);
    ptap_counters_stop(counters);
}

TEST(an_empty_start_and_stop)
{
    struct ptap_counters *counters = counters_on("instructions:u", NULL);
    struct ptap_count by_hand, ours;
    for (int round = 0; round < 2; round++) { /* The first takes the page faults. */
        switch_by_hand(ptap_event_describe(ptap_counters_event(counters, 0))->fd);
        assert_ok(ptap_counters_lap(counters, &by_hand, 1, &error));
        switch_by_library(counters);
        assert_ok(ptap_counters_lap(counters, &ours, 1, &error));
    }
    compare("an empty start and stop", by_hand.value, ours.value);
    ptap_counters_close(counters);
}

/* The sequence of perf_event_open(2), for an event that is known to be on the first counter. */
static inline __attribute__((always_inline)) void
read_by_hand(const volatile struct perf_event_mmap_page *page, bool with_times,
             struct ptap_count *count)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        uint64_t value = 0, ticks, since = 0;
        if (with_times && page->cap_user_time) {
            __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
            if (page->cap_user_time_short)
                ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
            const uint64_t shift = page->time_shift, mult = page->time_mult;
            since = page->time_offset + (ticks >> shift) * mult +
                    ((ticks & ((UINT64_C(1) << shift) - 1)) * mult >> shift);
        }
        if (with_times) {
            count->time_enabled = page->time_enabled + since;
            count->time_running = page->time_running + since;
        }
        if (page->cap_user_rdpmc && page->index == 1)
            __asm__ volatile("mrs %0, pmevcntr0_el0" : "=r"(value));
        const int unused = 64 - page->pmc_width;
        count->value = (uint64_t)(page->offset + ((int64_t)(value << unused) >> unused));
    } while (page->lock != sequence);
}

__attribute__((noinline)) static void read_value_twice(const void *page,
                                                       struct ptap_count counts[2])
{
    read_by_hand(page, false, &counts[0]);
    read_by_hand(page, false, &counts[1]);
}

__attribute__((noinline)) static void read_all_twice(const void *page, struct ptap_count counts[2])
{
    read_by_hand(page, true, &counts[0]);
    read_by_hand(page, true, &counts[1]);
}

__attribute__((noinline)) static void read_by_library_twice(struct ptap_counters *counters,
                                                            struct ptap_count counts[2])
{
    ptap_counters_read(counters, &counts[0], 1, NULL);
    ptap_counters_read(counters, &counts[1], 1, NULL);
}

TEST(a_read_with_no_system_call)
{
    struct ptap_counters *counters = direct_counters("instructions:u", true);
    const size_t size = (size_t)getpagesize();
    struct perf_event_mmap_page *page =
        mmap(NULL, size, PROT_READ, MAP_SHARED,
             ptap_event_describe(ptap_counters_event(counters, 0))->fd, 0);
    require(page != MAP_FAILED && page->index == 1);
    struct ptap_count value[2], all[2], ours[2];
    for (int round = 0; round < 2; round++) {
        read_value_twice(page, value);
        read_all_twice(page, all);
        read_by_library_twice(counters, ours);
    }
    assert_true(ptap_counters_was_direct(counters));
    compare("a read of the value and its times", all[1].value - all[0].value,
            ours[1].value - ours[0].value);
    print_message("a read of the value alone: by hand %" PRIu64 " instructions\n",
                  value[1].value - value[0].value);
    munmap(page, size);
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_start_and_stop),
        cmocka_unit_test(a_read_with_no_system_call),
    };
    return cmocka_run_group_tests(tests, insist_on_guest, NULL);
}
