/* Metrics and regions on a PMU where an instruction takes one cycle and one nanosecond. */
#include "guest.h"

#include <math.h>

enum { ROUNDS = 1000 };

static void assert_near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_test("%.6f is not %.6f", value, expected);
}

/* Counts a loop with `others` beside the events of the metrics. */
static void evaluate_spin(const char *others, const char *text, uint64_t rounds,
                          struct ptap_value values[3])
{
    struct ptap_events *events;
    struct ptap_metrics *metrics;
    struct ptap_counters *counters;
    struct ptap_count counts[16];
    assert_ok(ptap_events_open(&events, others, &error));
    assert_ok(ptap_metrics_open(&metrics, text, events, &error));
    assert_ok(ptap_counters_open(&counters, NULL, COUNTING(.events = events), &error));
    ptap_counters_start(counters);
    spin(rounds);
    ptap_counters_stop(counters);
    const int count = ptap_counters_read(counters, counts, 16, &error);
    assert_ok(count);
    ptap_metrics_evaluate(metrics, counts, (size_t)count, PTAP_UNKNOWN, values, 3);
    ptap_counters_close(counters);
    ptap_metrics_close(metrics);
    ptap_events_close(events);
}

TEST(a_metric_of_exact_counts_is_exact_and_one_that_the_cpu_lacks_is_no_number)
{
    struct ptap_value values[3];
    evaluate_spin(NULL, "ipc:u, each = instructions:u / 1e6, branch-miss-rate:u", 1000000, values);
    require(values[0].state == PTAP_COUNT_EXACT && values[1].state == PTAP_COUNT_EXACT);
    assert_near(values[0].value, 1, 1e-6);
    assert_near(values[1].value, 2, 1e-3);
    require(values[2].state == PTAP_COUNT_UNSUPPORTED && isnan(values[2].value));
}

#define FOUR "instructions:u,instructions:u,instructions:u,instructions:u"

TEST(a_ratio_holds_on_a_shared_pmu_and_is_called_an_estimate)
{
    struct ptap_value values[3];
    evaluate_spin(FOUR "," FOUR "," FOUR, "ipc:u", 50000000, values);
    assert_int_equal(values[0].state, PTAP_COUNT_ESTIMATED);
    assert_near(values[0].value, 1, 1e-4);
}

__attribute__((noinline)) static void spin_in_regions(struct ptap_regions *regions)
{
    ptap_region_begin(regions, "outer", NULL);
    ptap_region_begin(regions, "spin", NULL);
    spin(ROUNDS);
    ptap_region_end(regions, ROUNDS, NULL);
    ptap_region_begin(regions, "empty", NULL);
    ptap_region_end(regions, 1, NULL);
    ptap_region_end(regions, 1, NULL);
}

TEST(a_region_has_its_own_instructions_and_makes_no_system_call_where_reads_need_none)
{
    enum { CALLS = 100, SLACK = 8 }; /* For the caller's own code around a call. */
    for (int is_direct = false; is_direct <= true; is_direct++) {
        write_to_file("/proc/sys/kernel/perf_user_access", is_direct ? "1" : "0");
        const struct ptap_regions_options options = {.size = sizeof options, .metrics = "ipc:u"};
        struct ptap_regions *regions;
        assert_ok(ptap_regions_open(&regions, NULL, &options, &error));
        spin_in_regions(regions);
        struct ptap_counters *calls = counters_on("raw_syscalls:sys_enter", NULL);
        ptap_counters_start(calls);
        for (int call = 1; call < CALLS; call++)
            spin_in_regions(regions);
        ptap_counters_stop(calls);
        assert_int_equal(first_count(calls).value == 1, is_direct); /* The stop. */
        ptap_counters_close(calls);

        assert_int_equal(ptap_regions_collect(regions, &error), 3);
        const int index = ptap_events_find(ptap_regions_events(regions), "instructions", &error);
        assert_ok(index);
        const double expected[] = {2 * ROUNDS, 2 * ROUNDS, 0}, stretches[] = {5, 1, 1};
        for (size_t i = 0; i < 3; i++) {
            const struct ptap_region *region = ptap_regions_at(regions, i);
            assert_int_equal(region->counts[index].state, PTAP_COUNT_EXACT);
            print_message("%s: %.2f instructions a call, after %.2f were subtracted\n",
                          region->name, (double)region->counts[index].value / CALLS,
                          (double)region->overheads[index] / CALLS);
            assert_near((double)region->counts[index].value / CALLS, expected[i],
                        SLACK * stretches[i]);
        }
        assert_near(ptap_regions_at(regions, 1)->values[0].value, 1, 0.01);
        ptap_regions_close(regions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_of_exact_counts_is_exact_and_one_that_the_cpu_lacks_is_no_number),
        cmocka_unit_test(a_ratio_holds_on_a_shared_pmu_and_is_called_an_estimate),
        cmocka_unit_test(
            a_region_has_its_own_instructions_and_makes_no_system_call_where_reads_need_none),
    };
    return cmocka_run_group_tests(tests, insist_on_guest, NULL);
}
