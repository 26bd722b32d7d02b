#include "run/own_cgroup.h"
#include "print/message.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *find_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *folder = NULL;
    for (const struct mntent *mount; mounts && !folder && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            folder = allocated(strdup(mount->mnt_dir));
    if (mounts)
        endmntent(mounts);
    return folder;
}

/* The line of the unified hierarchy is "0::PATH". */
static char *choose_folder(void)
{
    char *mount = find_mount(), *folder = NULL, line[PATH_MAX];
    FILE *file = mount ? fopen("/proc/self/cgroup", "re") : NULL;
    while (file && !folder && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "0::/", strlen("0::/")) == 0 &&
            asprintf(&folder, "%s%s/perftap-%d", mount,
                     line[strlen("0::/")] ? line + strlen("0::") : "", (int)getpid()) < 0)
            folder = NULL;
    }
    if (file)
        fclose(file);
    free(mount);
    return folder;
}

static FILE *open_members(const char *folder, const char *step, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/cgroup.procs", folder, step);
    return fopen(path, mode);
}

static bool move_process(const char *folder, const char *step, long pid)
{
    FILE *members = open_members(folder, step, "we");
    if (members)
        fprintf(members, "%ld\n", pid);
    return members && fclose(members) == 0;
}

int make_own_cgroup(char **folder, pid_t pid)
{
    if (!(*folder = choose_folder()))
        return failure("--own-cgroup needs the cgroup2 file system, which is not mounted");
    if (mkdir(*folder, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) == 0 &&
        move_process(*folder, ".", pid))
        return 0;
    return failure("cannot put the command in the cgroup %s: %s; --own-cgroup takes root", *folder,
                   strerror(errno));
}

/* Those that are left may start others meanwhile. */
void remove_own_cgroup(char *folder)
{
    enum { ATTEMPTS = 100, PAUSE_MICROSECONDS = 1000 };
    for (int attempt = 0; folder && rmdir(folder) < 0 && errno == EBUSY; attempt++) {
        if (attempt == ATTEMPTS) {
            say("the cgroup %s is still in use, and stays", folder);
            break;
        }
        FILE *members = open_members(folder, ".", "re");
        for (char line[32]; members && fgets(line, sizeof line, members);)
            move_process(folder, "..", strtol(line, NULL, 10));
        if (members)
            fclose(members);
        usleep(PAUSE_MICROSECONDS);
    }
    free(folder);
}
