#include "live/open/proc.h"
#include "base/error.h"
#include "base/map.h"
#include "base/sysfs.h"

#include <perftap/target.h>
#include <stdlib.h>
#include <unistd.h>

enum { COMM_LENGTH = 15 }; /* The kernel keeps this much of a name. */

uint64_t ptap_proc_status_number(pid_t tid, const char *key, int base, uint64_t otherwise)
{
    char *status;
    if ((tid ? ptap_sysfs_read(&status, "/proc/%d/status", (int)tid)
             : ptap_sysfs_read(&status, "/proc/thread-self/status")) < 0)
        return otherwise;
    uint64_t number = otherwise;
    const size_t length = strlen(key);
    for (char *rest = status, *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            number = strtoull(line + length + 1, NULL, base);
    free(status);
    return number;
}

/* NSpid has the caller's id in each namespace from that of /proc down to its own. */
int ptap_proc_check_namespace(struct ptap_error *error)
{
    char *status;
    bool is_foreign;
    const int result = ptap_sysfs_read(&status, "/proc/self/status");
    if (result == 0) {
        int first, end = 0;
        const char *line = strstr(status, "\nNSpid:");
        is_foreign = line && sscanf(line, " NSpid: %d%n", &first, &end) == 1 && line[end] == '\t';
    } else {
        /* A /proc that does not know the caller at all is of a namespace beside or below it. */
        is_foreign = result == -ENOENT && ptap_sysfs_read(&status, "/proc/1/stat") == 0;
    }
    free(status);
    if (!is_foreign)
        return 0;
    return fail(error, EXDEV, PTAP_REASON_NO_TARGET,
                "cannot look processes up: /proc is that of another pid namespace, where their ids "
                "differ; mount one for this namespace, as `unshare --mount-proc` does");
}

/* A thread that has never left its first CPU has no switches, but soon has time. */
bool ptap_proc_has_run(pid_t tid)
{
    if (ptap_proc_status_number(tid, "voluntary_ctxt_switches", 10, 1) ||
        ptap_proc_status_number(tid, "nonvoluntary_ctxt_switches", 10, 1))
        return true;
    char *stat;
    if (ptap_sysfs_read(&stat, "/proc/%d/task/%d/stat", (int)tid, (int)tid) < 0)
        return false;
    enum { FIELDS_BEFORE_TIMES = 12 };
    char *at = strrchr(stat, ')');
    for (int field = 0; at && field < FIELDS_BEFORE_TIMES; field++)
        at = strchr(at + 1, ' ');
    const bool has_time = at && (strtoull(at, &at, 10) > 0 || strtoull(at, NULL, 10) > 0);
    free(stat);
    return has_time;
}

/* Appends the entries that are numbers, and closes the folder. */
static int list_ids(DIR *folder, pid_array *ids, struct ptap_error *error)
{
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && !array_push(ids, id))
            result = fail_memory(error);
    }
    closedir(folder);
    return result;
}

int ptap_proc_list_processes(pid_array *processes, struct ptap_error *error)
{
    const int result = ptap_proc_check_namespace(error);
    if (result < 0)
        return result;
    DIR *folder = ptap_sysfs_open_folder("/proc");
    return folder ? list_ids(folder, processes, error)
                  : fail_errno(error, "cannot list the processes in /proc");
}

int ptap_proc_list_threads(pid_t pid, pid_array *threads, struct ptap_error *error)
{
    DIR *folder = ptap_sysfs_open_folder("/proc/%d/task", (int)pid);
    if (folder)
        return list_ids(folder, threads, error);
    if (errno == ENOENT || errno == ESRCH)
        return 0;
    return fail_errno(error, "cannot list the threads of process %d", (int)pid);
}

static int list_new_children(pid_t pid, pid_t tid, pid_array *processes, struct map *known,
                             struct ptap_error *error)
{
    FILE *file = ptap_sysfs_open_file("/proc/%d/task/%d/children", (int)pid, (int)tid);
    if (!file)
        return 0;
    char *word = NULL;
    size_t capacity = 0;
    int result = 0;
    while (result == 0 && getdelim(&word, &capacity, ' ', file) > 0) {
        const pid_t child = (pid_t)strtol(word, NULL, 10);
        if (child > 0 && child != getpid() && !map_get(known, (uint64_t)child) &&
            !(ptap_map_put(known, (uint64_t)child, true) && array_push(processes, child)))
            result = fail_memory(error);
    }
    free(word);
    fclose(file);
    return result;
}

/* Each thread has its own list of children. */
int ptap_proc_list_descendants(pid_array *processes, struct ptap_error *error)
{
    struct map known = {0};
    pid_array threads = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < processes->count; i++)
        if (!ptap_map_put(&known, (uint64_t)processes->items[i], true))
            result = fail_memory(error);
    for (size_t i = 0; result == 0 && i < processes->count; i++) {
        threads.count = 0;
        result = ptap_proc_list_threads(processes->items[i], &threads, error);
        for (size_t k = 0; result == 0 && k < threads.count; k++)
            result =
                list_new_children(processes->items[i], threads.items[k], processes, &known, error);
    }
    free(threads.items);
    ptap_map_free(&known);
    return result;
}

/* The stat file has "PID (NAME) STATE", where the name may hold anything. */
static bool has_comm(pid_t pid, const char *name)
{
    char *stat;
    if (ptap_sysfs_read(&stat, "/proc/%d/stat", (int)pid) < 0)
        return false;
    const char *open = strchr(stat, '('), *close = strrchr(stat, ')');
    const size_t length = strnlen(name, COMM_LENGTH);
    const bool matches = open && close == open + 1 + length && memcmp(open + 1, name, length) == 0;
    const bool is_zombie = matches && strncmp(close, ") Z", strlen(") Z")) == 0;
    free(stat);
    /* A process whose first thread has ended looks like a zombie while the others run. */
    return matches && (!is_zombie || ptap_proc_status_number(pid, "Threads", 10, 0) > 1);
}

/* A script's name is the word after its interpreter's. */
static bool was_run_as(pid_t pid, const char *name)
{
    enum { WORDS = 2 };
    FILE *file = ptap_sysfs_open_file("/proc/%d/cmdline", (int)pid);
    if (!file)
        return false;
    char *word = NULL;
    size_t capacity = 0;
    bool matches = false;
    for (int i = 0; !matches && i < WORDS && getdelim(&word, &capacity, '\0', file) > 0; i++) {
        const char *slash = strrchr(word, '/');
        matches = strcmp(slash ? slash + 1 : word, name) == 0;
    }
    free(word);
    fclose(file);
    return matches;
}

int ptap_processes_find(const char *name, pid_t *pids, size_t capacity, struct ptap_error *error)
{
    if (!name || !*name)
        return fail_invalid(error, "the name of the process to find is empty");
    pid_array all = {0};
    const int result = ptap_proc_list_processes(&all, error);
    size_t count = 0;
    for (size_t i = 0; result == 0 && i < all.count; i++) {
        const pid_t pid = all.items[i];
        if (pid == getpid() || !has_comm(pid, name) ||
            (strlen(name) > COMM_LENGTH && !was_run_as(pid, name)))
            continue;
        if (count < capacity)
            pids[count] = pid;
        count++;
    }
    free(all.items);
    return result < 0 ? result : (int)count;
}
