#include "live/counting.h"

#include <stdio.h>
#include <unistd.h>

enum { PAGES = 1000 };

TEST(each_scope_reaches_as_far_as_it_says)
{
    static const size_t reach[] = {
        [PTAP_SCOPE_THREAD] = 1, [PTAP_SCOPE_PROCESS] = 2, [PTAP_SCOPE_TREE] = 3};
    for (uint32_t scope = PTAP_SCOPE_THREAD; scope <= PTAP_SCOPE_TREE; scope++) {
        struct ptap_counters *counters = counters_on("faults:u", TARGET(.scope = scope));
        struct pages pages = pages_map(PAGES);
        struct worker worker;
        worker_start(&worker, PAGES);
        ptap_counters_start(counters);
        worker_work(&worker);
        assert_in_child(touch_pages, &pages);
        pages_touch(pages);
        assert_faults(first_count(counters), reach[scope] * PAGES);
        worker_end(&worker);
        pages_unmap(pages);
        ptap_counters_close(counters);
    }
}

TEST(a_process_that_is_named_twice_or_by_a_thread_counts_once)
{
    struct worker worker;
    worker_start(&worker, PAGES);
    const pid_t pids[] = {worker.tid, getpid(), worker.tid};
    for (uint32_t scope = PTAP_SCOPE_THREAD; scope <= PTAP_SCOPE_PROCESS; scope++) {
        struct ptap_counters *counters =
            counters_on("faults:u", TARGET(.scope = scope, .pids = pids, .pid_count = 3));
        ptap_counters_start(counters);
        cause_page_faults(PAGES);
        assert_faults(first_count(counters), PAGES);
        ptap_counters_close(counters);
    }
    worker_end(&worker);
}

static char opened_on[64];

/* Notes the CPU, and opens an event on this thread in place of one on the whole CPU. */
static int log_cpu(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags)
{
    (void)attr;
    assert_int_equal(pid, -1);
    const size_t length = strlen(opened_on);
    snprintf(opened_on + length, sizeof opened_on - length, "%d ", cpu);
    struct perf_event_attr stand_in = faults_attr();
    return real_open_event(&stand_in, 0, -1, group, flags);
}

static const char *cpus_opened_for(const char *events, const struct ptap_target *target)
{
    opened_on[0] = '\0';
    fake_open_event(log_cpu);
    ptap_counters_close(counters_on(events, target));
    return opened_on;
}

TEST(only_online_cpus_are_opened_under_their_own_numbers)
{
    static const char *const cases[][2] = {{"0-1", "0 1 "}, {"1", "1 "}, {"0,2-3", "0 2 3 "}};
    fake_file("/sys/devices/system/cpu/possible", "0-127\n");
    for (size_t i = 0; i < 3; i++) {
        fake_file("/sys/devices/system/cpu/online", cases[i][0]);
        assert_string_equal(cpus_opened_for("faults", TARGET(.scope = PTAP_SCOPE_CPUS)),
                            cases[i][1]);
    }
    const int cpus[] = {3, 0, 3, 1};
    assert_string_equal(
        cpus_opened_for("faults", TARGET(.scope = PTAP_SCOPE_CPUS, .cpus = cpus, .cpu_count = 3)),
        "0 3 ");
    struct ptap_counters *counters;
    assert_fails(ptap_counters_open(&counters, "faults",
                                    COUNTING(.target = TARGET(.cpus = cpus, .cpu_count = 4)),
                                    &error),
                 ENODEV, PTAP_REASON_NO_TARGET, "CPU 1 is offline");
}

static int refuse_threads(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                          unsigned long flags)
{
    errno = EINVAL;
    return attr->type == 77 ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

TEST(a_pmu_with_a_cpumask_opens_only_there)
{
    fake_file("/sys/devices/system/cpu/online", "0-3");
    fake_folder("/sys/bus/event_source/devices");
    fake_file("/sys/bus/event_source/devices/box/type", "77");
    fake_file("/sys/bus/event_source/devices/box/cpumask", "0,2");
    assert_string_equal(cpus_opened_for("box/config=1/", TARGET(.scope = PTAP_SCOPE_CPUS)), "0 2 ");

    struct ptap_counters *counters;
    const struct ptap_target *elsewhere =
        TARGET(.scope = PTAP_SCOPE_CPUS, .cpus = (int[]){1}, .cpu_count = 1);
    assert_fails(
        ptap_counters_open(&counters, "box/config=1/", COUNTING(.target = elsewhere), &error),
        ENODEV, PTAP_REASON_NEEDS_CPUS, "add CPU 0");
    fake_open_event(refuse_threads);
    assert_fails(ptap_counters_open(&counters, "box/config=1/", NULL, &error), EINVAL,
                 PTAP_REASON_NEEDS_CPUS, "whole system");
}

static void assert_refused(const struct ptap_target *target, int code, enum ptap_reason reason,
                           const char *part)
{
    struct ptap_counters *counters;
    assert_fails(ptap_counters_open(&counters, "faults:u", COUNTING(.target = target), &error),
                 code, reason, part);
}

TEST(a_target_that_contradicts_itself_is_refused)
{
    const enum ptap_reason invalid = PTAP_REASON_INVALID_ARGUMENT;
    assert_refused(TARGET(.scope = 9), EINVAL, invalid, "scope");
    assert_refused(TARGET(.pid_count = 1), EINVAL, invalid, "no array");
    assert_refused(TARGET(.pids = (pid_t[]){-1}, .pid_count = 1), EINVAL, invalid, "SCOPE_CPUS");
    assert_refused(TARGET(.scope = PTAP_SCOPE_CPUS, .pids = (pid_t[]){0}, .pid_count = 1), EINVAL,
                   invalid, "neither pids");
    assert_refused(TARGET(.scope = PTAP_SCOPE_CGROUP), EINVAL, invalid, "cgroup");
    assert_refused(&(struct ptap_target){0}, EINVAL, invalid, "target.size");
}

TEST(a_missing_cgroup_is_told_from_a_missing_mount)
{
    const struct ptap_target *target = TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = "/tmp");
    fake_file("/proc/self/mounts", "proc /proc proc rw 0 0\n");
    assert_refused(target, ENOENT, PTAP_REASON_NO_TARGET, "no cgroups are mounted");
    fake_file("/proc/self/mounts", "none /new cgroup2 rw 0 0\n"
                                   "none /old/cpu cgroup rw,cpu 0 0\n"
                                   "none /old/perf cgroup rw,perf_event 0 0\n");
    assert_refused(target, ENOENT, PTAP_REASON_NO_TARGET, "no cgroup '/tmp' below /old/perf");
}

TEST(processes_are_found_by_their_whole_name)
{
    static const char *const stats[] = {"11 (nginx) S 1",           "12 (nginx-helper) S 1",
                                        "13 (nginx) Z 1",           "14 (a) b) R 1",
                                        "15 (a-very-long-nam) S 1", "16 (a-very-long-nam) S 1"};
    fake_folder("/proc");
    for (size_t i = 0; i < sizeof stats / sizeof *stats; i++) {
        char path[sizeof "/proc/11/stat"];
        snprintf(path, sizeof path, "/proc/%.2s/stat", stats[i]);
        fake_file(path, stats[i]);
    }
    fake_file("/proc/15/cmdline", "/opt/a-very-long-name-one");
    fake_file("/proc/16/cmdline", "/opt/a-very-long-name-two");
    static const struct {
        const char *name;
        pid_t pid;
    } cases[] = {{"nginx", 11}, {"a) b", 14}, {"a-very-long-name-two", 16}};
    for (size_t i = 0; i < 3; i++) {
        pid_t found;
        assert_int_equal(ptap_processes_find(cases[i].name, &found, 1, &error), 1);
        assert_int_equal(found, cases[i].pid);
    }
    assert_int_equal(ptap_processes_find("ngin", NULL, 0, &error), 0);
    assert_int_equal(ptap_processes_find("a-very-long-nam", NULL, 0, &error), 2);
}

TEST(an_event_that_forbids_inherit_keeps_its_group_from_children)
{
    struct ptap_counters *counters = counters_on("faults:u,{minor-faults,faults/no-inherit/}:u",
                                                 TARGET(.scope = PTAP_SCOPE_TREE));
    struct pages pages = pages_map(PAGES);
    struct ptap_count counts[3];
    ptap_counters_start(counters);
    assert_in_child(touch_pages, &pages);
    assert_ok(ptap_counters_read(counters, counts, 3, &error));
    assert_faults(counts[0], PAGES);
    assert_faults(counts[1], 0);
    assert_faults(counts[2], 0);
    pages_unmap(pages);
    ptap_counters_close(counters);
}

TEST(processes_are_not_looked_up_in_the_proc_of_another_namespace)
{
    struct ptap_counters *counters;
    pid_t pid;
    fake_file("/proc/self/status", "Name:\ttest\nNSpid:\t4321\t7\nNSsid:\t1\n");
    assert_fails(ptap_counters_open(&counters, "faults:u",
                                    COUNTING(.target = TARGET(.scope = PTAP_SCOPE_PROCESS)),
                                    &error),
                 EXDEV, PTAP_REASON_NO_TARGET, "another pid namespace");
    assert_fails(ptap_processes_find("init", &pid, 1, &error), EXDEV, PTAP_REASON_NO_TARGET,
                 "another pid namespace");
    ptap_counters_close(counters_on("faults:u", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_scope_reaches_as_far_as_it_says, fake_reset),
        cmocka_unit_test_teardown(a_process_that_is_named_twice_or_by_a_thread_counts_once,
                                  fake_reset),
        cmocka_unit_test_teardown(only_online_cpus_are_opened_under_their_own_numbers, fake_reset),
        cmocka_unit_test_teardown(a_pmu_with_a_cpumask_opens_only_there, fake_reset),
        cmocka_unit_test_teardown(a_target_that_contradicts_itself_is_refused, fake_reset),
        cmocka_unit_test_teardown(a_missing_cgroup_is_told_from_a_missing_mount, fake_reset),
        cmocka_unit_test_teardown(processes_are_not_looked_up_in_the_proc_of_another_namespace,
                                  fake_reset),
        cmocka_unit_test_teardown(processes_are_found_by_their_whole_name, fake_reset),
        cmocka_unit_test_teardown(an_event_that_forbids_inherit_keeps_its_group_from_children,
                                  fake_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
