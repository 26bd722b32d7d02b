#include "live/counting.h"

#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_CAPABILITIES "0000000000000000"
#define PERFMON "0000004000000000"
#define SYS_ADMIN "0000000000200000"

/* The kernel that the stand-in plays. */
static struct kernel {
    int paranoid;
    int code;                     /* For every event, or with `lacking` for those that set it. */
    enum ptap_attr_field lacking; /* Not PTAP_ATTR_TYPE, which stands for none. */
    uint64_t lacking_bits;
    uint32_t attr_size;
} kernel;

static int error_of_kernel(struct perf_event_attr *attr, pid_t pid)
{
    if (kernel.attr_size && attr->size > kernel.attr_size) {
        attr->size = kernel.attr_size;
        return E2BIG;
    }
    if (kernel.paranoid > 2 || (kernel.paranoid > 1 && !attr->exclude_kernel) ||
        (kernel.paranoid > 0 && pid < 0))
        return EACCES;
    const uint64_t bits = kernel.lacking_bits ? kernel.lacking_bits : UINT64_MAX;
    return !kernel.lacking || ptap_attr_get(attr, kernel.lacking) & bits ? kernel.code : 0;
}

static int play_kernel(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                       unsigned long flags)
{
    require(pid >= 0 || kernel.paranoid > 0 || kernel.code);
    errno = error_of_kernel(attr, pid);
    return errno ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

static void pretend(struct kernel played, const char *capabilities)
{
    char text[128];
    snprintf(text, sizeof text, "%d\n", played.paranoid);
    fake_file("/proc/sys/kernel/perf_event_paranoid", text);
    snprintf(text, sizeof text, "CapEff:\t%s\nSeccomp:\t0\n", capabilities);
    fake_file("/proc/thread-self/status", text);
    fake_file("/proc/self/uid_map", "0 0 4294967295\n");
    kernel = played;
    fake_open_event(play_kernel);
}

static int try_counters(const char *text, const struct ptap_counters_options *options)
{
    struct ptap_counters *counters;
    const int result = ptap_counters_open(&counters, text, options, &error);
    ptap_counters_close(counters);
    return result;
}

struct setting {
    enum ptap_attr_field field;
    uint64_t value;
};

/* Opens page faults with the members that `settings` has before its first zero. */
static int try_settings(const struct setting *settings, pid_t pid, struct ptap_event *leader)
{
    union {
        struct perf_event_attr attr;
        char bytes[256];
    } wide = {.bytes = {0}};
    wide.attr = faults_attr();
    wide.attr.size = sizeof wide;
    for (; settings->field; settings++)
        assert_ok(ptap_attr_set(&wide.attr, settings->field, settings->value, &error));
    struct ptap_event *event;
    const int result = ptap_event_open(&event, &wide.attr, pid, -1, leader, 0, &error);
    ptap_event_close(event);
    return result;
}

#define try_with(...) try_settings((struct setting[]){__VA_ARGS__, {0}}, 0, NULL)

TEST(the_paranoid_level_is_named_with_the_smallest_remedy)
{
    pretend((struct kernel){.paranoid = 2}, NO_CAPABILITIES);
    assert_fails(try_counters("faults", NULL), EACCES, PTAP_REASON_PARANOID,
                 "cannot count faults: kernel.perf_event_paranoid is 2");
    assert_contains(error.message, "add :u");
    assert_contains(error.message, "paranoid=1");
    const struct ptap_target *cpus = TARGET(.scope = PTAP_SCOPE_CPUS);
    assert_fails(try_counters("faults", COUNTING(.target = cpus, .allow = PTAP_ALLOW_USER_ONLY)),
                 EACCES, PTAP_REASON_PARANOID, "paranoid=0");
}

TEST(debian_s_and_ubuntu_s_levels_refuse_everything_even_with_perfmon)
{
    for (int level = 3; level <= 4; level++) {
        pretend((struct kernel){.paranoid = level}, PERFMON);
        assert_fails(try_counters("faults,task-clock", COUNTING(.allow = PTAP_ALLOW_USER_ONLY)),
                     EACCES, PTAP_REASON_PARANOID, level == 3 ? "paranoid is 3" : "paranoid is 4");
        assert_contains(error.message, "paranoid=2`, or grant CAP_SYS_ADMIN");
    }
}

TEST(a_user_only_retry_is_labelled_and_noted_once)
{
    pretend((struct kernel){.paranoid = 2}, NO_CAPABILITIES);
    struct ptap_counters *counters;
    const struct ptap_counters_options *options = COUNTING(.allow = PTAP_ALLOW_USER_ONLY);
    assert_ok(ptap_counters_open(&counters, "faults,task-clock:D,software/config=2/,cs", options,
                                 &error));
    assert_string_equal(ptap_counters_name(counters, 0), "faults:u");
    assert_string_equal(ptap_counters_name(counters, 1), "task-clock:Du");
    assert_string_equal(ptap_counters_name(counters, 2), "software/config=2/u");
    assert_true(ptap_events_at(ptap_counters_events(counters), 0)->attr->exclude_callchain_kernel);
    assert_contains(ptap_counters_note(counters, 0)->message, "user space only");
    assert_contains(ptap_counters_note(counters, 1)->message, "cannot count cs: ");
    assert_null(ptap_counters_note(counters, 2));
    ptap_counters_close(counters);
    assert_fails(try_counters("faults:k", options), EACCES, PTAP_REASON_PARANOID, "paranoid=1");
}

TEST(a_missing_capability_is_told_from_the_level_and_from_a_policy)
{
    pretend((struct kernel){.paranoid = -1, .code = EACCES}, NO_CAPABILITIES);
    assert_fails(try_with({PTAP_ATTR_NAMESPACES, 1}), EACCES, PTAP_REASON_CAPABILITY, "PERFMON");
    fake_file("/proc/4000000/status", "Tgid:\t4000000\nUid:\t4321\t4321\n");
    assert_fails(try_settings(&(struct setting){0}, 4000000, NULL), EACCES, PTAP_REASON_CAPABILITY,
                 "another user");
    pretend((struct kernel){.paranoid = 2, .code = EACCES}, NO_CAPABILITIES);
    assert_fails(try_with({PTAP_ATTR_EXCLUDE_HV, 0},
                          {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_STACK},
                          {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_ANY}),
                 EACCES, PTAP_REASON_PARANOID, "set exclude_hv");
    pretend((struct kernel){.paranoid = 2, .code = EACCES}, SYS_ADMIN);
    assert_fails(try_counters("faults", NULL), EACCES, PTAP_REASON_SECURITY_POLICY, "SELinux");
}

TEST(the_capabilities_of_a_user_namespace_do_not_count)
{
    pretend((struct kernel){.paranoid = 2}, SYS_ADMIN);
    fake_file("/proc/self/uid_map", "0 1000 1\n");
    assert_fails(try_counters("faults", NULL), EACCES, PTAP_REASON_PARANOID, "paranoid is 2");
}

static bool is_refused_under_own_filter(void *code)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | *(uint32_t *)code),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0 &&
           try_counters("faults", COUNTING(.allow = PTAP_ALLOW_USER_ONLY |
                                                    PTAP_ALLOW_UNSUPPORTED)) == -*(int *)code &&
           error.reason == PTAP_REASON_SECCOMP && strstr(error.message, "seccomp filter") &&
           !strstr(error.message, "paranoid");
}

TEST(a_seccomp_filter_is_named_and_the_sysctl_is_not_blamed)
{
    assert_in_child(is_refused_under_own_filter, &(int){EPERM});
    assert_in_child(is_refused_under_own_filter, &(int){EACCES});
    assert_in_child(is_refused_under_own_filter, &(int){ENOSYS});
}

TEST(each_errno_with_one_cause_has_its_reason)
{
    static const struct {
        int code;
        enum ptap_reason reason;
        const char *part;
    } cases[] = {
        {ENOSYS, PTAP_REASON_NO_SYSTEM_CALL, "CONFIG_PERF_EVENTS"},
        {EBUSY, PTAP_REASON_BUSY, "to itself"},
        {ENFILE, PTAP_REASON_TOO_MANY_FILES, "fs.file-max"},
        {EOVERFLOW, PTAP_REASON_STACK_DEPTH, "perf_event_max_stack"},
        {ESRCH, PTAP_REASON_NO_TARGET, "has ended"},
        {EIO, PTAP_REASON_SYSTEM, "cannot count faults: "},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pretend((struct kernel){.code = cases[i].code}, NO_CAPABILITIES);
        assert_fails(try_counters("faults", NULL), cases[i].code, cases[i].reason, cases[i].part);
    }
}

TEST(an_absent_event_is_told_from_an_absent_pmu)
{
    pretend((struct kernel){.code = ENOENT}, NO_CAPABILITIES);
    fake_folder("/sys/bus/event_source/devices");
    assert_fails(try_counters("cycles", NULL), ENOENT, PTAP_REASON_NO_PMU, "try task-clock");
    fake_file("/sys/bus/event_source/devices/cpu/type", "4");
    assert_fails(try_counters("cycles", NULL), ENOENT, PTAP_REASON_UNSUPPORTED, "this CPU");
}

#define SAMPLES(bits) \
    { \
        PTAP_ATTR_SAMPLE_TYPE, bits \
    }

TEST(each_invalid_combination_has_its_own_reason_and_names_its_field)
{
    static const struct {
        enum ptap_reason reason;
        const char *part;
        struct setting settings[4];
    } cases[] = {
        {PTAP_REASON_ZERO_FREQUENCY, "sample_freq", {{PTAP_ATTR_SAMPLE_FREQ, 0}}},
        {PTAP_REASON_SAMPLE_RATE, "ceiling", {{PTAP_ATTR_SAMPLE_FREQ, INT_MAX}}},
        {PTAP_REASON_PERIOD_RANGE, "sample_period", {{PTAP_ATTR_SAMPLE_PERIOD, UINT64_MAX}}},
        {PTAP_REASON_REGISTER_MASK, "sample_regs_user", {SAMPLES(PERF_SAMPLE_REGS_USER)}},
        {PTAP_REASON_REGISTER_MASK, "sample_regs_intr", {SAMPLES(PERF_SAMPLE_REGS_INTR)}},
        {PTAP_REASON_STACK_SIZE, "sample_stack_user", {SAMPLES(PERF_SAMPLE_STACK_USER)}},
        {PTAP_REASON_STACK_SIZE,
         "multiple of 8",
         {SAMPLES(PERF_SAMPLE_STACK_USER), {PTAP_ATTR_SAMPLE_STACK_USER, 12}}},
        {PTAP_REASON_BRANCH_TYPE, "branch_sample_type", {SAMPLES(PERF_SAMPLE_BRANCH_STACK)}},
        {PTAP_REASON_TWO_WEIGHTS,
         "WEIGHT",
         {SAMPLES(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)}},
        {PTAP_REASON_INHERIT_READ, "TID", {SAMPLES(PERF_SAMPLE_READ), {PTAP_ATTR_INHERIT, 1}}},
        {PTAP_REASON_INHERIT_THREAD, "inherit_thread", {{PTAP_ATTR_INHERIT_THREAD, 1}}},
        {PTAP_REASON_EXEC_CONFLICT,
         "remove_on_exec",
         {{PTAP_ATTR_REMOVE_ON_EXEC, 1}, {PTAP_ATTR_ENABLE_ON_EXEC, 1}}},
        {PTAP_REASON_SIGTRAP_EXEC, "remove_on_exec", {{PTAP_ATTR_SIGTRAP, 1}}},
        {PTAP_REASON_AUX_CONFLICT,
         "aux_pause",
         {{PTAP_ATTR_AUX_PAUSE, 1}, {PTAP_ATTR_AUX_RESUME, 1}}},
        {PTAP_REASON_AUX_LEADER, "aux_output", {{PTAP_ATTR_AUX_OUTPUT, 1}}},
        {PTAP_REASON_UNSUPPORTED, "clockid", {{PTAP_ATTR_CLOCKID, 99}}},
        {PTAP_REASON_UNSUPPORTED, "sample_type", {SAMPLES(UINT64_C(1) << 50)}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(try_settings(cases[i].settings, 0, NULL), EINVAL, cases[i].reason,
                     cases[i].part);
    assert_fails(try_settings(&(struct setting){0}, -1, NULL), EINVAL, PTAP_REASON_NO_PLACE,
                 "a CPU");
    assert_fails(
        try_with(SAMPLES(PERF_SAMPLE_BRANCH_STACK),
                 {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER}),
        EOPNOTSUPP, PTAP_REASON_UNSUPPORTED, "branch_sample_type");
    require(try_with(SAMPLES(PERF_SAMPLE_REGS_USER), {PTAP_ATTR_SAMPLE_REGS_USER, UINT64_MAX}) < 0);
    assert_contains(error.message, "sample_regs_user has a register");
}

TEST(a_member_must_agree_with_its_leader)
{
    struct ptap_event *leader = event_on_self(faults_attr());
    assert_fails(try_settings((struct setting[]){{PTAP_ATTR_PINNED, 1}, {0}}, 0, leader), EINVAL,
                 PTAP_REASON_MEMBER_PINNED, "leader alone");
    assert_fails(try_settings((struct setting[]){{PTAP_ATTR_INHERIT, 1}, {0}}, 0, leader), EINVAL,
                 PTAP_REASON_MEMBER_MISMATCH, "inherit");
    assert_fails(try_settings((struct setting[]){{PTAP_ATTR_CLOCKID, 1}, {0}}, 0, leader), EINVAL,
                 PTAP_REASON_MEMBER_MISMATCH, "clockid");
    ptap_event_close(leader);
}

TEST(an_older_kernel_gets_a_smaller_attr_or_its_missing_member_is_named)
{
    pretend((struct kernel){.attr_size = PERF_ATTR_SIZE_VER5}, NO_CAPABILITIES);
    struct ptap_event *event = event_on_self(faults_attr());
    assert_int_equal(ptap_event_describe(event)->attr->size, PERF_ATTR_SIZE_VER5);
    ptap_event_close(event);
    assert_fails(try_with({PTAP_ATTR_CONFIG3, 1}), E2BIG, PTAP_REASON_OLD_KERNEL, "lacks config3");
}

TEST(a_feature_that_the_kernel_lacks_is_found_by_trying)
{
    pretend((struct kernel){.code = EINVAL, .lacking = PTAP_ATTR_BUILD_ID}, NO_CAPABILITIES);
    assert_fails(try_with({PTAP_ATTR_CONTEXT_SWITCH, 1}, {PTAP_ATTR_BUILD_ID, 1}), EINVAL,
                 PTAP_REASON_OLD_KERNEL, "lacks build_id, which came with Linux 5.12");
    kernel.lacking = PTAP_ATTR_INHERIT_THREAD;
    assert_fails(try_counters("faults:u", COUNTING(.target = TARGET(.scope = PTAP_SCOPE_PROCESS))),
                 EINVAL, PTAP_REASON_OLD_KERNEL, "inherit_thread");
    assert_ok(try_counters("faults:u", COUNTING(.target = TARGET(.scope = PTAP_SCOPE_TREE))));
}

#define SAMPLING(...) \
    (&(struct ptap_sampler_options){.size = sizeof(struct ptap_sampler_options), __VA_ARGS__})

static const struct ptap_event_spec *sampled(struct ptap_sampler **sampler, const char *text,
                                             const struct ptap_sampler_options *options)
{
    assert_ok(ptap_sampler_open(sampler, text, options, &error));
    return ptap_events_at(ptap_sampler_events(*sampler), 0);
}

TEST(a_sampler_does_without_the_lost_count_of_newer_kernels)
{
    pretend((struct kernel){.code = EINVAL,
                            .lacking = PTAP_ATTR_READ_FORMAT,
                            .lacking_bits = PTAP_FORMAT_LOST},
            NO_CAPABILITIES);
    struct ptap_sampler *sampler;
    assert_false(sampled(&sampler, "faults:u", NULL)->attr->read_format & PTAP_FORMAT_LOST);
    ptap_sampler_close(sampler);
}

TEST(the_best_precision_is_the_highest_that_opens)
{
    pretend((struct kernel){.code = EOPNOTSUPP, .lacking = PTAP_ATTR_PRECISE_IP, .lacking_bits = 2},
            NO_CAPABILITIES);
    struct ptap_sampler *sampler;
    assert_int_equal(sampled(&sampler, "faults:uP", NULL)->attr->precise_ip, 1);
    ptap_sampler_close(sampler);
    assert_fails(ptap_sampler_open(&sampler, "faults:upp", NULL, &error), EOPNOTSUPP,
                 PTAP_REASON_UNSUPPORTED, "precise_ip");
}

static int lack_hardware(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                         unsigned long flags)
{
    const int fd =
        attr->type == PERF_TYPE_SOFTWARE ? play_kernel(attr, pid, cpu, group, flags) : -1;
    if (attr->type != PERF_TYPE_SOFTWARE && !(errno = error_of_kernel(attr, pid)))
        errno = ENOENT;
    return fd;
}

TEST(a_sampler_takes_several_downgrades_at_once_and_only_on_request)
{
    pretend((struct kernel){.paranoid = 2}, NO_CAPABILITIES);
    fake_open_event(lack_hardware);
    fake_folder("/sys/bus/event_source/devices");
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "500");
    struct ptap_sampler *sampler;
    struct ptap_sampler_options *options =
        SAMPLING(.sample_freq = INT_MAX, .sample_type = PERF_SAMPLE_CALLCHAIN,
                 .allow = PTAP_ALLOW_USER_ONLY | PTAP_ALLOW_CPU_CLOCK);
    assert_fails(ptap_sampler_open(&sampler, "cycles", options, &error), EINVAL,
                 PTAP_REASON_SAMPLE_RATE, "ceiling of 500");
    options->allow |= PTAP_ALLOW_LOWER_RATE;
    const struct ptap_event_spec *spec = sampled(&sampler, "cycles", options);
    assert_string_equal(spec->name, "cpu-clock:u");
    assert_int_equal(spec->attr->sample_freq, 500);
    assert_true(spec->attr->exclude_callchain_kernel);
    assert_int_equal(ptap_sampler_note(sampler, 0)->reason, PTAP_REASON_PARANOID);
    assert_int_equal(ptap_sampler_note(sampler, 1)->reason, PTAP_REASON_SAMPLE_RATE);
    assert_contains(ptap_sampler_note(sampler, 2)->message, "cpu-clock in place of cycles");
    ptap_sampler_close(sampler);
}

static int refuse_members(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                          unsigned long flags)
{
    errno = EINVAL;
    return group >= 0 ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

TEST(a_group_that_does_not_fit_is_split_only_if_it_is_weak)
{
    fake_open_event(refuse_members);
    assert_fails(try_counters("{task-clock,faults}:u", NULL), EINVAL, PTAP_REASON_GROUP, ":W");
    struct ptap_counters *counters = counters_on("{task-clock,faults}:uW", NULL);
    struct ptap_count counts[2];
    assert_contains(note_with(counters, PTAP_REASON_GROUP)->message, "new group");
    cause_page_faults(1000);
    ptap_counters_start(counters);
    cause_page_faults(1000);
    assert_ok(ptap_counters_read(counters, counts, 2, &error));
    assert_faults(counts[1], 1000);
    ptap_counters_close(counters);
}

static int refuse_guests(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                         unsigned long flags)
{
    errno = EOPNOTSUPP;
    return attr->exclude_guest ? real_open_event(attr, pid, cpu, group, flags) : -1;
}

TEST(a_pmu_that_cannot_measure_guests_is_asked_without_them)
{
    fake_open_event(refuse_guests);
    assert_ok(try_counters("faults:u", NULL));
    assert_fails(try_counters("faults:uG", NULL), EOPNOTSUPP, PTAP_REASON_UNSUPPORTED, "faults");
    assert_fails(try_with({PTAP_ATTR_DISABLED, 1}), EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                 "set exclude_guest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_paranoid_level_is_named_with_the_smallest_remedy, fake_reset),
        cmocka_unit_test_teardown(debian_s_and_ubuntu_s_levels_refuse_everything_even_with_perfmon,
                                  fake_reset),
        cmocka_unit_test_teardown(a_user_only_retry_is_labelled_and_noted_once, fake_reset),
        cmocka_unit_test_teardown(a_missing_capability_is_told_from_the_level_and_from_a_policy,
                                  fake_reset),
        cmocka_unit_test_teardown(the_capabilities_of_a_user_namespace_do_not_count, fake_reset),
        cmocka_unit_test_teardown(a_seccomp_filter_is_named_and_the_sysctl_is_not_blamed,
                                  fake_reset),
        cmocka_unit_test_teardown(each_errno_with_one_cause_has_its_reason, fake_reset),
        cmocka_unit_test_teardown(an_absent_event_is_told_from_an_absent_pmu, fake_reset),
        cmocka_unit_test_teardown(each_invalid_combination_has_its_own_reason_and_names_its_field,
                                  fake_reset),
        cmocka_unit_test_teardown(a_member_must_agree_with_its_leader, fake_reset),
        cmocka_unit_test_teardown(
            an_older_kernel_gets_a_smaller_attr_or_its_missing_member_is_named, fake_reset),
        cmocka_unit_test_teardown(a_feature_that_the_kernel_lacks_is_found_by_trying, fake_reset),
        cmocka_unit_test_teardown(a_sampler_does_without_the_lost_count_of_newer_kernels,
                                  fake_reset),
        cmocka_unit_test_teardown(the_best_precision_is_the_highest_that_opens, fake_reset),
        cmocka_unit_test_teardown(a_sampler_takes_several_downgrades_at_once_and_only_on_request,
                                  fake_reset),
        cmocka_unit_test_teardown(a_group_that_does_not_fit_is_split_only_if_it_is_weak,
                                  fake_reset),
        cmocka_unit_test_teardown(a_pmu_that_cannot_measure_guests_is_asked_without_them,
                                  fake_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
