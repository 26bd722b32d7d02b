/* The ratios need hardware counters, which the machines that run the command's tests may lack. */
#include "commands/stat.h"
#include "support/test.h"

#define HARDWARE(event) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##event
#define CACHE(result) \
    .type = PERF_TYPE_HW_CACHE, \
    .config = PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static char no_unit[] = "";

static void assert_metric(struct stat_row part, struct stat_row whole, double value,
                          const char *unit)
{
    struct stat_row rows[] = {part, whole};
    rows[0].unit = rows[1].unit = no_unit;
    const struct stat_metric metric =
        stat_metric_of(&(struct stat_sheet){.rows = rows, .count = 2, .elapsed = 1000}, rows);
    assert_string_equal(metric.unit ? metric.unit : "", unit);
    require(metric.value == value);
}

#define ROW(kind, ...) \
    (struct stat_row) \
    { \
        kind, .count.scaled = __VA_ARGS__ \
    }

TEST(each_ratio_is_of_the_estimates_of_its_two_events)
{
    assert_metric(ROW(HARDWARE(INSTRUCTIONS), 500), ROW(HARDWARE(CPU_CYCLES), 200), 2.5,
                  "insn per cycle");
    assert_metric(ROW(HARDWARE(BRANCH_MISSES), 5), ROW(HARDWARE(BRANCH_INSTRUCTIONS), 200), 2.5,
                  "% of branches");
    assert_metric(ROW(HARDWARE(CACHE_MISSES), 50), ROW(HARDWARE(CACHE_REFERENCES), 200), 25,
                  "% of references");
    assert_metric(ROW(CACHE(MISS), 20), ROW(CACHE(ACCESS), 200), 10, "% of accesses");
    const struct stat_row clock = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK, .count.scaled = 500};
    assert_metric(ROW(HARDWARE(CPU_CYCLES), 1500), clock, 3, "GHz");
    assert_metric(clock, clock, 0.5, "CPUs utilized");
}

TEST(there_is_no_ratio_to_what_is_unknown_zero_or_of_other_levels)
{
    const struct stat_row instructions = ROW(HARDWARE(INSTRUCTIONS), 500);
    assert_metric(instructions, ROW(HARDWARE(CPU_CYCLES), PTAP_UNKNOWN), 0, "");
    assert_metric(instructions, ROW(HARDWARE(CPU_CYCLES), 0), 0, "");
    assert_metric(instructions, ROW(HARDWARE(CPU_CYCLES), 200, .levels = 1), 0, "");
}

TEST(a_run_that_was_not_counted_makes_the_mean_an_estimate)
{
    const struct ptap_count runs[] = {
        {10, 10, 5, 5}, {PTAP_UNKNOWN, PTAP_UNKNOWN, 5, 0, PTAP_COUNT_NEVER_RAN}, {30, 30, 5, 5}};
    struct count_series series = {0};
    struct stat_row row;
    for (size_t i = 0; i < 3; i++) {
        row.count = runs[i];
        count_series_add(&series, &row);
    }
    assert_int_equal(row.count.value, 20);
    assert_int_equal(row.count.state, PTAP_COUNT_ESTIMATED);
    require(row.spread == 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_ratio_is_of_the_estimates_of_its_two_events),
        cmocka_unit_test(there_is_no_ratio_to_what_is_unknown_zero_or_of_other_levels),
        cmocka_unit_test(a_run_that_was_not_counted_makes_the_mean_an_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
