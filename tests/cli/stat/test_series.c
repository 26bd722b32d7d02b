#include "stat/series.h"
#include "support/test.h"

#include <math.h>

#define SERIES(...) \
    series_of((const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static struct series series_of(const double *values, size_t count)
{
    struct series series = {0};
    for (size_t i = 0; i < count; i++)
        series_add(&series, values[i]);
    return series;
}

static void assert_near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_test("%.6f is not %.6f", value, expected);
}

TEST(an_interval_reaches_as_far_as_the_tables_of_t_say)
{
    static const double table[][2] = {{1, 12.706}, {2, 4.303},   {3, 3.182},   {9, 2.262},
                                      {30, 2.042}, {100, 1.984}, {5000, 1.962}};
    for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
        const double runs = table[i][0] + 1;
        const struct series series = {runs, 10, runs * (runs - 1)}; /* A standard error of 1. */
        assert_near(series_interval(&series).high, 10 + table[i][1], 0.001);
        assert_near(series_interval(&series).low, 10 - table[i][1], 0.001);
    }
}

TEST(one_run_bounds_nothing_and_equal_runs_leave_no_doubt)
{
    const struct series one = SERIES(5), zeros = SERIES(0, 0), fives = SERIES(5, 5, 5);
    require(isnan(series_spread(&one)) && isnan(series_interval(&one).low));
    require(!series_change(&zeros, &one).is_clear && !series_change(&fives, &fives).is_clear);
    const struct change from_zero = series_change(&zeros, &fives);
    require(from_zero.is_clear && isnan(from_zero.share) && isnan(from_zero.bounds.low));
    const struct change to_zero = series_change(&fives, &zeros);
    require(to_zero.is_clear && to_zero.share == -1 && to_zero.bounds.high == -1);
}

static double normal(unsigned short seed[3])
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

TEST(the_bounds_of_a_change_hold_the_true_one_in_95_of_100_comparisons)
{
    enum { COMPARISONS = 4000, RUNS = 10 };
    unsigned short seed[3] = {1, 2, 3};
    for (int percent = 0; percent <= 200; percent += 200) {
        const double truth = percent / 100.0;
        size_t held = 0;
        for (size_t i = 0; i < COMPARISONS; i++) {
            struct series before = {0}, after = {0};
            for (size_t run = 0; run < RUNS; run++) {
                series_add(&before, 100 + 20 * normal(seed));
                series_add(&after, 100 * (1 + truth) + 8 * normal(seed));
            }
            const struct change change = series_change(&before, &after);
            held += change.bounds.low <= truth && truth <= change.bounds.high;
            require(change.is_clear == (change.bounds.low > 0 || change.bounds.high < 0));
        }
        assert_in_range(held, COMPARISONS / 1000 * 935, COMPARISONS / 1000 * 965);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_reaches_as_far_as_the_tables_of_t_say),
        cmocka_unit_test(one_run_bounds_nothing_and_equal_runs_leave_no_doubt),
        cmocka_unit_test(the_bounds_of_a_change_hold_the_true_one_in_95_of_100_comparisons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
