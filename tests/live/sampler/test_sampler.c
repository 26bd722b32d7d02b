/* What a sampler delivers. */
#include "live/sampling.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

TEST(each_fault_gives_one_sample_in_order_and_only_while_started)
{
    OPEN_FAULTS(.sample_type = PERF_SAMPLE_TID);
    for (int round = 0; round < 2; round++) {
        const struct pages pages = pages_map(1000);
        const struct pages half = {pages.start, 500, pages.page_size};
        sample_touching(half);
        pages_touch(pages);
        for (size_t i = 0; i < half.count; i++) {
            require(next_in(pages, 0));
            assert_int_equal(record->as.sample->addr, (uintptr_t)pages.start + i * pages.page_size);
            assert_int_equal(record->tid, gettid());
            assert_int_equal(record->size, 24);
        }
        assert_int_equal(drain(pages, 0), 0);
        assert_int_equal(error.code, -EAGAIN);
        pages_unmap(pages);
    }
    assert_int_equal(balanced_totals()->lost, 0);
}

TEST(asking_for_the_period_field_does_not_override_the_period)
{
    OPEN_FAULTS(.sample_period = 100, .sample_type = PERF_SAMPLE_PERIOD);
    const struct pages pages = pages_map(1050);
    sample_touching(pages);
    require(next_in(pages, 0));
    assert_int_equal(record->as.sample->period, 100);
    assert_int_equal(drain(pages, 0), 9);
    pages_unmap(pages);
}

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

TEST(a_frequency_gives_samples_with_their_periods_on_the_chosen_clock)
{
    assert_ok(TRY_SAMPLER("cpu-clock:u", .sample_freq = 500, .sample_type = PERF_SAMPLE_TIME,
                          .flags = PTAP_SAMPLER_USE_CLOCKID, .clockid = CLOCK_REALTIME));
    const uint64_t start = clock_ns(CLOCK_REALTIME);
    assert_ok(ptap_sampler_start(sampler));
    while (ptap_sampler_next(sampler, &record, 0, &error) == -EAGAIN)
        for (volatile int i = 0; i < 100000; i++)
            ;
    assert_int_equal(record->type, PERF_RECORD_SAMPLE);
    assert_true(record->fields & PERF_SAMPLE_PERIOD);
    assert_int_equal(record->as.sample->period % 2000000, 0);
    assert_in_range(record->time, start, clock_ns(CLOCK_REALTIME));
}

TEST(events_with_different_fields_share_a_ring)
{
    struct ptap_events *events;
    assert_ok(ptap_events_open(&events, "page-faults:u,minor-faults/period=10/u", &error));
    assert_ok(ptap_events_set(events, 1, PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_CALLCHAIN, &error));
    assert_ok(TRY_SAMPLER(NULL, .events = events));
    ptap_events_close(events);
    assert_null(ptap_sampler_ring(sampler, 1));
    const struct pages pages = pages_map(200);
    sample_touching(pages);
    size_t counts[2] = {0};
    while (next_in(pages, 0)) {
        require(record->event < 2);
        counts[record->event]++;
        assert_int_equal(record->as.sample->callchain_count > 0, record->event == 1);
    }
    assert_int_equal(counts[0], 200);
    assert_int_equal(counts[1], 20);
    assert_int_equal(totals_of(1)->samples, totals_of(1)->count / 10);
    pages_unmap(pages);
}

TEST(a_leader_s_samples_carry_its_group_s_values)
{
    assert_ok(TRY_SAMPLER("{page-faults,minor-faults}:uS", .sample_period = 1));
    const struct pages pages = pages_map(50);
    sample_touching(pages);
    struct ptap_read_value value = {0}, last = {0};
    size_t samples = 0;
    for (; next_in(pages, 0); samples++, last = value) {
        assert_int_equal(record->event, 0);
        assert_ok(ptap_read_get(record->as.sample->read, 1, &value));
        assert_int_equal(value.id, ptap_event_describe(ptap_sampler_event(sampler, 1))->id);
        assert_true(samples == 0 || value.value == last.value + 1);
    }
    assert_int_equal(samples, 50);
    balanced_totals();
    pages_unmap(pages);
}

TEST(large_stacks_and_registers_arrive_intact_though_they_wrap)
{
    static const char mark[] = "a mark on the stack";
    volatile char on_stack[sizeof mark];
    for (size_t i = 0; i < sizeof mark; i++)
        on_stack[i] = mark[i];
    OPEN_FAULTS(.sample_stack_user = 60 << 10, .sample_regs_user = 3, .ring_size = 128 << 10,
                .sample_type = PERF_SAMPLE_TID);
    size_t checked = 0;
    for (int i = 0; i < 20; i++) {
        const struct pages pages = pages_map(1);
        sample_touching(pages);
        for (; next_in(pages, 0); checked++) {
            const struct ptap_sample *sample = record->as.sample;
            assert_true(record->size > 60 << 10);
            assert_int_equal(sample->regs_user->mask, 3);
            assert_non_null(memmem(sample->stack, sample->stack_size, mark, sizeof mark));
        }
        pages_unmap(pages);
    }
    assert_true(checked >= 10 && on_stack[0]);
}

TEST(attaching_tells_of_the_threads_and_mappings_that_exist_and_then_of_new_ones)
{
    char program[4096] = "";
    require(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    prctl(PR_SET_NAME, "before");
    OPEN_FAULTS(.side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP);
    prctl(PR_SET_NAME, "after");

    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), 1);
    const struct ptap_record *first;
    assert_ok(ptap_sampler_hold(sampler, &first, &error));
    bool has_this_code = false;
    while (ptap_sampler_next(sampler, &record, 0, &error) > 0 &&
           record->type == PERF_RECORD_MMAP2) {
        const struct ptap_mmap *mapping = record->as.mmap;
        assert_true(mapping->prot & PROT_EXEC);
        if ((uintptr_t)pages_touch - mapping->addr < mapping->len)
            has_this_code = strcmp(mapping->filename, program) == 0;
    }
    assert_true(has_this_code);
    assert_string_equal(first->as.comm->comm, "before");
    assert_int_equal(first->as.comm->pid, getpid());
    assert_int_equal(first->event, 1);
    assert_string_equal(record->as.comm->comm, "after");
}

TEST(a_flight_recorder_gives_the_newest_unbroken_run_at_each_snapshot)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), fit = page / 24;
    OPEN_FAULTS(.flags = PTAP_SAMPLER_OVERWRITE, .ring_size = page, .sample_type = PERF_SAMPLE_TID);
    const struct pages pages = pages_map(10 * fit);
    sample_touching(pages);
    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), -EAGAIN);
    for (int snapshot = 0; snapshot < 2; snapshot++) {
        assert_ok(ptap_sampler_snapshot(sampler, &error));
        require(next_in(pages, 0));
        size_t index = (size_t)(record->as.sample->addr - (uintptr_t)pages.start) / page;
        assert_in_range(pages.count - index, fit - 5, fit);
        while (next_in(pages, 0))
            assert_int_equal(record->as.sample->addr, (uintptr_t)pages.start + ++index * page);
        assert_int_equal(index, pages.count - 1);
    }
    assert_int_equal(totals_of(0)->lost, PTAP_UNKNOWN);
    pages_unmap(pages);
}

TEST(a_forked_child_can_close_the_sampler_without_harming_its_parent_s)
{
    OPEN_FAULTS(.sample_period = 1);
    const struct pages pages = pages_map(10);
    assert_ok(ptap_sampler_start(sampler));
    const pid_t child = fork();
    if (child == 0) {
        ptap_sampler_close(sampler);
        _exit(0);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
    pages_touch(pages);
    assert_int_equal(drain(pages, 0), 10);
    pages_unmap(pages);
}

#define assert_refused(part, ...) \
    do { \
        assert_true(TRY_SAMPLER("page-faults:u", __VA_ARGS__) < 0); \
        assert_contains(error.message, part); \
        assert_null(sampler); \
    } while (0)

TEST(options_that_would_give_nothing_are_refused_by_name)
{
    assert_refused("sample_freq", .sample_period = 1, .sample_freq = 1);
    assert_refused("wakeup_events", .wakeup_events = 1, .wakeup_watermark = 1);
    assert_refused("without waking", .wakeup_watermark = 1 << 16, .ring_size = 1 << 16);
    assert_refused("clockid", .clockid = CLOCK_MONOTONIC);
    assert_refused("options.flags", .flags = 1 << 30);
    assert_refused("options.side_band", .side_band = 1 << 30);
    assert_refused("sample_regs_user", .sample_type = PERF_SAMPLE_REGS_USER);
    assert_refused("sample_stack_user", .sample_type = PERF_SAMPLE_STACK_USER);
    assert_refused("sample_stack_user", .sample_stack_user = 12);
    assert_refused("branch_sample_type", .sample_type = PERF_SAMPLE_BRANCH_STACK);
    assert_refused("sample_max_stack", .sample_max_stack = 1 << 20);
    assert_refused("at least 131072", .sample_stack_user = 65528, .ring_size = 1 << 16);
    assert_int_equal(count_perf_mappings(), 0);
}

TEST(the_largest_stack_leaves_room_for_the_registers_that_follow_it)
{
    OPEN_FAULTS(.sample_stack_user = 65528, .sample_regs_intr = 3, .ring_size = 512 << 10);
    const struct pages pages = pages_map(1);
    sample_touching(pages);
    require(next_in(pages, 0));
    assert_in_range(record->size, 60 << 10, 61 << 10);
    assert_int_equal(record->as.sample->regs_intr->mask, 3);
    pages_unmap(pages);
}

TEST(a_deferred_callchain_comes_without_being_asked_for_twice)
{
    need_linux(6, 19);
#ifndef __x86_64__
    skip_because("only x86 defers a callchain");
#endif
    assert_ok(TRY_SAMPLER("page-faults/defer_callchain/u", .sample_type = PERF_SAMPLE_CALLCHAIN));
    const struct pages pages = pages_map(10);
    sample_touching(pages);
    size_t promised = 0, delivered = 0;
    while (ptap_sampler_next(sampler, &record, 0, &error) > 0) {
        delivered += record->type == PTAP_RECORD_CALLCHAIN_DEFERRED;
        for (size_t i = 0; is_sample_in(record, pages) && i < record->as.sample->callchain_count;
             i++)
            promised += record->as.sample->callchain[i] == PTAP_CONTEXT_USER_DEFERRED;
    }
    pages_unmap(pages);
    assert_in_range(promised, 1, delivered);
}

static int refuse_frequency(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                            unsigned long flags)
{
    errno = EIO;
    return attr->freq ? -1 : real_open_event(attr, pid, cpu, group_fd, flags);
}

TEST(the_owner_of_an_aux_area_gets_no_frequency)
{
    fake_open_event(refuse_frequency);
    assert_fails(TRY_SAMPLER("dummy:u", .sample_freq = 99, .aux_size = 1), EOPNOTSUPP,
                 PTAP_REASON_UNSUPPORTED, "no AUX area");
}

TEST(an_event_that_inherits_by_itself_gets_the_time_to_merge_by)
{
    assert_ok(TRY_SAMPLER("page-faults/inherit/u", .sample_period = 1));
    assert_true(ptap_events_at(ptap_sampler_events(sampler), 0)->attr->sample_type &
                PERF_SAMPLE_TIME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(each_fault_gives_one_sample_in_order_and_only_while_started),
        SAMPLER_TEST(asking_for_the_period_field_does_not_override_the_period),
        SAMPLER_TEST(a_frequency_gives_samples_with_their_periods_on_the_chosen_clock),
        SAMPLER_TEST(events_with_different_fields_share_a_ring),
        SAMPLER_TEST(a_leader_s_samples_carry_its_group_s_values),
        SAMPLER_TEST(large_stacks_and_registers_arrive_intact_though_they_wrap),
        SAMPLER_TEST(attaching_tells_of_the_threads_and_mappings_that_exist_and_then_of_new_ones),
        SAMPLER_TEST(a_flight_recorder_gives_the_newest_unbroken_run_at_each_snapshot),
        SAMPLER_TEST(a_forked_child_can_close_the_sampler_without_harming_its_parent_s),
        SAMPLER_TEST(options_that_would_give_nothing_are_refused_by_name),
        SAMPLER_TEST(the_largest_stack_leaves_room_for_the_registers_that_follow_it),
        SAMPLER_TEST(a_deferred_callchain_comes_without_being_asked_for_twice),
        SAMPLER_TEST(the_owner_of_an_aux_area_gets_no_frequency),
        SAMPLER_TEST(an_event_that_inherits_by_itself_gets_the_time_to_merge_by),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
