/* Where tracefs is. */
#include "base/error.h"
#include "base/sysfs.h"

#include <limits.h>
#include <mntent.h>
#include <perftap/events.h>
#include <stdbool.h>
#include <string.h>

#define USUAL_PLACE "/sys/kernel/tracing"

struct tracefs_search {
    char path[PATH_MAX]; /* The place that was found, or else the first that was denied. */
    int result;
};

/* True if the search is over. An empty mount point has no events folder. */
static bool look_in(struct tracefs_search *search, const char *mount_point, const char *below)
{
    DIR *events = ptap_sysfs_open_folder("%s%s/events", mount_point, below);
    const int code = events ? 0 : errno == EPERM ? EACCES : errno;
    if (events)
        closedir(events);
    if (code == ENOENT || code == ENOTDIR || -code == search->result)
        return false;
    snprintf(search->path, sizeof search->path, "%s%s", mount_point, below);
    search->result = -code;
    return code != EACCES;
}

static void look_in_mounts(struct tracefs_search *search)
{
    FILE *mounts = ptap_sysfs_open_file("/proc/self/mounts");
    if (!mounts) {
        search->result = errno == ENOENT || errno == EACCES ? search->result : -errno;
        return;
    }
    struct mntent mount;
    char line[2 * PATH_MAX];
    bool over = false;
    while (!over && getmntent_r(mounts, &mount, line, sizeof line)) {
        if (strcmp(mount.mnt_type, "tracefs") == 0)
            over = look_in(search, mount.mnt_dir, "");
        else if (strcmp(mount.mnt_type, "debugfs") == 0)
            over = look_in(search, mount.mnt_dir, "/tracing");
    }
    fclose(mounts);
}

int ptap_tracefs_path(char *path, size_t capacity, struct ptap_error *error)
{
    struct tracefs_search search = {.path = USUAL_PLACE, .result = -ENOENT};
    if (!look_in(&search, USUAL_PLACE, ""))
        look_in_mounts(&search);
    if (search.result == -ENOENT)
        return fail(error, ENOENT, PTAP_REASON_NO_TRACEFS,
                    "tracepoints need tracefs, which is not mounted; as root, run: "
                    "mount -t tracefs nodev " USUAL_PLACE);
    if (search.result == -EACCES)
        return fail(error, EACCES, PTAP_REASON_TRACEFS_DENIED,
                    "this user has no access to tracefs at %s; run as root, or have root give "
                    "your group access: mount -o remount,mode=750,gid=GROUP %s",
                    search.path, search.path);
    errno = -search.result;
    if (search.result < 0)
        return fail_errno(error, "cannot look for tracefs at %s", search.path);
    if ((size_t)snprintf(path, capacity, "%s", search.path) >= capacity)
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT,
                    "the path of tracefs takes %zu bytes", strlen(search.path) + 1);
    return 0;
}
