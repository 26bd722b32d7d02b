#include "run/family.h"
#include "print/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A signal handler cannot allocate. Processes past this many are left to their parents. */
enum { LARGEST_FAMILY = 8192 };

/* Parents come before their children. */
static struct relative {
    pid_t pid;
    int folder; /* In /proc. It empties when the process is reaped, even if the id is used again. */
} members[LARGEST_FAMILY];
static size_t member_count;

static void add_member(pid_t pid)
{
    for (size_t i = 0; i < member_count; i++)
        if (members[i].pid == pid)
            return;
    char path[sizeof "/proc/" + NUMBER_ROOM], room[NUMBER_ROOM];
    stpcpy(stpcpy(path, "/proc/"), format_signed(room, pid));
    const int folder = member_count < LARGEST_FAMILY ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (folder >= 0)
        members[member_count++] = (struct relative){pid, folder};
}

/* The file has ids, each followed by a space. */
static void add_listed(int tasks, const char *tid)
{
    char path[sizeof "/children" + NAME_MAX], text[512];
    stpcpy(stpcpy(path, tid), "/children");
    const int list = openat(tasks, path, O_RDONLY | O_CLOEXEC);
    if (list < 0)
        return;
    pid_t pid = 0;
    for (ssize_t size; (size = read(list, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == ' ')
                add_member(pid);
            pid = *at == ' ' ? 0 : pid * 10 + (*at - '0');
        }
    }
    close(list);
}

/* Each thread has its own list of children. opendir() would allocate. */
static void add_children(const struct relative *parent)
{
    const int tasks = openat(parent->folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tasks < 0)
        return;
    alignas(struct dirent64) char entries[1024];
    for (long size; (size = syscall(SYS_getdents64, tasks, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const void *)at;
            if (entry->d_name[0] != '.')
                add_listed(tasks, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(tasks);
}

static bool send_to(const struct relative *member, int number)
{
    return faccessat(member->folder, "stat", F_OK, 0) == 0 && kill(member->pid, number) == 0;
}

/* In a pid namespace that sees another's /proc, the ids there are of other processes. */
static bool proc_is_ours(void)
{
    char own[NUMBER_ROOM] = "", room[NUMBER_ROOM];
    return readlink("/proc/self", own, sizeof own - 1) > 0 &&
           strcmp(own, format_signed(room, getpid())) == 0;
}

void signal_family(const struct ptap_command *command, int number)
{
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    if (command && proc_is_ours())
        add_member(ptap_command_pid(command));
    if (command && member_count == 0)
        kill(ptap_command_pid(command), number);
    /* Each is stopped before its children are listed, so that it starts no other meanwhile. */
    for (size_t i = 0; i < member_count; i++)
        if (send_to(&members[i], SIGSTOP))
            add_children(&members[i]);
    for (size_t i = 0; i < member_count; i++)
        send_to(&members[i], number);
    /* Children go on first, so that no parent finds its child stopped. */
    for (size_t i = member_count; i-- > 0;)
        send_to(&members[i], SIGCONT);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

bool family_runs_on(void)
{
    for (size_t i = 0; i < member_count; i++)
        if (send_to(&members[i], 0) && is_alive(members[i].pid, false))
            return true;
    return false;
}

void forget_family(void)
{
    while (member_count > 0)
        close(members[--member_count].folder);
}

bool is_alive(pid_t id, bool is_thread)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", (int)id);
    FILE *status = fopen(line, "re");
    if (!status)
        return kill(id, 0) == 0 || errno != ESRCH;
    bool runs = false, has_others = false;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "State:\t", strlen("State:\t")) == 0)
            runs = !strchr("ZX", line[strlen("State:\t")]);
        if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
            has_others = strtol(line + strlen("Threads:"), NULL, 10) > 1;
    }
    fclose(status);
    return runs || (has_others && !is_thread);
}
