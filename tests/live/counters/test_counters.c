#include "live/counting.h"

#include <stdio.h>
#include <unistd.h>

enum { PAGES = 1000 };

/* Counts exactly `count` faults. */
static void count_faults(struct ptap_counters *counters, size_t count)
{
    const struct pages pages = pages_map(count);
    ptap_counters_start(counters);
    pages_touch(pages);
    ptap_counters_stop(counters);
    pages_unmap(pages);
}

/* The first start and stop fault their own code in. */
static struct ptap_counters *warmed(struct ptap_counters *counters)
{
    count_faults(counters, 1);
    assert_ok(ptap_counters_reset(counters, &error));
    return counters;
}

/* Makes the next read() of the event at `index` give these words, and the one after it nothing. */
static void feed(struct ptap_counters *counters, size_t index, const uint64_t *words, size_t count)
{
    int ends[2];
    require(pipe(ends) == 0);
    require(count == 0 || write(ends[1], words, count * sizeof *words) > 0);
    require(dup2(ends[0], ptap_event_describe(ptap_counters_event(counters, index))->fd) >= 0);
    close(ends[0]);
    close(ends[1]);
}

static int without_hardware(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                            unsigned long flags)
{
    errno = ENOENT;
    return attr->type == PERF_TYPE_HARDWARE ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

TEST(a_region_is_counted_exactly_and_a_start_goes_on)
{
    struct ptap_counters *counters = warmed(counters_on("task-clock:u,page-faults:u", NULL));
    struct ptap_count counts[3];
    count_faults(counters, PAGES);
    cause_page_faults(50);
    count_faults(counters, 234);
    assert_int_equal(ptap_counters_read(counters, counts, 3, &error), 2);
    assert_int_equal(counts[1].state, PTAP_COUNT_EXACT);
    assert_int_equal(counts[1].value, PAGES + 234);
    assert_int_equal(counts[1].scaled, PAGES + 234);
    require(counts[1].time_enabled > 0 && counts[1].time_enabled == counts[1].time_running);
    assert_string_equal(ptap_counters_name(counters, 1), "page-faults:u");
    assert_null(ptap_counters_name(counters, 2));
    ptap_counters_close(counters);
}

TEST(nothing_is_counted_before_the_start)
{
    struct ptap_counters *counters = counters_on("{page-faults,minor-faults}:u", NULL);
    struct ptap_count counts[2];
    cause_page_faults(100);
    assert_ok(ptap_counters_read(counters, counts, 2, &error));
    assert_int_equal(counts[0].value + counts[1].value + counts[1].time_enabled, 0);
    ptap_counters_close(counters);
}

TEST(laps_add_up_and_a_reset_clears_the_times)
{
    struct ptap_counters *counters = warmed(counters_on("page-faults:u", NULL));
    struct ptap_count count;
    for (size_t lap = 1; lap <= 3; lap++) {
        count_faults(counters, 100 * lap);
        assert_int_equal(ptap_counters_lap(counters, &count, 1, &error), 1);
        assert_int_equal(count.value, 100 * lap);
    }
    count = first_count(counters);
    assert_int_equal(count.value + count.time_enabled + count.time_running, 0);
    ptap_counters_close(counters);
}

TEST(every_read_format_gives_the_same_counts)
{
    for (uint64_t format = 0; format < 32; format++) {
        if (format & PTAP_FORMAT_LOST)
            need_linux(6, 0);
        struct ptap_events *events;
        struct ptap_counters *counters;
        struct ptap_count counts[4];
        assert_ok(
            ptap_events_open(&events, "{faults,major-faults,minor-faults}:u,faults:u", &error));
        assert_ok(ptap_events_set(events, PTAP_ALL_EVENTS, PTAP_ATTR_READ_FORMAT, format, &error));
        const int result = ptap_counters_open(&counters, NULL, COUNTING(.events = events), &error);
        ptap_events_close(events);
        assert_ok(result);
        count_faults(warmed(counters), 10 + (size_t)format);
        assert_ok(ptap_counters_read(counters, counts, 4, &error));
        for (size_t i = 0; i < 4; i++)
            assert_int_equal(counts[i].value, i == 1 ? 0 : 10 + format);
        ptap_counters_close(counters);
    }
}

TEST(a_group_takes_one_read_of_its_leader)
{
    struct ptap_counters *counters = counters_on("{faults,minor-faults,major-faults}:u", NULL);
    struct ptap_count counts[3];
    feed(counters, 0, (uint64_t[]){3, 70, 70, 11, 22, 33}, 6);
    assert_ok(ptap_counters_read(counters, counts, 3, &error));
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(counts[i].value, 11 * (i + 1));
        assert_int_equal(counts[i].time_running, 70);
    }
    ptap_counters_close(counters);
}

TEST(a_time_shared_count_has_its_value_its_estimate_and_its_coverage)
{
    struct ptap_counters *counters = counters_on("faults:u", NULL);
    feed(counters, 0, (uint64_t[]){1000, 900, 300}, 3);
    const struct ptap_count expected = {1000, 3000, 900, 300, PTAP_COUNT_ESTIMATED};
    struct ptap_count count = first_count(counters);
    assert_memory_equal(&count, &expected, sizeof count);

    feed(counters, 0, (uint64_t[]){UINT64_C(1) << 62, UINT64_C(3) << 60, UINT64_C(1) << 60}, 3);
    assert_int_equal(first_count(counters).scaled, UINT64_C(3) << 62);
    feed(counters, 0, (uint64_t[]){UINT64_MAX - 5, 3, 1}, 3);
    assert_int_equal(first_count(counters).scaled, PTAP_UNKNOWN - 1);
    ptap_counters_close(counters);
}

TEST(a_group_without_the_hardware_never_ran_and_is_not_zero)
{
    struct ptap_counters *counters = counters_on("{faults,minor-faults}:u", NULL);
    feed(counters, 0, (uint64_t[]){2, 500, 0, 0, 0}, 5);
    /* The second read is of zero length, as from a pinned event. */
    for (int round = 0; round < 2; round++) {
        struct ptap_count counts[2];
        assert_ok(ptap_counters_read(counters, counts, 2, &error));
        for (size_t i = 0; i < 2; i++) {
            assert_int_equal(counts[i].state, PTAP_COUNT_NEVER_RAN);
            require(counts[i].value == PTAP_UNKNOWN && counts[i].scaled == PTAP_UNKNOWN);
        }
    }
    ptap_counters_close(counters);
}

TEST(a_short_read_is_an_error)
{
    struct ptap_counters *counters = counters_on("faults:u", NULL);
    struct ptap_count count;
    feed(counters, 0, (uint64_t[]){1, 2}, 2);
    assert_fails(ptap_counters_read(counters, &count, 1, &error), EBADMSG,
                 PTAP_REASON_MALFORMED_RECORD, "16 bytes");
    ptap_counters_close(counters);
}

TEST(an_event_bound_to_one_cpu_is_an_estimate_or_never_runs)
{
    int cpus[2];
    need_two_cpus(cpus);
    pin_to(cpus[1]);
    struct ptap_counters *counters =
        warmed(counters_on("faults:u", TARGET(.cpus = cpus, .cpu_count = 1)));
    count_faults(counters, PAGES);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_NEVER_RAN);
    assert_int_equal(ptap_count_flags(first_count(counters)), PTAP_COUNT_OTHER_CPUS);
    pin_to(cpus[0]);
    count_faults(counters, 300);
    unpin();
    const struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_ESTIMATED);
    assert_int_equal(ptap_count_flags(count), PTAP_COUNT_OTHER_CPUS);
    assert_int_equal(count.value, 300);
    require(count.scaled > count.value && count.time_running < count.time_enabled);
    ptap_counters_close(counters);
}

TEST(the_pieces_of_a_thread_on_each_cpu_are_not_scaled)
{
    int cpus[2], cpu;
    need_two_cpus(cpus);
    struct ptap_counters *counters;
    assert_ok(
        ptap_counters_open(&counters, "faults:u", COUNTING(.flags = PTAP_COUNTERS_BY_CPU), &error));
    warmed(counters);
    for (size_t i = 0; i < 2; i++) {
        pin_to(cpus[i]);
        count_faults(counters, 100 * (i + 1));
    }
    unpin();
    struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_EXACT);
    assert_int_equal(count.scaled, 300);
    size_t index = 0;
    for (; ptap_counters_by_cpu(counters, index, &cpu, &count, 1) == 1; index++) {
        assert_int_equal(count.state, PTAP_COUNT_EXACT);
        assert_int_equal(count.scaled, cpu == cpus[0] ? 100 : cpu == cpus[1] ? 200 : 0);
    }
    assert_int_equal(index, sysconf(_SC_NPROCESSORS_ONLN));
    ptap_counters_close(counters);
}

TEST(an_absent_event_does_not_sink_the_others_or_its_group)
{
    fake_open_event(without_hardware);
    struct ptap_counters *counters =
        warmed(counters_on("cycles:u,faults:u,{instructions,faults,minor-faults}:u", NULL));
    struct ptap_count counts[5];
    count_faults(counters, PAGES);
    assert_int_equal(ptap_counters_read(counters, counts, 5, &error), 5);
    for (size_t i = 0; i < 5; i++) {
        const bool is_absent = i == 0 || i == 2;
        assert_int_equal(counts[i].state, is_absent ? PTAP_COUNT_UNSUPPORTED : PTAP_COUNT_EXACT);
        assert_int_equal(counts[i].value, is_absent ? PTAP_UNKNOWN : PAGES);
    }
    assert_contains(ptap_counters_note(counters, 0)->message, "cannot count cycles:u: ");
    assert_null(ptap_counters_note(counters, 2));
    ptap_counters_close(counters);
}

TEST(counters_with_no_event_left_open_only_on_request)
{
    fake_open_event(without_hardware);
    fake_folder("/sys/bus/event_source/devices");
    struct ptap_counters *counters;
    assert_fails(ptap_counters_open(&counters, "cycles", NULL, &error), ENOENT, PTAP_REASON_NO_PMU,
                 "no hardware counters");
    assert_null(counters);
    assert_ok(
        ptap_counters_open(&counters, "cycles", COUNTING(.allow = PTAP_ALLOW_UNSUPPORTED), &error));
    assert_ok(ptap_counters_start(counters));
    assert_int_equal(first_count(counters).state, PTAP_COUNT_UNSUPPORTED);
    ptap_counters_close(counters);
}

TEST(switches_in_user_space_alone_are_not_measurable)
{
    struct ptap_counters *counters = counters_on("context-switches:u,faults:u", NULL);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_UNSUPPORTED);
    assert_contains(note_with(counters, PTAP_REASON_KERNEL_ONLY)->message, "not measurable");
    ptap_counters_close(counters);
}

TEST(switches_are_counted_with_the_kernel)
{
    need_kernel_events();
    struct ptap_counters *counters = counters_on("context-switches", NULL);
    ptap_counters_start(counters);
    for (int i = 0; i < 100; i++)
        usleep(1000);
    require(first_count(counters).value >= 90);
    ptap_counters_close(counters);
}

TEST(a_reset_forgets_children_that_have_exited)
{
    struct ptap_counters *counters = counters_on("faults:u", TARGET(.scope = PTAP_SCOPE_TREE));
    struct pages pages = pages_map(PAGES);
    ptap_counters_start(counters);
    for (int round = 0; round < 10; round++) {
        assert_ok(ptap_counters_reset(counters, &error));
        assert_in_child(touch_pages, &pages);
        assert_faults(first_count(counters), PAGES);
    }
    pages_unmap(pages);
    ptap_counters_close(counters);
}

static bool read_and_close(void *counters)
{
    struct ptap_count count;
    const bool has_read = ptap_counters_read(counters, &count, 1, NULL) == 1;
    ptap_counters_close(counters);
    return has_read;
}

TEST(a_forked_child_may_close_its_copy)
{
    struct ptap_counters *counters = counters_on("faults:u", NULL);
    ptap_counters_start(counters);
    assert_in_child(read_and_close, counters);
    assert_ok(ptap_counters_reset(counters, &error));
    cause_page_faults(PAGES);
    assert_faults(first_count(counters), PAGES);
    ptap_counters_close(counters);
}

TEST(a_direct_read_falls_back_for_software_events_and_other_threads)
{
    struct worker worker;
    worker_start(&worker, PAGES);
    const struct ptap_target *targets[] = {NULL, TARGET(.pids = &worker.tid, .pid_count = 1)};
    for (size_t i = 0; i < 2; i++) {
        struct ptap_counters *counters;
        assert_ok(ptap_counters_open(
            &counters, "faults:u",
            COUNTING(.flags = PTAP_COUNTERS_DIRECT_READ, .target = targets[i]), &error));
        assert_contains(note_with(counters, PTAP_REASON_NO_DIRECT_READ)->message,
                        i ? "calling thread" : "not a counter of the CPU");
        ptap_counters_start(counters);
        if (i)
            worker_work(&worker);
        else
            cause_page_faults(PAGES);
        assert_faults(first_count(counters), PAGES);
        assert_false(ptap_counters_was_direct(counters));
        assert_int_equal(count_perf_mappings(), 0);
        ptap_counters_close(counters);
    }
    worker_end(&worker);
}

static struct {
    uint64_t config;
    bool is_member;
} hybrid_opens[8];
static size_t hybrid_open_count;

static int log_hybrid_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                           unsigned long flags)
{
    require(hybrid_open_count < 8);
    hybrid_opens[hybrid_open_count].config = attr->config;
    hybrid_opens[hybrid_open_count++].is_member = group >= 0;
    struct perf_event_attr stand_in = faults_attr();
    return real_open_event(&stand_in, pid, cpu, group, flags);
}

static void fake_core_type(const char *pmu, const char *type, int cpu)
{
    char path[128], number[16];
    snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s/type", pmu);
    fake_file(path, type);
    snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s/cpus", pmu);
    snprintf(number, sizeof number, "%d", cpu);
    fake_file(path, number);
}

static void fake_hybrid_cpu(int core_cpu, int atom_cpu)
{
    fake_folder("/sys/bus/event_source/devices");
    fake_core_type("cpu_core", "4", core_cpu);
    fake_core_type("cpu_atom", "10", atom_cpu);
    hybrid_open_count = 0;
}

TEST(on_a_hybrid_cpu_each_type_of_core_counts_and_the_sum_is_not_inflated)
{
    fake_hybrid_cpu(0, 1);
    fake_open_event(log_hybrid_open);
    struct ptap_counters *counters = counters_on("{cycles,instructions}:u", NULL);
    assert_int_equal(hybrid_open_count, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(hybrid_opens[i].is_member, i % 2);
        assert_int_equal(hybrid_opens[i].config, hybrid_opens[i & 2].config + i % 2);
    }
    assert_int_equal((hybrid_opens[0].config >> 32) + (hybrid_opens[2].config >> 32), 4 + 10);

    struct ptap_count counts[4];
    feed(counters, 0, (uint64_t[]){2, 1000, 750, 3000, 6000}, 5);
    feed(counters, 2, (uint64_t[]){2, 1000, 250, 500, 400}, 5);
    assert_int_equal(ptap_counters_read(counters, counts, 4, &error), 2);
    const struct ptap_count expected[] = {{3500, 3500, 1000, 1000}, {6400, 6400, 1000, 1000}};
    assert_memory_equal(counts, expected, sizeof expected);
    ptap_counters_close(counters);
}

TEST(bad_options_are_named)
{
    struct ptap_counters *counters;
    assert_fails(ptap_counters_open(&counters, "faults:u", COUNTING(.flags = 1 << 9), &error),
                 EINVAL, PTAP_REASON_INVALID_ARGUMENT, "flags");
    assert_fails(ptap_counters_open(&counters, "faults:u", COUNTING(.allow = 1 << 20), &error),
                 EINVAL, PTAP_REASON_INVALID_ARGUMENT, "allow");
    assert_int_equal(ptap_counters_open(&counters, "", NULL, NULL), -EINVAL);
    ptap_counters_close(NULL);
}

TEST(opening_and_closing_leaves_no_descriptor)
{
    const size_t before = count_open_descriptors();
    for (int i = 0; i < 100; i++)
        ptap_counters_close(counters_on("{faults,task-clock}:u,cs:u", NULL));
    assert_int_equal(count_open_descriptors(), before);
}

static int lack_generic_events(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                               unsigned long flags)
{
    errno = ENOENT;
    return attr->type == PERF_TYPE_HARDWARE ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

TEST(a_software_member_counts_once_when_the_cores_lack_the_rest_of_its_group)
{
    int cpus[2];
    need_two_cpus(cpus);
    fake_hybrid_cpu(cpus[0], cpus[1]);
    fake_open_event(lack_generic_events);
    pin_to(cpus[1]);
    struct ptap_counters *counters = counters_on("{faults,bus-cycles}:u", NULL);
    ptap_counters_start(counters);
    cause_page_faults(PAGES);
    ptap_counters_stop(counters);
    unpin();
    assert_faults(first_count(counters), PAGES);
    ptap_counters_close(counters);
}

static int lack_extended_types(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                               unsigned long flags)
{
    errno = ENOENT;
    return attr->type == PERF_TYPE_HARDWARE ? -1 : log_hybrid_open(attr, pid, cpu, group, flags);
}

TEST(two_types_of_arm_core_count_by_their_aliases_on_an_older_kernel)
{
    fake_folder("/sys/bus/event_source/devices");
    fake_core_type("armv8_cortex_a55", "8", 0);
    fake_core_type("armv8_cortex_a76", "9", 1);
    fake_file("/sys/bus/event_source/devices/armv8_cortex_a55/events/cpu_cycles", "event=0x0011");
    fake_file("/sys/bus/event_source/devices/armv8_cortex_a76/events/cpu_cycles", "event=0x0011");
    fake_open_event(lack_extended_types);
    hybrid_open_count = 0;
    struct ptap_counters *counters = counters_on("cycles:u,bus-cycles:u", NULL);
    assert_int_equal(hybrid_open_count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct perf_event_attr *attr =
            ptap_event_describe(ptap_counters_event(counters, i))->attr;
        assert_true(attr->type == 8 + i && attr->config == 0x11);
    }
    assert_string_equal(ptap_counters_name(counters, 0), "cycles:u");
    assert_contains(ptap_counters_note(counters, 0)->message, "bus-cycles:u: a type of core");
    ptap_counters_close(counters);
}

TEST(a_count_over_two_types_of_core_says_that_it_is_never_read_directly)
{
    fake_hybrid_cpu(0, 1);
    fake_open_event(log_hybrid_open);
    struct ptap_counters *counters;
    assert_ok(ptap_counters_open(&counters, "cycles:u",
                                 COUNTING(.flags = PTAP_COUNTERS_DIRECT_READ), &error));
    assert_contains(note_with(counters, PTAP_REASON_NO_DIRECT_READ)->message, "one type of core");
    ptap_counters_close(counters);
}

/* An event on this thread stands in for one on a whole CPU. */
static int lack_event_on_atom(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                              unsigned long flags)
{
    (void)pid, (void)cpu;
    errno = ENOENT;
    struct perf_event_attr stand_in = faults_attr();
    stand_in.read_format = attr->read_format;
    return attr->config >> 32 == 10 ? -1 : real_open_event(&stand_in, 0, -1, group, flags);
}

TEST(a_count_of_cpus_that_lacks_one_type_of_core_is_not_exact)
{
    fake_hybrid_cpu(0, 1);
    fake_file("/sys/devices/system/cpu/online", "0-1");
    fake_open_event(lack_event_on_atom);
    struct ptap_counters *counters = counters_on("bus-cycles:u", TARGET(.scope = PTAP_SCOPE_CPUS));
    ptap_counters_start(counters);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_ESTIMATED);
    for (size_t i = 0; i < 2; i++) {
        struct ptap_count count;
        assert_ok(ptap_counters_by_cpu(counters, i, &(int){0}, &count, 1));
        assert_int_equal(count.state, i ? PTAP_COUNT_UNSUPPORTED : PTAP_COUNT_EXACT);
    }
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_region_is_counted_exactly_and_a_start_goes_on, fake_reset),
        cmocka_unit_test_teardown(nothing_is_counted_before_the_start, fake_reset),
        cmocka_unit_test_teardown(laps_add_up_and_a_reset_clears_the_times, fake_reset),
        cmocka_unit_test_teardown(every_read_format_gives_the_same_counts, fake_reset),
        cmocka_unit_test_teardown(a_group_takes_one_read_of_its_leader, fake_reset),
        cmocka_unit_test_teardown(a_time_shared_count_has_its_value_its_estimate_and_its_coverage,
                                  fake_reset),
        cmocka_unit_test_teardown(a_group_without_the_hardware_never_ran_and_is_not_zero,
                                  fake_reset),
        cmocka_unit_test_teardown(a_short_read_is_an_error, fake_reset),
        cmocka_unit_test_teardown(an_event_bound_to_one_cpu_is_an_estimate_or_never_runs,
                                  fake_reset),
        cmocka_unit_test_teardown(the_pieces_of_a_thread_on_each_cpu_are_not_scaled, fake_reset),
        cmocka_unit_test_teardown(an_absent_event_does_not_sink_the_others_or_its_group,
                                  fake_reset),
        cmocka_unit_test_teardown(counters_with_no_event_left_open_only_on_request, fake_reset),
        cmocka_unit_test_teardown(switches_in_user_space_alone_are_not_measurable, fake_reset),
        cmocka_unit_test_teardown(switches_are_counted_with_the_kernel, fake_reset),
        cmocka_unit_test_teardown(a_reset_forgets_children_that_have_exited, fake_reset),
        cmocka_unit_test_teardown(a_forked_child_may_close_its_copy, fake_reset),
        cmocka_unit_test_teardown(a_direct_read_falls_back_for_software_events_and_other_threads,
                                  fake_reset),
        cmocka_unit_test_teardown(
            on_a_hybrid_cpu_each_type_of_core_counts_and_the_sum_is_not_inflated, fake_reset),
        cmocka_unit_test_teardown(bad_options_are_named, fake_reset),
        cmocka_unit_test_teardown(opening_and_closing_leaves_no_descriptor, fake_reset),
        cmocka_unit_test_teardown(
            a_software_member_counts_once_when_the_cores_lack_the_rest_of_its_group, fake_reset),
        cmocka_unit_test_teardown(two_types_of_arm_core_count_by_their_aliases_on_an_older_kernel,
                                  fake_reset),
        cmocka_unit_test_teardown(
            a_count_over_two_types_of_core_says_that_it_is_never_read_directly, fake_reset),
        cmocka_unit_test_teardown(a_count_of_cpus_that_lacks_one_type_of_core_is_not_exact,
                                  fake_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
