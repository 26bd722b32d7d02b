#include "events/events_test.h"

/* `text` has two events, and the figure is for the first. */
static void assert_usual(const char *text, uint64_t first, uint64_t second, double expected,
                         const char *expected_unit)
{
    const struct ptap_count counts[] = {
        {first / 2, first, .state = PTAP_COUNT_ESTIMATED},
        {second, second, .state = second == PTAP_UNKNOWN ? PTAP_COUNT_NEVER_RAN : 0}};
    struct ptap_value value;
    parse(text);
    const char *unit = ptap_usual_metric(events, counts, 2, 0, 1000, &value);
    assert_string_equal(unit ? unit : "", expected_unit);
    require(!unit ||
            ((float)value.value == (float)expected && value.state == PTAP_COUNT_ESTIMATED));
}

TEST(each_ratio_is_of_the_estimates_of_its_two_events)
{
    assert_usual("instructions,cycles", 500, 200, 2.5, "insn per cycle");
    assert_usual("branch-misses,branches", 5, 200, 2.5, "% of branches");
    assert_usual("cache-misses,cache-references", 50, 200, 25, "% of references");
    assert_usual("LLC-load-misses,LLC-loads", 20, 200, 10, "% of accesses");
    assert_usual("cycles,task-clock", 1500, 500, 3, "GHz");
    assert_usual("faults,cpu-clock", 4, 2000000000, 2, "/sec");
    assert_usual("task-clock,faults", 500, 0, 0.5, "CPUs utilized");
}

TEST(there_is_no_ratio_to_what_is_unknown_zero_or_of_other_levels)
{
    assert_usual("instructions,cycles", 500, PTAP_UNKNOWN, 0, "");
    assert_usual("instructions,cycles", 500, 0, 0, "");
    assert_usual("instructions,cycles:k", 500, 200, 0, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(each_ratio_is_of_the_estimates_of_its_two_events),
        EVENTS_TEST(there_is_no_ratio_to_what_is_unknown_zero_or_of_other_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
