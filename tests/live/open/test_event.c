#include "live/counting.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void touch_while_enabled(struct ptap_event *event, size_t count, uint32_t flags)
{
    const struct pages pages = pages_map(count);
    ptap_event_enable(event, flags, NULL);
    pages_touch(pages);
    ptap_event_disable(event, flags, NULL);
    pages_unmap(pages);
}

/* Leaves it at 0, with its code faulted in. */
static struct ptap_event *warmed(struct ptap_event *event)
{
    touch_while_enabled(event, 1, 0);
    assert_ok(ptap_event_reset(event, PERF_IOC_FLAG_GROUP, &error));
    return event;
}

static size_t count_samples(struct ptap_ring *ring)
{
    size_t count = 0;
    for (const struct perf_event_header *record; ptap_ring_next(ring, &record, &error) > 0;)
        count += record->type == PERF_RECORD_SAMPLE;
    return count;
}

static struct perf_event_attr sampling_attr(uint64_t period)
{
    struct perf_event_attr attr = faults_attr();
    attr.sample_period = period;
    return attr;
}

TEST(an_event_describes_itself_and_closes_on_exec)
{
    struct ptap_event *event = event_on_self(faults_attr());
    const struct ptap_event_info *info = ptap_event_describe(event);
    assert_int_equal(info->tid, getpid());
    assert_int_equal(info->cpu, -1);
    assert_int_equal(info->attr->config, PERF_COUNT_SW_PAGE_FAULTS);
    assert_int_equal(fcntl(info->fd, F_GETFD), FD_CLOEXEC);
    ptap_event_close(event);
    ptap_event_close(NULL);
}

TEST(a_group_is_read_in_all_32_formats)
{
    for (uint64_t format = 0; format < 32; format++) {
        struct perf_event_attr attr = faults_attr();
        attr.read_format = format;
        struct ptap_event *leader = event_on_self(attr), *member;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
        assert_ok(ptap_event_open(&member, &attr, 0, -1, leader, 0, &error));
        touch_while_enabled(warmed(leader), 40, PERF_IOC_FLAG_GROUP);
        const struct ptap_read *values;
        struct ptap_read_value last;
        assert_int_equal(value_of(leader), 40);
        assert_ok(ptap_event_read(member, &values, &error));
        assert_int_equal(values->count, format & PERF_FORMAT_GROUP ? 2 : 1);
        assert_int_equal(values->time_enabled > 0, !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED));
        assert_ok(ptap_read_get(values, (size_t)values->count - 1, &last));
        assert_int_equal(last.value, 0);
        assert_int_equal(last.id, format & PERF_FORMAT_ID ? ptap_event_describe(member)->id : 0);
        assert_int_equal(last.lost, format & PTAP_FORMAT_LOST ? 0 : PTAP_UNKNOWN);
        ptap_event_close(format % 2 ? leader : member);
        ptap_event_close(format % 2 ? member : leader);
    }
}

TEST(a_changed_period_takes_effect)
{
    struct ptap_event *event = event_on_self(sampling_attr(1000));
    struct ptap_ring *ring;
    assert_ok(ptap_ring_open(&ring, event, NULL, &error));
    assert_ok(ptap_event_set_period(event, 10, &error));
    touch_while_enabled(event, 500, 0);
    assert_in_range(count_samples(ring), 50, 52);
    assert_int_equal(ptap_event_describe(event)->attr->sample_period, 10);
    assert_fails(ptap_event_set_period(event, 0, &error), EINVAL, PTAP_REASON_PERIOD_RANGE,
                 "from 1");
    ptap_ring_close(ring);
    ptap_event_close(event);
}

TEST(a_refresh_gives_that_many_samples)
{
    struct ptap_event *event = event_on_self(sampling_attr(1));
    struct ptap_ring *ring;
    assert_ok(ptap_ring_open(&ring, event, NULL, &error));
    assert_ok(ptap_event_refresh(event, 7, &error));
    cause_page_faults(100);
    assert_int_equal(count_samples(ring), 7);
    ptap_ring_close(ring);
    ptap_event_close(event);
}

TEST(output_goes_to_another_event_s_ring_and_then_nowhere)
{
    struct ptap_event *owner = event_on_self(sampling_attr(1));
    struct ptap_event *event = warmed(event_on_self(sampling_attr(1)));
    struct ptap_ring *ring;
    assert_fails(ptap_event_set_output(event, owner, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "map the owner's ring first");
    assert_ok(ptap_ring_open(&ring, owner, NULL, &error));
    assert_ok(ptap_event_set_output(event, owner, &error));
    touch_while_enabled(event, 30, 0);
    assert_ok(ptap_event_set_output(event, NULL, &error));
    touch_while_enabled(event, 30, 0);
    assert_int_equal(count_samples(ring), 30);
    ptap_event_close(event);
    ptap_ring_close(ring);
    ptap_event_close(owner);
}

TEST(a_control_that_does_not_fit_the_event_says_why)
{
    const enum ptap_reason invalid = PTAP_REASON_INVALID_ARGUMENT;
    struct ptap_event *event = event_on_self(faults_attr());
    assert_fails(ptap_event_refresh(event, 1, &error), EINVAL, invalid, "only counts");
    assert_fails(ptap_event_set_period(event, 5, &error), EINVAL, invalid, "only counts");
    assert_fails(ptap_event_move_breakpoint(event, 8, 8, 2, &error), EINVAL, invalid, "breakpoint");
    assert_fails(ptap_event_set_filter(event, "a == 1", &error), EINVAL, PTAP_REASON_FILTER,
                 "only tracepoints");
    ptap_event_close(event);
}

TEST(a_failed_ioctl_is_returned)
{
    struct ptap_counters *counters = counters_on("faults:u", NULL);
    struct ptap_event *event = ptap_counters_event(counters, 0);
    const int fd = ptap_event_describe(event)->fd, kept = dup(fd);
    close(fd);
    assert_fails(ptap_event_enable(event, 0, &error), EBADF, PTAP_REASON_SYSTEM, "cannot enable");
    assert_fails(ptap_event_disable(event, 0, &error), EBADF, PTAP_REASON_SYSTEM, "cannot disable");
    assert_fails(ptap_event_reset(event, 0, &error), EBADF, PTAP_REASON_SYSTEM, "cannot reset");
    assert_int_equal(ptap_counters_start(counters), -EBADF);
    assert_int_equal(ptap_counters_stop(counters), -EBADF);
    assert_fails(ptap_counters_reset(counters, &error), EBADF, PTAP_REASON_SYSTEM, "faults:u");
    require(dup2(kept, fd) == fd);
    close(kept);
    ptap_counters_close(counters);
}

static volatile long variables[8];

static void write_to(size_t index, long times)
{
    for (long i = 0; i < times; i++)
        variables[index] = i;
}

static struct perf_event_attr watch_attr(uintptr_t address, uint64_t length)
{
    struct perf_event_attr attr = faults_attr();
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.config = 0;
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = address;
    attr.bp_len = length;
    return attr;
}

static int move_to(struct ptap_event *event, size_t index, uint64_t length)
{
    return ptap_event_move_breakpoint(event, (uintptr_t)&variables[index], length, HW_BREAKPOINT_W,
                                      &error);
}

TEST(a_watchpoint_moves_and_stays_enabled_or_not)
{
    struct ptap_counters *counters = counters_on(watchpoint_on(variables), NULL);
    struct ptap_event *event = ptap_counters_event(counters, 0);
    assert_ok(move_to(event, 1, sizeof(long)));
    write_to(1, 1000);
    ptap_counters_start(counters);
    write_to(0, 1000);
    write_to(1, 1);
    assert_fails(move_to(event, 3, 100), EINVAL, PTAP_REASON_BREAKPOINT_LENGTH, "1, 2, 4 or 8");
    write_to(1, 10);
    assert_ok(move_to(event, 2, sizeof(long)));
    write_to(1, 1000);
    write_to(2, 100);
    assert_int_equal(first_count(counters).value, 111);
    ptap_counters_close(counters);
}

__attribute__((noinline)) static void called(void)
{
    __asm__ volatile("");
}

TEST(an_execute_breakpoint_needs_no_length)
{
    watchpoint_on(variables);
    char text[64];
    snprintf(text, sizeof text, "mem:%#jx:x:u", (uintmax_t)(uintptr_t)called);
    struct ptap_counters *counters = counters_on(text, NULL);
    ptap_counters_start(counters);
    for (int i = 0; i < 1000; i++)
        called();
    assert_int_equal(first_count(counters).value, 1000);
    ptap_counters_close(counters);
}

static int open_alone(struct ptap_event **event, struct perf_event_attr attr)
{
    return ptap_event_open(event, &attr, 0, -1, NULL, 0, &error);
}

TEST(each_breakpoint_rule_has_its_own_refusal)
{
    enum { MOST_SLOTS = 32 };
    watchpoint_on(variables);
    const uintptr_t address = (uintptr_t)variables;
    struct ptap_event *events[MOST_SLOTS] = {0};
#if defined(__x86_64__) || defined(__i386__)
    assert_fails(open_alone(events, watch_attr(address, 3)), EINVAL, PTAP_REASON_BREAKPOINT_LENGTH,
                 "1, 2, 4 or 8");
    assert_fails(open_alone(events, watch_attr(address + 1, 4)), EINVAL,
                 PTAP_REASON_BREAKPOINT_ALIGNMENT, "aligned");
    struct perf_event_attr reads = watch_attr(address, 4);
    reads.bp_type = HW_BREAKPOINT_R;
    assert_fails(open_alone(events, reads), EINVAL, PTAP_REASON_BREAKPOINT_ACCESS, "use rw");
#endif
    int result = 0;
    for (size_t i = 0; result == 0 && i < MOST_SLOTS; i++)
        result = open_alone(&events[i], watch_attr(address, 4));
    assert_fails(result, ENOSPC, PTAP_REASON_BREAKPOINT_SLOTS, "slots are in use");
    for (size_t i = 0; i < MOST_SLOTS; i++)
        ptap_event_close(events[i]);
}

enum { TRAP_FROM_PERF = 6, SIGNAL_DATA = 0x5eed };
static volatile sig_atomic_t traps;

/* The kernel puts sig_data after si_addr. */
static void on_trap(int number, siginfo_t *information, void *context)
{
    (void)number, (void)context;
    unsigned long data;
    memcpy(&data, (char *)information + offsetof(siginfo_t, si_addr) + sizeof(void *), sizeof data);
    traps += information->si_code == TRAP_FROM_PERF && data == SIGNAL_DATA;
}

TEST(each_overflow_raises_sigtrap_with_the_event_s_data)
{
    struct ptap_events *events;
    struct ptap_counters *counters;
    assert_ok(ptap_events_open(&events, "page-faults:u", &error));
    assert_ok(ptap_events_set(events, 0, PTAP_ATTR_SAMPLE_PERIOD, 100, &error));
    assert_ok(ptap_events_set(events, 0, PTAP_ATTR_SIGTRAP, 1, &error));
    assert_ok(ptap_events_set(events, 0, PTAP_ATTR_REMOVE_ON_EXEC, 1, &error));
    assert_ok(ptap_events_set(events, 0, PTAP_ATTR_SIG_DATA, SIGNAL_DATA, &error));
    assert_ok(ptap_counters_open(&counters, NULL, COUNTING(.events = events), &error));
    ptap_events_close(events);
    struct sigaction former;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
              &former);
    ptap_counters_start(counters);
    cause_page_faults(500);
    ptap_counters_close(counters);
    sigaction(SIGTRAP, &former, NULL);
    assert_int_equal(traps, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_describes_itself_and_closes_on_exec),
        cmocka_unit_test(a_group_is_read_in_all_32_formats),
        cmocka_unit_test(a_changed_period_takes_effect),
        cmocka_unit_test(a_refresh_gives_that_many_samples),
        cmocka_unit_test(output_goes_to_another_event_s_ring_and_then_nowhere),
        cmocka_unit_test(a_control_that_does_not_fit_the_event_says_why),
        cmocka_unit_test(a_failed_ioctl_is_returned),
        cmocka_unit_test(a_watchpoint_moves_and_stays_enabled_or_not),
        cmocka_unit_test(an_execute_breakpoint_needs_no_length),
        cmocka_unit_test(each_breakpoint_rule_has_its_own_refusal),
        cmocka_unit_test(each_overflow_raises_sigtrap_with_the_event_s_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
