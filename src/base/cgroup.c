#include "base/cgroup.h"
#include "base/error.h"
#include "base/kernel.h"
#include "base/sysfs.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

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

int ptap_cgroup_open(const char *name, struct ptap_error *error)
{
    int fd;
    if (name[0] == '/' && (fd = open_cgroup("", name + 1)) >= 0)
        return fd;
    char mount[PATH_MAX] = "";
    find_cgroup_mount(mount);
    if (!mount[0])
        return fail(error, ENOENT, PTAP_REASON_NO_TARGET,
                    "cannot find the cgroup '%s': no cgroups are mounted; run `sudo mount -t "
                    "cgroup2 none /sys/fs/cgroup`",
                    name);
    if ((fd = open_cgroup(mount, name)) < 0)
        return fail(error, ENOENT, PTAP_REASON_NO_TARGET,
                    "there is no cgroup '%s' below %s; /proc/PID/cgroup names a process's own",
                    name, mount);
    return fd;
}
