#include "recorder/watch/roster.h"
#include "base/array.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

void ptap_roster_init(struct roster *roster)
{
    /* The rest are for the events, the binaries and the program that we are part of. */
    enum { SHARE_OF_DESCRIPTORS = 8, MOST_FILES = 16384 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *roster = (struct roster){.files.spare =
                                  (unsigned)MIN(limit.rlim_cur / SHARE_OF_DESCRIPTORS, MOST_FILES)};
    TAILQ_INIT(&roster->processes);
}

void ptap_roster_free(struct roster *roster)
{
    for (struct watched_thread *thread = roster_first(roster), *next; thread; thread = next) {
        next = roster_next(thread);
        ptap_roster_remove(roster, thread);
    }
    ptap_map_free(&roster->process_of_pid);
    ptap_map_free(&roster->thread_of_tid);
}

static struct watched_process *add_process(struct roster *roster, pid_t pid)
{
    struct watched_process *process = calloc(1, sizeof *process);
    if (!process || !ptap_map_put(&roster->process_of_pid, (uint64_t)pid, (uintptr_t)process)) {
        free(process);
        return NULL;
    }
    process->pid = pid;
    process->is_fresh = true;
    clock_getcpuclockid(pid, &process->clock);
    TAILQ_INIT(&process->threads);
    TAILQ_INSERT_TAIL(&roster->processes, process, peers);
    return process;
}

struct watched_thread *ptap_roster_add(struct roster *roster, pid_t pid, pid_t tid)
{
    struct watched_process *process = roster_process(roster, pid);
    struct watched_thread *thread = calloc(1, sizeof *thread);
    if (!thread || !ptap_map_put(&roster->thread_of_tid, (uint64_t)tid, (uintptr_t)thread) ||
        (!process && !(process = add_process(roster, pid)))) {
        ptap_map_remove(&roster->thread_of_tid, (uint64_t)tid);
        free(thread);
        return NULL;
    }
    thread->process = process;
    thread->files = (struct task_files){.pid = pid, .tid = tid, .all = &roster->files};
    thread->is_fresh = true;
    process->of_others = 0; /* It may have had this thread's time. */
    TAILQ_INSERT_TAIL(&process->threads, thread, siblings);
    return thread;
}

void ptap_roster_remove(struct roster *roster, struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    ptap_task_files_close(&thread->files, TASK_SCHEDSTAT);
    ptap_map_remove(&roster->thread_of_tid, (uint64_t)thread->files.tid);
    TAILQ_REMOVE(&process->threads, thread, siblings);
    free(thread);
    if (!TAILQ_EMPTY(&process->threads))
        return;
    roster->claimed_by_ended += process->claimed;
    ptap_map_remove(&roster->process_of_pid, (uint64_t)process->pid);
    TAILQ_REMOVE(&roster->processes, process, peers);
    free(process);
}

static int list_members(struct roster *roster, int folder)
{
    int fd = openat(folder, "cgroup.threads", O_RDONLY | O_CLOEXEC);
    fd = fd >= 0 ? fd : openat(folder, "tasks", O_RDONLY | O_CLOEXEC); /* The old hierarchies'. */
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file)
        return fd >= 0 && close(fd) == 0 ? -ENOMEM : 0;
    int result = 0;
    for (char line[32]; result == 0 && fgets(line, sizeof line, file);) {
        const pid_t tid = (pid_t)strtol(line, NULL, 10);
        struct watched_thread *thread = roster_thread(roster, tid);
        const pid_t pid = thread || tid <= 0 ? 0 : (pid_t)ptap_task_status_number(tid, "Tgid");
        if (pid && !(thread = ptap_roster_add(roster, pid, tid)))
            result = -ENOMEM;
        if (thread)
            thread->is_listed = true;
    }
    fclose(file);
    return result;
}

/* NOLINTNEXTLINE(misc-no-recursion): it holds a descriptor for each level, which bounds it. */
static int list_tree(struct roster *roster, int parent, const char *name)
{
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder)
        return fd >= 0 && close(fd) == 0 ? -ENOMEM : 0;
    int result = list_members(roster, fd);
    for (const struct dirent *entry; result == 0 && (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            result = list_tree(roster, fd, entry->d_name);
    closedir(folder);
    return result;
}

int ptap_roster_follow_cgroup(struct roster *roster, int folder)
{
    const int result = list_tree(roster, folder, ".");
    for (struct watched_thread *thread = roster_first(roster), *next; thread; thread = next) {
        next = roster_next(thread);
        const bool stays = thread->is_listed || result < 0;
        thread->is_listed = false;
        if (!stays)
            ptap_roster_remove(roster, thread);
    }
    return result;
}
