#include "guest.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACEPOINT "syscalls:sys_enter_getppid"
#define KPROBE "kprobe:__arm64_sys_getppid"
#define CGROUPS "/tmp/cgroups"

enum { INSIDE = 70, OUTSIDE = 500 };

static bool call_outside(void *nothing)
{
    for (int i = 0; i < OUTSIDE; i++)
        syscall(SYS_getppid);
    return !nothing;
}

static bool call_inside(void *nothing)
{
    write_to_file(CGROUPS "/job/step/cgroup.procs", "0");
    for (int i = 0; i < INSIDE; i++)
        syscall(SYS_getppid);
    return !nothing;
}

/* Two other processes make the call, one of them in a cgroup below "job". */
static void run_both(void)
{
    assert_in_child(call_inside, NULL);
    assert_in_child(call_outside, NULL);
}

static int make_cgroups(void **state)
{
    return insist_on_guest(state) || mkdir(CGROUPS, 0700) ||
           mount("none", CGROUPS, "cgroup2", 0, NULL) || mkdir(CGROUPS "/job", 0700) ||
           mkdir(CGROUPS "/job/step", 0700);
}

static int remove_cgroups(void **state)
{
    (void)state;
    return rmdir(CGROUPS "/job/step") || rmdir(CGROUPS "/job") || umount(CGROUPS) || rmdir(CGROUPS);
}

static void assert_counts_and_samples(const char *event, const struct ptap_target *target,
                                      uint64_t expected)
{
    const struct ptap_sampler_options options = {.size = sizeof options, .target = target};
    struct ptap_counters *counters = counters_on(event, target);
    struct ptap_sampler *sampler;
    assert_ok(ptap_sampler_open(&sampler, event, &options, &error));
    run_both();
    assert_ok(ptap_counters_start(counters));
    assert_ok(ptap_sampler_start(sampler));
    run_both();
    assert_ok(ptap_counters_stop(counters));
    assert_ok(ptap_sampler_stop(sampler));

    struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_EXACT);
    assert_int_equal(count.value, expected);
    int cpu;
    uint64_t on_cpus = 0, samples = 0;
    for (size_t i = 0; ptap_counters_by_cpu(counters, i, &cpu, &count, 1) == 1; i++)
        on_cpus += count.value;
    assert_int_equal(on_cpus, expected);
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;)
        samples += record->type == PERF_RECORD_SAMPLE && record->pid != (uint32_t)getpid();
    assert_int_equal(samples, expected);
    ptap_sampler_close(sampler);
    ptap_counters_close(counters);
}

/* Until a controller has been enabled, the kernel gives new cgroups not even the implicit ones. */
TEST(a_cgroup_without_the_controller_is_explained_and_the_remedy_works)
{
    const struct ptap_counters_options *options =
        COUNTING(.target = TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = "job"));
    struct ptap_counters *counters;
    if (ptap_counters_open(&counters, "faults", options, &error) < 0) {
        assert_contains(error.message, "write +pids to cgroup.subtree_control");
        write_to_file(CGROUPS "/cgroup.subtree_control", "+pids");
        assert_ok(ptap_counters_open(&counters, "faults", options, &error));
    }
    ptap_counters_close(counters);
}

TEST(the_whole_system_is_counted_and_sampled)
{
    assert_counts_and_samples(TRACEPOINT, TARGET(.scope = PTAP_SCOPE_CPUS), INSIDE + OUTSIDE);
}

TEST(a_cgroup_is_counted_and_sampled_with_those_below_it)
{
    static const char *const names[] = {"job", "/job/step/", CGROUPS "/job"};
    for (size_t i = 0; i < 3; i++)
        assert_counts_and_samples(TRACEPOINT,
                                  TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = names[i]), INSIDE);
    assert_counts_and_samples(TRACEPOINT, TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = "/"),
                              INSIDE + OUTSIDE);
}

static bool spin_inside(void *nothing)
{
    write_to_file(CGROUPS "/job/cgroup.procs", "0");
    spin(5000000);
    return !nothing;
}

TEST(a_cgroup_s_instructions_are_exact_while_others_run_too)
{
    struct ptap_counters *counters =
        counters_on("instructions:u", TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = "job"));
    ptap_counters_start(counters);
    assert_in_child(spin_inside, NULL);
    spin(5000000);
    const struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_EXACT);
    assert_in_range(count.value, 10000000, 10010000);
    ptap_counters_close(counters);
}

TEST(kprobes_are_counted_and_sampled_on_cpus_and_in_a_cgroup)
{
    assert_counts_and_samples(KPROBE, TARGET(.scope = PTAP_SCOPE_CPUS), INSIDE + OUTSIDE);
    assert_counts_and_samples(KPROBE, TARGET(.scope = PTAP_SCOPE_CGROUP, .cgroup = "job"), INSIDE);
}

TEST(a_kprobe_and_its_return_count_a_thread_s_calls)
{
    struct ptap_counters *counters = counters_on(KPROBE ",kretprobe:__arm64_sys_getppid", NULL);
    struct ptap_count counts[2];
    ptap_counters_start(counters);
    run_both();
    call_outside(NULL);
    assert_ok(ptap_counters_read(counters, counts, 2, &error));
    assert_int_equal(counts[0].value, OUTSIDE);
    assert_int_equal(counts[1].value, OUTSIDE);
    ptap_counters_close(counters);
    assert_int_not_equal(ptap_counters_open(&counters, "kprobe:no_such_function", NULL, &error), 0);
    assert_int_equal(error.reason, PTAP_REASON_NO_PROBE_POINT);
}

static bool is_refused_as_user(void *part)
{
    struct ptap_counters *counters;
    return setuid(65534) == 0 &&
           ptap_counters_open(&counters, "task-clock", COUNTING(.allow = PTAP_ALLOW_USER_ONLY),
                              &error) == -EACCES &&
           error.reason == PTAP_REASON_PARANOID && strstr(error.message, part);
}

TEST(debian_s_own_paranoid_level_is_explained)
{
    assert_in_child(is_refused_as_user, (char[]){"paranoid is 3, which forbids all events"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_without_the_controller_is_explained_and_the_remedy_works),
        cmocka_unit_test(the_whole_system_is_counted_and_sampled),
        cmocka_unit_test(a_cgroup_is_counted_and_sampled_with_those_below_it),
        cmocka_unit_test(a_cgroup_s_instructions_are_exact_while_others_run_too),
        cmocka_unit_test(kprobes_are_counted_and_sampled_on_cpus_and_in_a_cgroup),
        cmocka_unit_test(a_kprobe_and_its_return_count_a_thread_s_calls),
        cmocka_unit_test(debian_s_own_paranoid_level_is_explained),
    };
    return cmocka_run_group_tests(tests, make_cgroups, remove_cgroups);
}
