#include "events/events_test.h"

#include <math.h>

static struct ptap_metrics *metrics;
static struct ptap_value values[16];

static int try_metrics(const char *event_text, const char *text)
{
    assert_ok(try_parse(event_text));
    ptap_metrics_close(metrics);
    return ptap_metrics_open(&metrics, text, events, &error);
}

static void evaluate(const uint64_t *figures, size_t count)
{
    struct ptap_count counts[16];
    for (size_t i = 0; i < count; i++)
        counts[i] = (struct ptap_count){figures[i], figures[i], 1, 1};
    assert_int_equal(ptap_metrics_evaluate(metrics, counts, count, 4000, values, COUNT_OF(values)),
                     ptap_metrics_count(metrics));
}

#define EVALUATE(...) evaluate((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void assert_metric(size_t index, const char *name, double expected)
{
    assert_string_equal(ptap_metrics_at(metrics, index)->name, name);
    if (!(fabs(values[index].value - expected) < 1e-9))
        fail_test("%s is %g, not %g", name, values[index].value, expected);
}

#define assert_bad(text, errno_code, expected_reason, culprit, part) \
    do { \
        assert_fails(try_metrics(NULL, text), errno_code, expected_reason, part); \
        assert_int_equal(error.offset, strlen(text) - strlen(strstr(text, culprit))); \
        assert_int_equal(ptap_events_count(events), 0); \
    } while (0)

TEST(expressions_follow_the_usual_rules)
{
    assert_ok(try_metrics(NULL, "a = page-faults - cs - 1, b=-(cs+2)*3/page-faults [ % ],\r\n"
                                "max(a, min(b, 1e3)) + .5 , CPUS_UTILIZED, c = 1 + 2*'cs'"));
    assert_layout("page-faults@0/0 cs@1/1 task-clock@2/2");
    EVALUATE(12, 4, 1000);
    assert_metric(0, "a", 7);
    assert_metric(1, "b", -1.5);
    assert_metric(2, "max(a, min(b, 1e3)) + .5", 7.5);
    assert_metric(3, "cpus-utilized", 0.25);
    assert_metric(4, "c", 9);
    assert_string_equal(ptap_metrics_at(metrics, 1)->unit, "%");
    assert_string_equal(ptap_metrics_at(metrics, 1)->expression, "-(cs+2)*3/page-faults");
    assert_null(ptap_metrics_at(metrics, 5));
}

TEST(a_saved_list_may_have_a_line_for_each_metric)
{
    assert_ok(try_metrics(NULL, "\xef\xbb\xbf"
                                "a = cs\r\n\r\ncpus-utilized\nb = a\n  * 2 +\n 1 [K]\rc = b,\n"));
    EVALUATE(4, 1000);
    assert_int_equal(ptap_metrics_count(metrics), 4);
    assert_metric(1, "cpus-utilized", 0.25);
    assert_metric(3, "c", 9);
}

TEST(hardware_events_share_a_group_and_none_is_opened_needlessly)
{
    assert_ok(try_metrics("faults,cycles", "ipc, cpi, x = ipc:u * page-faults, branch-miss-rate"));
    assert_layout("faults@0/0 cycles@1/1 instructions@2/2 cycles@3/2 instructions:u@4/4 "
                  "cycles:u@5/4 branch-misses@6/6 branches@7/6");
    assert_true(spec_at(3)->flags & PTAP_SPEC_WEAK_GROUP);
    EVALUATE(10, 1, 600, 200, 50, 100, 5, 200);
    assert_metric(0, "ipc", 3);
    assert_metric(1, "cpi", 1.0 / 3);
    assert_metric(2, "x", 5);
    assert_metric(3, "branch-miss-rate", 2.5);
}

TEST(a_metric_is_as_exact_as_its_worst_input)
{
    assert_ok(try_metrics(NULL, "a = cs, b = a * faults, c = max(b, migrations), d = a / (cs - 2), "
                                "e = cs / elapsed"));
    const struct ptap_count counts[] = {{2, 2},
                                        {1, 3, 3, 1, PTAP_COUNT_ESTIMATED},
                                        {PTAP_UNKNOWN, PTAP_UNKNOWN, 3, 0, PTAP_COUNT_NEVER_RAN}};
    assert_int_equal(ptap_metrics_evaluate(metrics, counts, 3, PTAP_UNKNOWN, values, 5), 5);
    require(values[0].value == 2 && values[0].state == PTAP_COUNT_EXACT);
    require(values[1].value == 6 && values[1].state == PTAP_COUNT_ESTIMATED);
    require(isnan(values[2].value) && values[2].state == PTAP_COUNT_NEVER_RAN);
    require(isnan(values[3].value) && isnan(values[4].value));
    ptap_metrics_evaluate(metrics, counts, 1, 1, values, 2);
    require(isnan(values[1].value) && values[1].state == PTAP_COUNT_UNSUPPORTED);
}

TEST(a_glob_is_the_sum_of_its_tracepoints)
{
    fake_file("/sys/kernel/tracing/events/net/in/id", "7\n");
    fake_file("/sys/kernel/tracing/events/net/out/id", "8\n");
    assert_ok(try_metrics(NULL, "share = net:out / 'net:*'"));
    EVALUATE(3, 9, 3);
    assert_metric(0, "share", 0.25);
}

TEST(a_mistake_gets_its_place_and_leaves_the_list_as_it_was)
{
    assert_bad("ipc, branch-mis-rate", ENOENT, PTAP_REASON_UNKNOWN_EVENT, "branch",
               "did you mean 'branch-miss-rate'?");
    assert_bad("cs / page-fualts", ENOENT, PTAP_REASON_UNKNOWN_EVENT, "page", "'page-faults'?");
    assert_bad("cycles-instructions", ENOENT, PTAP_REASON_UNKNOWN_EVENT, "cy", "spaces around");
    assert_bad("cs * 1,000 / faults", EINVAL, PTAP_REASON_SYNTAX, ",", "part of a number");
    assert_bad("2 cs", EINVAL, PTAP_REASON_SYNTAX, "cs", "expected an operator");
    assert_bad("cs, 2", EINVAL, PTAP_REASON_SYNTAX, "2", "no event");
    assert_bad("cs / duration_time", ENOENT, PTAP_REASON_UNKNOWN_EVENT, "dur", "`elapsed`");
    assert_bad("cs / 4k", EINVAL, PTAP_REASON_SYNTAX, "4k", "expected a number");
    assert_bad("(cs, cs", EINVAL, PTAP_REASON_SYNTAX, ",", "')'");
    assert_bad("a = cs, A = cs", EINVAL, PTAP_REASON_SYNTAX, "A", "defined twice");
    assert_bad("2 * miss-rates", EINVAL, PTAP_REASON_SYNTAX, "miss", "a set of metrics");
    assert_bad("'cs,faults'", EINVAL, PTAP_REASON_SYNTAX, "cs", "one event");
    assert_bad("log(cs)", EINVAL, PTAP_REASON_SYNTAX, "log", "min() and max()");
    assert_bad("ipc, topdown", EOPNOTSUPP, PTAP_REASON_UNSUPPORTED, "top", "does not offer");
    char text[2000] = "";
    memset(text, '(', 1000);
    assert_fails(try_metrics(NULL, text), E2BIG, PTAP_REASON_LIMIT, "nests at most");
    for (char *end = text; end < text + 1000;)
        end = stpcpy(end, "cs+");
    assert_fails(try_metrics(NULL, text), E2BIG, PTAP_REASON_LIMIT, "terms and operators");
}

static void fake_pmu_file(const char *pmu, const char *file, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, DEVICES "/%s/%s", pmu, file);
    fake_file(path, text);
}

/* The first `shares` of them, from `first_code` on, as arch/x86/events/intel/core.c has them. */
static void fake_intel(const char *pmu, const char *type, size_t shares, unsigned first_code)
{
    static const char *const names[] = {"retiring",  "bad-spec",      "fe-bound",  "be-bound",
                                        "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"};
    fake_pmu_file(pmu, "type", type);
    fake_pmu_file(pmu, "format/event", "config:0-7");
    fake_pmu_file(pmu, "format/umask", "config:8-15");
    fake_pmu_file(pmu, "format/any", "config:21");
    if (first_code == 0x8000)
        fake_pmu_file(pmu, "events/slots", "event=0x00,umask=0x4");
    for (unsigned i = 0; i < shares; i++) {
        char file[64], terms[64];
        snprintf(file, sizeof file, "events/topdown-%s", names[i]);
        snprintf(terms, sizeof terms, "event=%u,umask=%u", first_code & 0xff,
                 (first_code >> 8) + i);
        fake_pmu_file(pmu, file, terms);
    }
}

/* The rules are those of tools/perf/Documentation/topdown.txt. */
TEST(topdown_is_one_group_that_slots_leads)
{
    /* The eight bytes of the metrics register, each a share of 0xff, times the slots. */
    static const uint64_t shares[] = {102, 17, 51, 85, 34, 10, 30, 60}, slots = 0xff * 1000ULL;
    fake_intel("cpu", "4", 8, 0x8000);
    assert_ok(try_metrics(NULL, "topdown-l2:u, retiring:u"));
    assert_int_equal(ptap_events_count(events), 9);
    uint64_t figures[9] = {slots};
    for (size_t i = 0; i < 9; i++) {
        const struct perf_event_attr *attr = spec_at(i)->attr;
        require(spec_at(i)->leader == 0 && attr->type == PERF_TYPE_RAW && attr->exclude_kernel);
        assert_int_equal(attr->config, i == 0 ? 0x400 : 0x8000 + (i - 1) * 0x100);
        figures[i] = i == 0 ? slots : slots * shares[i - 1] / 0xff;
    }
    evaluate(figures, 9);
    static const struct {
        const char *name;
        double share;
    } expected[] = {
        {"retiring:u", 102},          {"bad-speculation:u", 17},
        {"frontend-bound:u", 51},     {"backend-bound:u", 85},
        {"heavy-operations:u", 34},   {"light-operations:u", 102 - 34},
        {"branch-mispredicts:u", 10}, {"machine-clears:u", 17 - 10},
        {"fetch-latency:u", 30},      {"fetch-bandwidth:u", 51 - 30},
        {"memory-bound:u", 60},       {"core-bound:u", 85 - 60},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_metric(i, expected[i].name, 100 * expected[i].share / 0xff);
}

TEST(topdown_keeps_to_the_cores_that_have_its_events)
{
    fake_intel("cpu_core", "4", 8, 0x8000);
    fake_intel("cpu_atom", "10", 4, 0x71);
    fake_pmu_file("cpu_core", "cpus", "0-3");
    fake_pmu_file("cpu_atom", "cpus", "4-7");
    assert_ok(try_metrics(NULL, "topdown"));
    assert_layout("slots@0/0 topdown-retiring@1/0 topdown-bad-spec@2/0 topdown-fe-bound@3/0 "
                  "topdown-be-bound@4/0 topdown-retiring@1/5 topdown-bad-spec@2/5 "
                  "topdown-fe-bound@3/5 topdown-be-bound@4/5");
    assert_ok(try_metrics(NULL, "topdown-l2"));
    assert_int_equal(ptap_events_count(events), 9);
    for (size_t i = 0; i < 9; i++)
        require(strcmp(spec_at(i)->pmu, "cpu_core") == 0 && spec_at(i)->leader == 0);
}

TEST(topdown_before_ice_lake_takes_the_scales_and_no_smt)
{
    fake_intel("cpu", "4", 0, 0);
    fake_pmu_file("cpu", "events/topdown-slots-retired", "event=0xc2,umask=0x2");
    fake_pmu_file("cpu", "events/topdown-total-slots", "event=0x3c,umask=0x0");
    fake_pmu_file("cpu", "events/topdown-total-slots.scale", "4");
    fake_pmu_file("cpu", "events/topdown-slots-issued", "event=0xe,umask=0x1");
    fake_pmu_file("cpu", "events/topdown-recovery-bubbles", "event=0xd,umask=0x3");
    fake_pmu_file("cpu", "events/topdown-recovery-bubbles.scale", "4");
    fake_pmu_file("cpu", "events/topdown-fetch-bubbles", "event=0x9c,umask=0x1");
    assert_ok(try_metrics(NULL, "topdown"));
    EVALUATE(400, 250, 460, 10, 200);
    assert_metric(0, "retiring", 40);
    assert_metric(1, "bad-speculation", 10);
    assert_metric(2, "frontend-bound", 20);
    assert_metric(3, "backend-bound", 30);
    assert_fails(try_metrics(NULL, "topdown-l2"), EOPNOTSUPP, PTAP_REASON_UNSUPPORTED, "level 2");
    fake_pmu_file("cpu", "events/topdown-recovery-bubbles", "event=0xd,umask=0x3,any=1");
    assert_fails(try_metrics(NULL, "topdown"), EOPNOTSUPP, PTAP_REASON_UNSUPPORTED, "SMT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(expressions_follow_the_usual_rules),
        EVENTS_TEST(a_saved_list_may_have_a_line_for_each_metric),
        EVENTS_TEST(hardware_events_share_a_group_and_none_is_opened_needlessly),
        EVENTS_TEST(a_metric_is_as_exact_as_its_worst_input),
        EVENTS_TEST(a_glob_is_the_sum_of_its_tracepoints),
        EVENTS_TEST(a_mistake_gets_its_place_and_leaves_the_list_as_it_was),
        EVENTS_TEST(topdown_is_one_group_that_slots_leads),
        EVENTS_TEST(topdown_keeps_to_the_cores_that_have_its_events),
        EVENTS_TEST(topdown_before_ice_lake_takes_the_scales_and_no_smt),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ptap_metrics_close(metrics);
    return failed;
}
