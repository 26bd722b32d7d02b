/* From the errno of perf_event_open(2) to a cause and a remedy. */
#include "live/refusal/refusal.h"
#include "base/array.h"
#include "base/sysfs.h"
#include "events/pmu.h"

#include <inttypes.h>
#include <stdlib.h>

/* Whether any PMU passes `test`. */
static bool any_pmu(bool test(const char *pmu, uint32_t type), uint32_t type)
{
    DIR *folder = ptap_sysfs_open_folder(PMU_ROOT);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = entry->d_name[0] != '.' && test(entry->d_name, type);
    closedir(folder);
    return found;
}

static bool pmu_has_file(const char *pmu, const char *file)
{
    long long first;
    return ptap_sysfs_read_number(&first, PMU_ROOT "/%s/%s", pmu, file) == 0;
}

/* A core's PMU has the raw type, or else lists its CPUs. */
static bool is_core_pmu(const char *pmu, uint32_t raw_type)
{
    /* Every virtual machine has these, and `stat` asks about each of its default events. */
    static const char *const the_kernels_own[] = {"software", "tracepoint", "breakpoint", "kprobe",
                                                  "uprobe"};
    for (size_t i = 0; i < COUNT_OF(the_kernels_own); i++)
        if (strcmp(pmu, the_kernels_own[i]) == 0)
            return false;
    return ptap_pmu_has_type(pmu, raw_type) || pmu_has_file(pmu, "cpus");
}

static bool is_uncore_pmu(const char *pmu, uint32_t type)
{
    return ptap_pmu_has_type(pmu, type) && pmu_has_file(pmu, "cpumask");
}

int ptap_refusal_of_rate(const struct opening *opening, struct ptap_error *error)
{
    const uint64_t wanted = ptap_attr_get(&opening->attr.attr, PTAP_ATTR_SAMPLE_FREQ);
    const long long ceiling = wanted ? ptap_kernel_setting("max_sample_rate", -1) : -1;
    if (ceiling < 0 || wanted <= (uint64_t)ceiling)
        return 0;
    return ptap_refuse(opening, error, EINVAL, PTAP_REASON_SAMPLE_RATE,
                       "%" PRIu64 " samples a second is above the kernel's ceiling of %lld; ask "
                       "for at most that, or raise kernel.perf_event_max_sample_rate",
                       wanted, ceiling);
}

static int explain_absent(const struct opening *opening, int code, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    const bool of_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                         attr->type == PERF_TYPE_RAW;
    const int result = ptap_refusal_of_cgroup(opening, error);
    if (result < 0)
        return result;
    if (of_core && !any_pmu(is_core_pmu, PERF_TYPE_RAW))
        return ptap_refuse(opening, error, code, PTAP_REASON_NO_PMU,
                           "this machine has no hardware counters, as is usual in a virtual "
                           "machine; try %s",
                           attr->sample_period ? "cpu-clock" : "task-clock");
    if (ptap_attr_is_probe(attr))
        return ptap_refuse(opening, error, code, PTAP_REASON_NO_PROBE_POINT,
                           "the kernel finds nothing to probe there; check the function's name in "
                           "/proc/kallsyms, or the file and the offset");
    if (!of_core && !any_pmu(ptap_pmu_has_type, attr->type))
        return ptap_refuse(opening, error, code, PTAP_REASON_NO_PMU,
                           "this kernel has no PMU of type %" PRIu32 "; see " PMU_ROOT, attr->type);
    if (attr_extended_type(attr))
        return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                           "a type of core in this hybrid CPU does not have the event, so any "
                           "count is of the others alone; choose another from `perftap list`");
    return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                       "this %s does not have the event; choose another from `perftap list`",
                       of_core ? "CPU" : "kernel");
}

static int explain_invalid(const struct opening *opening, int code, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    int result;
    if ((result = ptap_refusal_of_rate(opening, error)) < 0 ||
        (code == EINVAL && (result = ptap_refusal_of_feature(opening, error)) < 0))
        return result;
    if (opening->pid != -1 && attr->type >= PERF_TYPE_MAX && any_pmu(is_uncore_pmu, attr->type))
        return ptap_refuse(opening, error, code, PTAP_REASON_NEEDS_CPUS,
                           "its PMU measures whole CPUs and cannot follow a thread or a cgroup; "
                           "measure the whole system (-a)");
    if ((result = ptap_refusal_by_elimination(opening, code, error)) < 0 ||
        (result = ptap_refusal_of_breakpoint(opening, code, error)) < 0)
        return result;
    if (ptap_attr_is_probe(attr))
        return explain_absent(opening, code, error);
    return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                       "its PMU rejects the event (%s); choose another from `perftap list`",
                       strerror(code));
}

static int explain_size(const struct opening *opening, uint32_t kernel_size,
                        struct ptap_error *error)
{
    const char *member = ptap_attr_member_past(&opening->attr, kernel_size);
    if (member)
        return ptap_refuse(opening, error, E2BIG, PTAP_REASON_OLD_KERNEL,
                           "this kernel's attr has %" PRIu32 " bytes and lacks %s; leave that "
                           "out, or use a newer kernel",
                           kernel_size, member);
    return ptap_refuse(opening, error, E2BIG, PTAP_REASON_GROUP,
                       "the values of its group would not fit in one read; split the group");
}

static int explain_gone(const struct opening *opening, struct ptap_error *error)
{
    if (opening_has_thread(opening))
        return ptap_refuse(opening, error, ESRCH, PTAP_REASON_NO_TARGET,
                           "thread %d does not exist or has ended; check the id",
                           (int)opening->pid);
    return ptap_refuse(opening, error, ENODEV, PTAP_REASON_NO_TARGET,
                       "CPU %d is offline; choose from /sys/devices/system/cpu/online",
                       opening->cpu);
}

/* Causes that the errno alone gives. */
static const struct plain_cause {
    int code;
    enum ptap_reason reason;
    const char *message;
} plain_causes[] = {
    {EMFILE, PTAP_REASON_TOO_MANY_FILES,
     "the process has no descriptor left; raise its limit with `ulimit -n`"},
    {ENFILE, PTAP_REASON_TOO_MANY_FILES, "the system has no descriptor left; raise fs.file-max"},
    {ENOMEM, PTAP_REASON_NO_MEMORY, "the kernel is out of memory"},
    {EBUSY, PTAP_REASON_BUSY, "another program has the PMU to itself; try again when it is done"},
    {EOVERFLOW, PTAP_REASON_STACK_DEPTH,
     "sample_max_stack is above kernel.perf_event_max_stack; lower the one or raise the other"},
    {ENOSYS, PTAP_REASON_NO_SYSTEM_CALL,
     "this kernel or sandbox has no perf_event_open; use a kernel with CONFIG_PERF_EVENTS"},
};

static int find_cause(const struct opening *opening, int code, struct ptap_error *error)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return ptap_refusal_of_rights(opening, code, error);
    case ESRCH:
        return explain_gone(opening, error);
    case ENODEV:
        /* The kernel says the same of a leader whose thread has ended. */
        if (opening->leader || !opening_has_thread(opening))
            return explain_gone(opening, error);
        return explain_absent(opening, code, error);
    case ENOENT:
    case ENXIO:
        return explain_absent(opening, code, error);
    case EINVAL:
    case EOPNOTSUPP:
        return explain_invalid(opening, code, error);
    default:
        return ptap_refusal_of_breakpoint(opening, code, error);
    }
}

int ptap_refusal_explain(const struct opening *opening, int code, uint32_t kernel_size,
                         struct ptap_error *error)
{
    if (code == E2BIG)
        return explain_size(opening, kernel_size, error);
    int result;
    if ((result = ptap_refusal_of_seccomp(code, error)) < 0 ||
        (result = find_cause(opening, code, error)) < 0)
        return result;
    for (size_t i = 0; i < COUNT_OF(plain_causes); i++)
        if (plain_causes[i].code == code)
            return ptap_refuse(opening, error, code, plain_causes[i].reason, "%s",
                               plain_causes[i].message);
    return ptap_refuse(opening, error, code, PTAP_REASON_SYSTEM, "%s", strerror(code));
}
