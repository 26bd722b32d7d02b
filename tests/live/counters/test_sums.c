#include "live/counters/sums.h"
#include "support/test.h"

static void assert_sum(const struct piece *pieces, size_t count, int cpu,
                       struct ptap_count expected)
{
    struct sum room;
    struct ptap_count sum;
    ptap_sum_pieces(pieces, count, cpu, &room, &sum, 1);
    assert_int_equal(sum.state, expected.state);
    assert_int_equal(sum.value, expected.value);
    assert_int_equal(sum.scaled, expected.scaled);
    assert_int_equal(sum.time_enabled, expected.time_enabled);
    assert_int_equal(sum.time_running, expected.time_running);
}

TEST(a_time_shared_thread_is_scaled_once_over_its_cpus)
{
    const struct piece pieces[] = {{{300, 1000, 400}, .tid = 7, .cpu = 0},
                                   {{50, 1000, 100}, .tid = 7, .cpu = 3}};
    assert_sum(pieces, 2, ANY_CPU, (struct ptap_count){350, 700, 1000, 500, PTAP_COUNT_ESTIMATED});
    assert_sum(pieces, 2, 3, (struct ptap_count){50, 100, 200, 100, PTAP_COUNT_ESTIMATED});
}

TEST(threads_and_cpus_are_each_scaled_by_their_own_times)
{
    const struct piece threads[] = {{{100, 1000, 1000}, .tid = 7, .cpu = -1},
                                    {{100, 1000, 100}, .tid = 8, .cpu = -1}};
    const struct piece cpus[] = {{{100, 1000, 1000}, .tid = -1, .cpu = 0},
                                 {{100, 1000, 100}, .tid = -1, .cpu = 1}};
    const struct ptap_count expected = {200, 1100, 2000, 1100, PTAP_COUNT_ESTIMATED};
    assert_sum(threads, 2, ANY_CPU, expected);
    assert_sum(cpus, 2, ANY_CPU, expected);
    assert_sum(cpus, 2, 0, (struct ptap_count){100, 100, 1000, 1000, PTAP_COUNT_EXACT});
}

TEST(the_boxes_of_one_package_add_up)
{
    const struct piece boxes[] = {{{5, 1000, 1000}, .tid = -1}, {{6, 1000, 1000}, .tid = -1}};
    assert_sum(boxes, 2, ANY_CPU, (struct ptap_count){11, 11, 2000, 2000, PTAP_COUNT_EXACT});
}

TEST(a_cpu_on_which_it_never_ran_makes_the_total_an_estimate)
{
    struct piece pieces[] = {{{100, 1000, 1000}, .tid = -1, .cpu = 0},
                             {{0, 1000, 0}, .tid = -1, .cpu = 1}};
    assert_sum(pieces, 2, ANY_CPU, (struct ptap_count){100, 200, 2000, 1000, PTAP_COUNT_ESTIMATED});
    assert_sum(pieces, 2, 1,
               (struct ptap_count){PTAP_UNKNOWN, PTAP_UNKNOWN, 1000, 0, PTAP_COUNT_NEVER_RAN});
    pieces[1].is_absent = true;
    assert_sum(pieces, 2, ANY_CPU, (struct ptap_count){100, 100, 1000, 1000, PTAP_COUNT_ESTIMATED});
}

TEST(a_thread_that_slept_throughout_counts_an_exact_zero)
{
    assert_sum(&(struct piece){.tid = 7, .cpu = -1}, 1, ANY_CPU, (struct ptap_count){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_shared_thread_is_scaled_once_over_its_cpus),
        cmocka_unit_test(threads_and_cpus_are_each_scaled_by_their_own_times),
        cmocka_unit_test(the_boxes_of_one_package_add_up),
        cmocka_unit_test(a_cpu_on_which_it_never_ran_makes_the_total_an_estimate),
        cmocka_unit_test(a_thread_that_slept_throughout_counts_an_exact_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
