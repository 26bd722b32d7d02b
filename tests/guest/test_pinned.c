/* Pinned events that lose the PMU for a while, and events on some of the CPUs. */
#include "guest.h"

#include <unistd.h>

enum { ROUNDS = 5000000 };

#define SIX \
    "instructions:u,instructions:u,instructions:u,instructions:u,instructions:u,instructions:u"

/* Pinned events of a CPU come before those of its threads. */
static void spin_without_pmu(void)
{
    struct ptap_counters *hog = counters_on("{" SIX "}:D", TARGET(.scope = PTAP_SCOPE_CPUS));
    ptap_counters_start(hog);
    usleep(1000);
    spin(ROUNDS);
    ptap_counters_close(hog);
}

static void assert_two_of_three_were_counted(struct ptap_count count)
{
    assert_int_equal(count.state, PTAP_COUNT_ESTIMATED);
    assert_in_range(count.value, 4 * ROUNDS, 4 * ROUNDS + ROUNDS / 10);
    assert_in_range(count.scaled, 5.8 * ROUNDS, 6.6 * ROUNDS);
}

TEST(a_start_does_not_hide_the_time_that_a_pinned_event_lost)
{
    for (int is_direct = false; is_direct <= true; is_direct++) {
        struct ptap_counters *counters = is_direct ? direct_counters("instructions:uD", true)
                                                   : counters_on("instructions:uD", NULL);
        ptap_counters_start(counters);
        spin(ROUNDS);
        assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
        assert_int_equal(ptap_counters_was_direct(counters), is_direct);
        spin_without_pmu();
        assert_int_equal(first_count(counters).state, PTAP_COUNT_NEVER_RAN);
        ptap_counters_start(counters);
        spin(ROUNDS);
        struct ptap_count count;
        assert_ok(ptap_counters_lap(counters, &count, 1, &error));
        assert_two_of_three_were_counted(count);
        spin(ROUNDS);
        assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
        ptap_counters_close(counters);
    }
}

static bool spin_and_lose_pmu(void *loses)
{
    spin(ROUNDS);
    if (*(bool *)loses)
        spin_without_pmu();
    return true;
}

/* The parent's own event reads as if nothing had happened. */
TEST(a_child_that_loses_a_pinned_event_makes_the_count_an_estimate)
{
    struct ptap_counters *counters =
        counters_on("instructions:uD", TARGET(.scope = PTAP_SCOPE_TREE));
    ptap_counters_start(counters);
    assert_in_child(spin_and_lose_pmu, &(bool){false});
    assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
    assert_in_child(spin_and_lose_pmu, &(bool){true});
    ptap_counters_stop(counters);
    assert_two_of_three_were_counted(first_count(counters));
    ptap_counters_close(counters);
}

TEST(a_pinned_event_that_keeps_the_pmu_stays_exact_through_many_switches)
{
    struct ptap_counters *counters =
        counters_on("instructions:uD,cycles:uD", TARGET(.scope = PTAP_SCOPE_PROCESS));
    struct worker worker;
    struct ptap_count counts[2];
    worker_start(&worker, 0);
    for (int lap = 0; lap < 20; lap++) {
        ptap_counters_start(counters);
        for (int turn = 0; turn < 10 * lap; turn++)
            worker_work(&worker);
        if (lap % 2)
            ptap_counters_stop(counters);
        assert_ok(ptap_counters_lap(counters, counts, 2, &error));
        require(counts[0].state == PTAP_COUNT_EXACT && counts[1].state == PTAP_COUNT_EXACT);
    }
    worker_end(&worker);
    ptap_counters_close(counters);
}

TEST(sharing_the_pmu_is_not_taken_for_time_on_other_cpus)
{
    struct ptap_counters *counters =
        counters_on(SIX "," SIX, TARGET(.cpus = &(int){0}, .cpu_count = 1));
    ptap_counters_start(counters);
    spin(10ULL * ROUNDS);
    const struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_ESTIMATED);
    assert_int_equal(ptap_count_flags(count), 0);
    assert_int_equal(ptap_counters_count(counters), 12);
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_does_not_hide_the_time_that_a_pinned_event_lost),
        cmocka_unit_test(a_child_that_loses_a_pinned_event_makes_the_count_an_estimate),
        cmocka_unit_test(a_pinned_event_that_keeps_the_pmu_stays_exact_through_many_switches),
        cmocka_unit_test(sharing_the_pmu_is_not_taken_for_time_on_other_cpus),
    };
    return cmocka_run_group_tests(tests, insist_on_guest, NULL);
}
