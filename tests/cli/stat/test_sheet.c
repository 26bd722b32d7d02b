/* Counts that are not exact take hardware counters, which the machine may lack. */
#include "stat/sheet.h"
#include "support/test.h"

TEST(a_run_that_was_not_counted_makes_the_means_estimates)
{
    const struct ptap_count runs[] = {
        {10, 10, 5, 5}, {PTAP_UNKNOWN, PTAP_UNKNOWN, 5, 0, PTAP_COUNT_NEVER_RAN}, {30, 30, 5, 5}};
    struct ptap_events *events;
    struct ptap_metrics *metrics;
    struct ptap_counters *counters;
    assert_ok(ptap_events_open(&events, NULL, &error));
    assert_ok(ptap_metrics_open(&metrics, "twice = 2 * faults:u", events, &error));
    const struct ptap_counters_options options = {.size = sizeof options, .events = events};
    assert_ok(ptap_counters_open(&counters, NULL, &options, &error));
    struct stat_sheet sheet;
    sheet_open(&sheet, counters, metrics);
    for (size_t i = 0; i < 3; i++) {
        sheet.counts[0] = runs[i];
        sheet_add_run(&sheet, counters);
    }
    assert_int_equal(sheet.rows[0].count.value, 20);
    require(sheet.rows[1].value == 40);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(sheet.rows[i].count.state, PTAP_COUNT_ESTIMATED);
        require(series_spread(&sheet.rows[i].series) == 0.5);
    }
    sheet_close(&sheet);
    ptap_counters_close(counters);
    ptap_metrics_close(metrics);
    ptap_events_close(events);
}

static const char *remarks_on(uint64_t running, uint32_t flags)
{
    static char room[REMARKS_ROOM];
    return format_remarks(room,
                          &(struct ptap_count){1, 4, 100, running, PTAP_COUNT_ESTIMATED, flags});
}

TEST(each_cause_of_an_estimate_has_its_remark)
{
    assert_string_equal(remarks_on(25, 0), " (estimated from 25.00%)");
    assert_string_equal(remarks_on(100, 0), " (estimated)");
    assert_string_equal(remarks_on(25, PTAP_COUNT_OTHER_CPUS), " (on the chosen CPUs only)");
    assert_string_equal(remarks_on(25, PTAP_COUNT_INCOMPLETE),
                        " (estimated from 25.00%) (incomplete)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_that_was_not_counted_makes_the_means_estimates),
        cmocka_unit_test(each_cause_of_an_estimate_has_its_remark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
