/* Finds a process's perf map or jitdump, in whichever namespaces the process is. */
#include "base/sysfs.h"
#include "stacks/stacks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* /proc lists it last. */
uint32_t ptap_jit_own_pid(uint32_t pid)
{
    char *status;
    uint32_t own = pid;
    if (ptap_sysfs_read(&status, "/proc/%u/status", pid) < 0)
        return own;
    char *at = strstr(status, "\nNSpid:");
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        own = (uint32_t)strtoul(at + 1, &at, 10);
    free(status);
    return own;
}

/* A container's folder stays open, since a runtime may write its map as the container ends. */
static void meet_owner(struct jit *jit, uint32_t pid)
{
    const char *dump = jit->dump_path;
    struct path folder, path;
    struct stat process, theirs, ours;
    if (stat(ptap_path_format(&path, "/proc/%u", pid), &process) < 0)
        return;
    jit->owner = (struct jit_owner){
        .is_known = true, .own_pid = ptap_jit_own_pid(pid), .uid = process.st_uid};
    ptap_path_format(&folder, "%.*s", dump ? (int)(basename(dump) - dump) : INT_MAX,
                     dump ? dump : "/tmp");
    if (stat(ptap_path_format(&path, "/proc/%u/root%s", pid, folder.text), &theirs) < 0 ||
        (stat(folder.text, &ours) == 0 && ours.st_dev == theirs.st_dev &&
         ours.st_ino == theirs.st_ino))
        return;
    jit->owner.folder = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    jit->owner.has_folder = jit->owner.folder >= 0;
}

void ptap_jit_let_go(struct jit *jit)
{
    if (!jit || !jit->owner.has_folder)
        return;
    close(jit->owner.folder);
    jit->owner.has_folder = false;
    jit->owner.is_out_of_reach = true;
}

int ptap_jit_open_file(const struct ptap_stacks *stacks, const struct process *process,
                       struct path *path, struct stat *status)
{
    struct jit *jit = process->jit;
    const struct jit_owner *owner = &jit->owner;
    if (stacks->is_live && !owner->is_known)
        meet_owner(jit, process->pid);
    if (jit->dump_path)
        ptap_path_format(path, "%s%s", stacks->sysroot, jit->dump_path);
    else
        ptap_path_format(path, "%s/tmp/perf-%u.map", stacks->sysroot,
                         owner->is_known ? owner->own_pid : process->pid);
    if (!owner->has_folder)
        return owner->is_out_of_reach ? -ENOENT : ptap_file_open(path->text, O_NOFOLLOW, status);
    struct path within;
    ptap_path_format(&within, "/proc/self/fd/%d/%s", owner->folder, basename(path->text));
    const int fd = ptap_file_open(within.text, O_NOFOLLOW, status);
    /* Some tools copy a container's map to the host, under the host's pid. */
    return fd >= 0 || jit->dump_path
               ? fd
               : ptap_file_open(ptap_path_format(path, "%s", jit->module->view.path), O_NOFOLLOW,
                                status);
}

/* Anyone can make a file in /tmp, and so put names in another's profile. */
bool ptap_jit_trusts(const struct ptap_stacks *stacks, const struct jit *jit, uid_t owner)
{
    if (owner == 0)
        return true;
    if (jit->owner.is_known && jit->owner.uid != 0)
        return owner == jit->owner.uid;
    return owner == stacks->uid || owner == geteuid();
}

bool ptap_jit_has_map(const struct ptap_stacks *stacks, struct process *process, uint64_t time)
{
    if (likely(process->has_sought_map) &&
        (!stacks->is_live || time - process->map_sought_at < NS_PER_SECOND / 2))
        return false;
    process->has_sought_map = true;
    process->map_sought_at = time;
    struct path path;
    return (stacks->sysroot[0] || !stacks->has_other_release) &&
           access(ptap_path_format(&path, "%s/tmp/perf-%u.map", stacks->sysroot, process->pid),
                  F_OK) == 0;
}
