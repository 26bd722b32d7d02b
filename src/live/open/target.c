#include "live/open/target.h"
#include "base/cgroup.h"
#include "base/error.h"
#include "base/options.h"
#include "base/sysfs.h"

#include <limits.h>
#include <perftap/text.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

static int compare_ints(const void *left, const void *right)
{
    const int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

/* Returns how many are left. */
static size_t sort_without_repeats(int *numbers, size_t count)
{
    size_t kept = 0;
    qsort(numbers, count, sizeof *numbers, compare_ints);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || numbers[kept - 1] != numbers[i])
            numbers[kept++] = numbers[i];
    return kept;
}

int ptap_cpus_online(cpu_array *cpus, struct ptap_error *error)
{
    char *text;
    int count = ptap_sysfs_read(&text, ONLINE_CPUS);
    if (count < 0) {
        errno = -count;
        return fail_errno(error, "cannot read " ONLINE_CPUS);
    }
    count = ptap_cpus_parse(text, NULL, 0, error);
    if (count == 0)
        count = fail(error, ENODEV, PTAP_REASON_NO_TARGET, ONLINE_CPUS " lists no CPU");
    if (count > 0 && !array_reserve(cpus, (size_t)count))
        count = fail_memory(error);
    if (count > 0)
        cpus->count = (size_t)ptap_cpus_parse(text, cpus->items, (size_t)count, error);
    free(text);
    return MIN(count, 0);
}

int ptap_target_spread(struct target *target, struct ptap_error *error)
{
    return target->cpus.count > 0 ? 0 : ptap_cpus_online(&target->cpus, error);
}

static int resolve_cpus(struct target *target, const struct ptap_target *given,
                        struct ptap_error *error)
{
    if (given->cpu_count == 0)
        return target_has_threads(target) ? 0 : ptap_target_spread(target, error);
    cpu_array online = {0};
    int result = ptap_cpus_online(&online, error);
    for (size_t i = 0; result == 0 && i < given->cpu_count; i++) {
        const int cpu = given->cpus[i];
        if (!online.items || !bsearch(&cpu, online.items, online.count, sizeof cpu, compare_ints))
            result = fail(error, ENODEV, PTAP_REASON_NO_TARGET,
                          "CPU %d is offline or does not exist; choose from " ONLINE_CPUS, cpu);
        else if (!array_push(&target->cpus, cpu))
            result = fail_memory(error);
    }
    free(online.items);
    if (result == 0)
        target->cpus.count = sort_without_repeats(target->cpus.items, target->cpus.count);
    return result;
}

static int resolve_pids(struct target *target, const struct ptap_target *given,
                        struct ptap_error *error)
{
    const bool of_threads = target->scope == PTAP_SCOPE_THREAD;
    const pid_t caller = of_threads ? (pid_t)syscall(SYS_gettid) : getpid();
    const int result = of_threads || given->command ? 0 : ptap_proc_check_namespace(error);
    if (result < 0)
        return result;
    if (given->pid_count == 0)
        return array_push(&target->pids, given->command ? ptap_command_pid(given->command) : caller)
                   ? 0
                   : fail_memory(error);
    for (size_t i = 0; i < given->pid_count; i++) {
        pid_t pid = given->pids[i] ? given->pids[i] : caller;
        if (pid < 0)
            return fail_invalid(error, "target.pids has %d; for all processes use PTAP_SCOPE_CPUS",
                                (int)pid);
        if (!of_threads)
            pid = (pid_t)ptap_proc_status_number(pid, "Tgid", 10, (uint64_t)pid);
        if (!array_push(&target->pids, pid))
            return fail_memory(error);
    }
    target->pids.count = sort_without_repeats(target->pids.items, target->pids.count);
    return 0;
}

static const char *contradiction_in(const struct ptap_target *given)
{
    if (given->scope > PTAP_SCOPE_CGROUP)
        return "target.scope is not one of PTAP_SCOPE_*";
    if ((given->pid_count && !given->pids) || (given->cpu_count && !given->cpus))
        return "the target has a count of pids or cpus, but no array of them";
    if (given->command && given->pid_count)
        return "the target has both a command and pids; keep one";
    if (given->scope >= PTAP_SCOPE_CPUS && (given->command || given->pid_count))
        return "a target of CPUs or a cgroup takes neither pids nor a command";
    if ((given->scope == PTAP_SCOPE_CGROUP) != (given->cgroup != NULL))
        return "target.cgroup and PTAP_SCOPE_CGROUP go together; set both or neither";
    if (given->flags & ~(uint32_t)PTAP_TARGET_DESCENDANTS || given->reserved)
        return "target.flags has an unknown flag, or target.reserved is not 0";
    if (given->flags && given->scope != PTAP_SCOPE_TREE)
        return "PTAP_TARGET_DESCENDANTS goes with PTAP_SCOPE_TREE";
    return NULL;
}

int ptap_target_resolve(struct target *target, const struct ptap_target *given,
                        struct ptap_error *error)
{
    *target = (struct target){.cgroup_fd = -1};
    struct ptap_target copy;
    int result = ptap_options_copy(&copy, sizeof copy, given, "target", error);
    if (result < 0)
        return result;
    const char *contradiction = contradiction_in(&copy);
    if (contradiction)
        return fail_invalid(error, "%s", contradiction);
    target->scope = copy.scope;
    target->is_command = copy.command != NULL;
    target->takes_descendants = copy.flags & PTAP_TARGET_DESCENDANTS;
    if ((result = resolve_cpus(target, &copy, error)) < 0)
        return result;
    if (copy.cgroup)
        return MIN(target->cgroup_fd = ptap_cgroup_open(copy.cgroup, error), 0);
    return target_has_threads(target) ? resolve_pids(target, &copy, error) : 0;
}

void ptap_target_close(struct target *target)
{
    free(target->pids.items);
    free(target->cpus.items);
    if (target->cgroup_fd >= 0)
        close(target->cgroup_fd);
}
