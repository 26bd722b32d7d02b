#include "guest.h"

enum { ROUNDS = 1000000 };

__attribute__((noinline)) static void count_spin(struct ptap_counters *counters, uint64_t rounds)
{
    ptap_counters_start(counters);
    spin(rounds);
    ptap_counters_stop(counters);
}

TEST(instructions_and_cycles_are_exact)
{
    struct ptap_counters *counters = counters_on("{instructions,cycles}:u", NULL);
    struct ptap_count least[2], counts[2];
    count_spin(counters, 1);
    assert_ok(ptap_counters_reset(counters, &error));
    count_spin(counters, 1);
    assert_ok(ptap_counters_lap(counters, least, 2, &error));
    count_spin(counters, 1 + ROUNDS);
    assert_ok(ptap_counters_lap(counters, counts, 2, &error));
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(counts[i].state, PTAP_COUNT_EXACT);
        assert_int_equal(counts[i].value - least[i].value, 2ULL * ROUNDS);
    }
    ptap_counters_close(counters);
}

#define SIX_EVENTS \
    "instructions:u,instructions:u,instructions:u,instructions:u,instructions:u,instructions:u"

TEST(twelve_events_on_six_counters_are_estimated_within_one_percent)
{
    enum { INSTRUCTIONS = 400 * ROUNDS };
    struct ptap_counters *counters = counters_on(SIX_EVENTS "," SIX_EVENTS, NULL);
    struct ptap_count counts[12];
    count_spin(counters, INSTRUCTIONS / 2);
    assert_int_equal(ptap_counters_read(counters, counts, 12, &error), 12);
    for (size_t i = 0; i < 12; i++) {
        assert_int_equal(counts[i].state, PTAP_COUNT_ESTIMATED);
        assert_in_range(counts[i].value, INSTRUCTIONS / 3, INSTRUCTIONS / 3 * 2);
        assert_in_range(counts[i].scaled, INSTRUCTIONS / 100 * 99, INSTRUCTIONS / 100 * 101);
    }
    ptap_counters_close(counters);
}

TEST(a_group_that_finds_no_room_never_runs)
{
    struct ptap_counters *counters = counters_on("instructions:uD,{" SIX_EVENTS "}", NULL);
    struct ptap_count counts[7];
    count_spin(counters, 10ULL * ROUNDS);
    assert_int_equal(ptap_counters_read(counters, counts, 7, &error), 7);
    assert_int_equal(counts[0].state, PTAP_COUNT_EXACT);
    for (size_t i = 1; i < 7; i++) {
        assert_int_equal(counts[i].state, PTAP_COUNT_NEVER_RAN);
        require(counts[i].value == PTAP_UNKNOWN && counts[i].time_enabled > 0);
    }
    ptap_counters_close(counters);
}

TEST(a_pinned_event_that_finds_no_room_never_runs)
{
    struct ptap_counters *counters = counters_on("{" SIX_EVENTS "}:D,instructions:uD", NULL);
    struct ptap_count counts[7];
    count_spin(counters, ROUNDS);
    assert_int_equal(ptap_counters_read(counters, counts, 7, &error), 7);
    assert_int_equal(counts[5].state, PTAP_COUNT_EXACT);
    assert_int_equal(counts[6].state, PTAP_COUNT_NEVER_RAN);
    ptap_counters_close(counters);
}

TEST(a_group_larger_than_the_pmu_is_refused_unless_it_is_weak)
{
    struct ptap_counters *counters;
    assert_fails(ptap_counters_open(&counters, "{" SIX_EVENTS "," SIX_EVENTS "}", NULL, &error),
                 EINVAL, PTAP_REASON_GROUP, "more counters than there are");
    counters = counters_on("{" SIX_EVENTS "," SIX_EVENTS "}:W", NULL);
    struct ptap_count counts[12];
    count_spin(counters, 20ULL * ROUNDS);
    assert_int_equal(ptap_counters_read(counters, counts, 12, &error), 12);
    assert_contains(note_with(counters, PTAP_REASON_GROUP)->message, "new group");
    assert_in_range(counts[11].scaled, 38 * ROUNDS, 42 * ROUNDS);
    ptap_counters_close(counters);
}

TEST(an_event_that_the_cpu_lacks_is_left_out)
{
    struct ptap_counters *counters = counters_on("LLC-load-misses:u,instructions:u", NULL);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_UNSUPPORTED);
    assert_contains(note_with(counters, PTAP_REASON_UNSUPPORTED)->message, "this CPU");
    ptap_counters_close(counters);
}

TEST(cycles_are_sampled_at_their_period_in_the_loop_that_takes_them)
{
    enum { PERIOD = 200000, SAMPLES = 100, FUNCTION_SIZE = 64 };
    const struct ptap_sampler_options options = {.size = sizeof options, .sample_period = PERIOD};
    struct ptap_counters *idle = counters_on("dummy:u", NULL);
    struct ptap_sampler *sampler;
    assert_ok(ptap_sampler_open(&sampler, "cycles:u", &options, &error));
    assert_ok(ptap_sampler_start(sampler));
    count_spin(idle, SAMPLES * PERIOD / 2 + PERIOD / 4);
    assert_ok(ptap_sampler_stop(sampler));
    size_t samples = 0;
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;)
        samples += record->type == PERF_RECORD_SAMPLE &&
                   record->as.sample->ip - (uintptr_t)count_spin < FUNCTION_SIZE;
    assert_in_range(samples, SAMPLES - 1, SAMPLES);
    ptap_sampler_close(sampler);
    ptap_counters_close(idle);
}

__attribute__((noinline)) static uint64_t read_around_spin(struct ptap_counters *counters,
                                                           uint64_t rounds)
{
    struct ptap_count before[2], after[2];
    ptap_counters_read(counters, before, 2, NULL);
    spin(rounds);
    ptap_counters_read(counters, after, 2, NULL);
    assert_int_equal(after[0].state, PTAP_COUNT_EXACT);
    return after[0].value - before[0].value;
}

TEST(direct_reads_are_exact_and_make_no_system_call)
{
    struct ptap_counters *calls = counters_on("raw_syscalls:sys_enter", NULL);
    struct ptap_counters *counters = direct_counters("{instructions,cycles}:u", true);
    assert_null(ptap_counters_note(counters, 0));
    ptap_counters_start(calls);
    const uint64_t least = read_around_spin(counters, 1);
    assert_int_equal(read_around_spin(counters, 1 + 1000) - least, 2 * 1000);
    ptap_counters_stop(calls);
    assert_true(ptap_counters_was_direct(counters));
    assert_int_equal(first_count(calls).value, 1); /* The stop. */

    /* A stopped event is not on the hardware. The two ways of reading agree. */
    const struct ptap_count direct = first_count(counters);
    ptap_counters_stop(counters);
    const struct ptap_count stopped = first_count(counters);
    assert_false(ptap_counters_was_direct(counters));
    assert_in_range(stopped.value, direct.value, direct.value + 500);
    assert_in_range(stopped.time_enabled, direct.time_enabled, direct.time_enabled + 100000);
    ptap_counters_close(counters);
    ptap_counters_close(calls);
    assert_int_equal(count_perf_mappings(), 0);
}

TEST(direct_reads_stay_right_past_the_width_of_the_counter)
{
    struct ptap_counters *counters = direct_counters("cycles:u", true);
    const uint64_t cycles = UINT64_C(4400) * ROUNDS;
    assert_in_range(read_around_spin(counters, cycles / 2), cycles, cycles + 1000);
    assert_true(ptap_counters_was_direct(counters));
    ptap_counters_close(counters);
}

TEST(direct_reads_fall_back_until_the_sysctl_allows_them)
{
    struct ptap_counters *counters = direct_counters("instructions:u", false);
    assert_contains(note_with(counters, PTAP_REASON_NO_DIRECT_READ)->message, "perf_user_access=1");
    assert_in_range(read_around_spin(counters, ROUNDS), 2ULL * ROUNDS, 2 * ROUNDS + 500);
    assert_false(ptap_counters_was_direct(counters));
    ptap_counters_close(counters);
}

static bool reads_by_a_call(void *counters)
{
    return first_count(counters).value > 2ULL * ROUNDS && !ptap_counters_was_direct(counters);
}

static void *read_in_thread(void *counters)
{
    return reads_by_a_call(counters) ? counters : NULL;
}

TEST(another_thread_and_a_forked_child_do_not_read_directly)
{
    struct ptap_counters *counters = direct_counters("instructions:u", true);
    spin(ROUNDS);
    assert_in_child(reads_by_a_call, counters);
    pthread_t thread;
    void *result = NULL;
    require(pthread_create(&thread, NULL, read_in_thread, counters) == 0);
    require(pthread_join(thread, &result) == 0 && result);
    assert_false(reads_by_a_call(counters));
    ptap_counters_close(counters);
}

TEST(the_hardware_clock_converts_to_the_time_of_a_sample)
{
    const struct ptap_sampler_options options = {.size = sizeof options, .sample_period = 1};
    struct ptap_sampler *sampler;
    struct ptap_clock clock;
    const struct pages page = pages_map(1);
    assert_ok(ptap_clock_get(&clock, &error));
    assert_ok(ptap_sampler_open(&sampler, "page-faults:u", &options, &error));
    const uint64_t before = ptap_clock_ticks();
    ptap_sampler_start(sampler);
    pages_touch(page);
    ptap_sampler_stop(sampler);
    const uint64_t after = ptap_clock_ticks();
    const struct ptap_record *record;
    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), 1);
    assert_in_range(record->time, ptap_clock_to_time(&clock, before),
                    ptap_clock_to_time(&clock, after));
    assert_in_range(ptap_clock_to_ticks(&clock, record->time), before, after);
    ptap_sampler_close(sampler);
    pages_unmap(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_and_cycles_are_exact),
        cmocka_unit_test(twelve_events_on_six_counters_are_estimated_within_one_percent),
        cmocka_unit_test(a_group_that_finds_no_room_never_runs),
        cmocka_unit_test(a_pinned_event_that_finds_no_room_never_runs),
        cmocka_unit_test(a_group_larger_than_the_pmu_is_refused_unless_it_is_weak),
        cmocka_unit_test(an_event_that_the_cpu_lacks_is_left_out),
        cmocka_unit_test(cycles_are_sampled_at_their_period_in_the_loop_that_takes_them),
        cmocka_unit_test(direct_reads_are_exact_and_make_no_system_call),
        cmocka_unit_test(direct_reads_stay_right_past_the_width_of_the_counter),
        cmocka_unit_test(direct_reads_fall_back_until_the_sysctl_allows_them),
        cmocka_unit_test(another_thread_and_a_forked_child_do_not_read_directly),
        cmocka_unit_test(the_hardware_clock_converts_to_the_time_of_a_sample),
    };
    return cmocka_run_group_tests(tests, insist_on_guest, NULL);
}
