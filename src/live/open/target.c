#include "live/open/target.h"
#include "base/error.h"
#include "base/kernel.h"
#include "base/options.h"
#include "base/sysfs.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <perftap/text.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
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

/* Returns a descriptor, or -1 if there is no cgroup at that path. */
static int open_cgroup(const char *folder, const char *below)
{
    char path[PATH_MAX];
    struct statfs system;
    if ((size_t)snprintf(path, sizeof path, "%s/%s/.", folder, below) >= sizeof path)
        return -1;
    const int fd = ptap_kernel_open_path(path);
    if (fd < 0 || (fstatfs(fd, &system) == 0 &&
                   (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC)))
        return fd;
    close(fd);
    return -1;
}

/* The perf_event controller is in the unified hierarchy unless an old-style one has taken it. */
static void find_cgroup_mount(char mount[PATH_MAX])
{
    FILE *mounts = ptap_sysfs_open_file("/proc/self/mounts");
    if (!mounts)
        return;
    char line[2 * PATH_MAX];
    for (struct mntent entry; getmntent_r(mounts, &entry, line, sizeof line);)
        if ((strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event")) ||
            (strcmp(entry.mnt_type, "cgroup2") == 0 && !mount[0]))
            snprintf(mount, PATH_MAX, "%s", entry.mnt_dir);
    fclose(mounts);
}

static int resolve_cgroup(struct target *target, const char *name, struct ptap_error *error)
{
    if (name[0] == '/' && (target->cgroup_fd = open_cgroup("", name + 1)) >= 0)
        return 0;
    char mount[PATH_MAX] = "";
    find_cgroup_mount(mount);
    if (!mount[0])
        return fail(error, ENOENT, PTAP_REASON_NO_TARGET,
                    "cannot find the cgroup '%s': no cgroups are mounted; run `sudo mount -t "
                    "cgroup2 none /sys/fs/cgroup`",
                    name);
    if ((target->cgroup_fd = open_cgroup(mount, name)) < 0)
        return fail(error, ENOENT, PTAP_REASON_NO_TARGET,
                    "there is no cgroup '%s' below %s; /proc/PID/cgroup names a process's own",
                    name, mount);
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
    if ((result = resolve_cpus(target, &copy, error)) < 0)
        return result;
    if (copy.cgroup)
        return resolve_cgroup(target, copy.cgroup, error);
    return target_has_threads(target) ? resolve_pids(target, &copy, error) : 0;
}

void ptap_target_close(struct target *target)
{
    free(target->pids.items);
    free(target->cpus.items);
    if (target->cgroup_fd >= 0)
        close(target->cgroup_fd);
}
