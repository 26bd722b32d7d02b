#include "live/open/family.h"
#include "base/error.h"
#include "base/sysfs.h"

#include <signal.h>
#include <stdlib.h>

/* Appends the processes that a thread has started. Not every kernel has this file. */
static int list_children(pid_t tid, pid_array *children, struct ptap_error *error)
{
    FILE *file = ptap_sysfs_open_file("/proc/%d/task/%d/children", (int)tid, (int)tid);
    if (!file)
        return errno == ENOENT || errno == ESRCH || errno == EACCES
                   ? 0
                   : fail_errno(error, "cannot list the children of thread %d", (int)tid);
    int result = 0;
    for (int child; result == 0 && fscanf(file, "%9d", &child) == 1;)
        result = array_push(children, child) ? 0 : fail_memory(error);
    fclose(file);
    return result;
}

/* Appends the threads of one member, and to `children` the processes that a tree goes on to. */
static int list_member(const struct family *family, pid_t pid, pid_array *threads,
                       pid_array *children, struct ptap_error *error)
{
    if (family->scope == PTAP_SCOPE_THREAD)
        return array_push(threads, pid) ? 0 : fail_memory(error);
    size_t next = threads->count;
    int result = ptap_proc_list_threads(pid, threads, error);
    while (result == 0 && family->scope == PTAP_SCOPE_TREE && next < threads->count)
        result = list_children(threads->items[next++], children, error);
    return result;
}

int ptap_family_add(struct family *family, pid_t root, struct ptap_error *error)
{
    pid_array threads = {0}, children = {0};
    int result = family->scope == PTAP_SCOPE_TREE
                     ? list_member(family, root, &threads, &children, error)
                     : 0;
    for (size_t i = 0; result == 0 && i < children.count; i++)
        if (!ptap_map_put(&family->older_children, (uint64_t)children.items[i], true))
            result = fail_memory(error);
    if (result == 0 && !array_push(&family->roots, root))
        result = fail_memory(error);
    free(threads.items);
    free(children.items);
    return result;
}

void ptap_family_forget_ended(struct family *family)
{
    size_t kept = 0;
    for (size_t i = 0; i < family->roots.count; i++)
        if (kill(family->roots.items[i], 0) == 0 || errno != ESRCH)
            family->roots.items[kept++] = family->roots.items[i];
    family->roots.count = kept;
}

void ptap_family_free(struct family *family)
{
    free(family->roots.items);
    ptap_map_free(&family->older_children);
}

int ptap_family_list(const struct family *family, pid_t pid, pid_array *threads,
                     struct ptap_error *error)
{
    pid_array children = {0};
    int result = pid ? list_member(family, pid, threads, &children, error) : 0;
    for (size_t i = 0; !pid && result == 0 && i < family->roots.count; i++)
        result = list_member(family, family->roots.items[i], threads, &children, error);
    /* Each child's own children join the end of this list. */
    for (size_t i = 0; result == 0 && i < children.count; i++)
        if (!map_get(&family->older_children, (uint64_t)children.items[i]))
            result = list_member(family, children.items[i], threads, &children, error);
    free(children.items);
    return result;
}
