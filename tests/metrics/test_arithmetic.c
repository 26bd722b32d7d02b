#include "support/test.h"

#include <math.h>

#define EXACT(value, time) ((struct ptap_count){value, value, time, time})
#define SHARED(value, scaled, enabled, running) \
    ((struct ptap_count){value, scaled, enabled, running, PTAP_COUNT_ESTIMATED})
#define UNKNOWN(enabled, state) \
    ((struct ptap_count){PTAP_UNKNOWN, PTAP_UNKNOWN, enabled, 0, PTAP_COUNT_##state})

static void assert_count(struct ptap_count count, struct ptap_count expected)
{
    assert_memory_equal(&count, &expected, sizeof count);
}

TEST(a_difference_is_scaled_by_its_own_times)
{
    assert_count(ptap_count_subtract(EXACT(70, 30), EXACT(20, 10)), EXACT(50, 20));
    /* Subtracting the estimates would give 400. */
    assert_count(ptap_count_subtract(SHARED(300, 500, 100, 60), EXACT(100, 50)),
                 SHARED(200, 1000, 50, 10));
    assert_count(ptap_count_subtract(SHARED(300, 400, 200, 150), SHARED(100, 200, 100, 50)),
                 EXACT(200, 100));
    assert_count(ptap_count_subtract(SHARED(30, 90, 30, 10), UNKNOWN(20, NEVER_RAN)),
                 EXACT(30, 10));
}

TEST(a_difference_says_what_it_does_not_know)
{
    const struct ptap_count idle = ptap_count_subtract(SHARED(9, 27, 30, 10), EXACT(9, 10));
    require(idle.state == PTAP_COUNT_NEVER_RAN && idle.value == PTAP_UNKNOWN);
    assert_count(ptap_count_subtract(UNKNOWN(0, UNSUPPORTED), UNKNOWN(0, UNSUPPORTED)),
                 UNKNOWN(0, UNSUPPORTED));
    const struct ptap_count swapped = ptap_count_subtract(EXACT(20, 10), EXACT(70, 30));
    require(swapped.value == 0 && swapped.state == PTAP_COUNT_ESTIMATED);
    struct ptap_count cut = SHARED(70, 70, 30, 30);
    cut.reserved = PTAP_COUNT_INCOMPLETE;
    cut = ptap_count_subtract(cut, EXACT(20, 10));
    require(cut.state == PTAP_COUNT_ESTIMATED && ptap_count_flags(cut) == PTAP_COUNT_INCOMPLETE);
}

TEST(a_sum_has_the_worse_state_and_does_not_wrap)
{
    assert_count(ptap_count_add(EXACT(5, 10), SHARED(1, 4, 8, 2)), SHARED(6, 9, 18, 12));
    const struct ptap_count sum = ptap_count_add(EXACT(5, 10), UNKNOWN(10, NEVER_RAN));
    require(sum.state == PTAP_COUNT_NEVER_RAN && sum.scaled == PTAP_UNKNOWN);
    require(ptap_count_add(EXACT(PTAP_UNKNOWN - 2, 1), EXACT(9, 1)).value == PTAP_UNKNOWN - 1);
}

TEST(a_ratio_is_of_the_estimates)
{
    struct ptap_value ratio = ptap_count_divide(SHARED(100, 300, 30, 10), EXACT(200, 30));
    require(ratio.value == 1.5 && ratio.state == PTAP_COUNT_ESTIMATED);
    ratio = ptap_count_divide(EXACT(1, 1), UNKNOWN(0, UNSUPPORTED));
    require(isnan(ratio.value) && ratio.state == PTAP_COUNT_UNSUPPORTED);
    require(isnan(ptap_count_divide(EXACT(1, 1), EXACT(0, 1)).value));
    struct ptap_count on_one_cpu = SHARED(100, 300, 30, 10);
    on_one_cpu.reserved = PTAP_COUNT_OTHER_CPUS;
    require(ptap_count_divide(on_one_cpu, EXACT(200, 30)).value == 0.5);
    require(ptap_count_divide(on_one_cpu, SHARED(100, 600, 60, 10)).value == 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_difference_is_scaled_by_its_own_times),
        cmocka_unit_test(a_difference_says_what_it_does_not_know),
        cmocka_unit_test(a_sum_has_the_worse_state_and_does_not_wrap),
        cmocka_unit_test(a_ratio_is_of_the_estimates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
