/* Which of the kernel's guards said no: seccomp, the paranoid level, or a capability check. */
#include "base/kernel.h"
#include "base/sysfs.h"
#include "live/open/proc.h"
#include "live/refusal/refusal.h"

#include <limits.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CAPABILITY_PERFMON = 38 };

/* The highest value of kernel.perf_event_paranoid at which each is allowed. */
enum { LEVEL_RAW_TRACEPOINTS = -1, LEVEL_CPUS = 0, LEVEL_KERNEL = 1, LEVEL_USER = 2 };

int ptap_refusal_of_seccomp(int code, struct ptap_error *error)
{
    if ((code != EPERM && code != EACCES && code != ENOSYS) ||
        ptap_proc_status_number(0, "Seccomp", 10, 0) != SECCOMP_MODE_FILTER)
        return 0;
    /* Unknown flags are the first thing that the kernel checks, so any other answer is a filter's.
     */
    struct opening probe = ptap_event_dummy("");
    if (ptap_kernel_open_event(&probe.attr.attr, 0, -1, -1, ULONG_MAX) < 0 && errno == EINVAL)
        return 0;
    return fail(error, code, PTAP_REASON_SECCOMP,
                "a seccomp filter blocks perf_event_open, as a container's does by default; allow "
                "the call in its profile, or start the container with --cap-add PERFMON");
}

/* The kernel looks for these capabilities in the first user namespace, which maps every id. */
static uint64_t effective_capabilities(void)
{
    char *map;
    bool in_first_namespace = true;
    if (ptap_sysfs_read(&map, "/proc/self/uid_map") == 0)
        in_first_namespace = strstr(map, "4294967295") != NULL;
    free(map);
    return in_first_namespace ? ptap_proc_status_number(0, "CapEff", 16, 0) : 0;
}

struct need {
    int level;
    const char *what, *alternative;
};

static bool has_user_part(const struct perf_event_attr *attr)
{
    return !attr->exclude_user && attr->type != PERF_TYPE_TRACEPOINT &&
           !ptap_attr_is_of_scheduler(attr);
}

static struct need need_of(const struct opening *opening, int code)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    if (code == EPERM && attr->type == PERF_TYPE_TRACEPOINT)
        return (struct need){LEVEL_RAW_TRACEPOINTS, "reading this tracepoint's data", ""};
    if (!opening_has_thread(opening))
        return (struct need){LEVEL_CPUS, "measuring whole CPUs", "name a process or a command, "};
    if (!attr->exclude_kernel)
        return (struct need){LEVEL_KERNEL, "measuring the kernel",
                             has_user_part(attr) ? "add :u to leave it out, " : ""};
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel)
        return (struct need){LEVEL_KERNEL, "kernel callchains", "set exclude_callchain_kernel, "};
    if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
        return (struct need){LEVEL_KERNEL, "sampling physical addresses", ""};
    /* perf_copy_attr() gives branches that name no level those of their event. */
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !attr->exclude_hv &&
        !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL))
        return (struct need){LEVEL_KERNEL, "sampling the hypervisor's branches",
                             "set exclude_hv, "};
    if (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
        return (struct need){LEVEL_KERNEL, "sampling the kernel's branches", ""};
    if (ptap_attr_get(attr, PTAP_ATTR_TEXT_POKE))
        return (struct need){LEVEL_KERNEL, "text_poke records", ""};
    return (struct need){LEVEL_USER, "", ""};
}

static int refuse_paranoid(const struct opening *opening, int code, long long level,
                           struct need need, struct ptap_error *error)
{
    /* Debian's 3 and Ubuntu's 4 refuse every event, and do not accept CAP_PERFMON. */
    const bool refuses_all = level > LEVEL_USER;
    return ptap_refuse(opening, error, code, PTAP_REASON_PARANOID,
                       "kernel.perf_event_paranoid is %lld, which forbids %s; %srun `sudo sysctl "
                       "kernel.perf_event_paranoid=%d`, or grant %s",
                       level, refuses_all ? "all events to ordinary users" : need.what,
                       refuses_all ? "" : need.alternative, need.level,
                       refuses_all ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
}

/* What no paranoid level allows, or NULL. */
static const char *capability_cause(const struct opening *opening, bool perfmon, bool admin)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    if (!admin && ptap_attr_is_probe(attr))
        return "probes take CAP_SYS_ADMIN, or on some kernels CAP_PERFMON; run as root";
    if (!admin && attr->type == PERF_TYPE_BREAKPOINT && attr->bp_addr > INT64_MAX)
        return "a breakpoint in the kernel takes CAP_SYS_ADMIN; run as root";
    if (!perfmon && ptap_attr_get(attr, PTAP_ATTR_NAMESPACES))
        return "namespace records take CAP_PERFMON; grant it, or leave them out";
    if (!perfmon && opening_has_thread(opening) &&
        ptap_proc_status_number(opening->pid, "Uid", 10, getuid()) != getuid())
        return "the target belongs to another user; run as that user, or grant CAP_PERFMON";
    return NULL;
}

int ptap_refusal_of_rights(const struct opening *opening, int code, struct ptap_error *error)
{
    const uint64_t capabilities = effective_capabilities();
    const bool admin = capabilities >> CAP_SYS_ADMIN & 1;
    const bool perfmon = admin || capabilities >> CAPABILITY_PERFMON & 1;
    const char *cause = capability_cause(opening, perfmon, admin);
    if (cause)
        return ptap_refuse(opening, error, code, PTAP_REASON_CAPABILITY, "%s", cause);

    const long long level = ptap_kernel_setting("paranoid", LEVEL_USER);
    const struct need need = need_of(opening, code);
    if (level > need.level && !(level > LEVEL_USER ? admin : perfmon))
        return refuse_paranoid(opening, code, level, need, error);
    if (!perfmon && opening_has_thread(opening) && opening->pid > 0 &&
        ptap_proc_status_number(opening->pid, "Tgid", 10, 0) != (uint64_t)getpid())
        return ptap_refuse(opening, error, code, PTAP_REASON_CAPABILITY,
                           "thread %d may not be traced, as after a setuid exec; grant CAP_PERFMON",
                           (int)opening->pid);
    return ptap_refuse(opening, error, code, PTAP_REASON_SECURITY_POLICY,
                       "the paranoid level allows it, so SELinux, AppArmor, lockdown or the "
                       "event's driver forbids it; look in the kernel's log");
}
