#include "recorder/watch/task_files.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "base/sysfs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each of these files is made anew by a read from its start. Returns 0 or a negative errno. */
static int read_file(struct task_files *files, enum task_file file, char *text, size_t capacity)
{
    static const char *const names[TASK_FILE_COUNT] = {"schedstat", "syscall", "stack", "wchan",
                                                       "stat"};
    text[0] = '\0';
    int fd = files->fds[file] - 1;
    if (fd < 0) {
        char path[sizeof "/proc/4294967295/task/4294967295/schedstat"];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);
        if ((fd = ptap_kernel_open_path(path)) < 0)
            return -errno;
    }
    const ssize_t size = pread(fd, text, capacity - 1, 0);
    const int result = size < 0 ? -errno : 0;
    text[MAX(size, 0)] = '\0';
    if (files->fds[file])
        return result;
    if (result == 0 && files->all->spare > 0 && fd < KEPT_DESCRIPTORS) {
        files->fds[file] = fd + 1;
        files->all->spare--;
        files->all->bits[fd / 64] |= UINT64_C(1) << fd % 64;
    } else {
        close(fd);
    }
    return result;
}

static void close_kept(struct open_files *all, int fd)
{
    const uint64_t bit = UINT64_C(1) << fd % 64;
    if (!(all->bits[fd / 64] & bit))
        return;
    all->bits[fd / 64] &= ~bit;
    all->spare++;
    close(fd);
}

void ptap_task_files_close(struct task_files *files, enum task_file first)
{
    for (size_t file = first; file < TASK_FILE_COUNT; file++) {
        if (files->fds[file])
            close_kept(files->all, files->fds[file] - 1);
        files->fds[file] = 0;
    }
}

void ptap_open_files_close(struct open_files *all)
{
    for (int word = 0; word < (int)COUNT_OF(all->bits); word++)
        while (all->bits[word])
            close_kept(all, word * 64 + __builtin_ctzll(all->bits[word]));
}

bool ptap_task_schedstat(struct task_files *files, struct schedstat *schedstat)
{
    char text[3 * sizeof "18446744073709551615 "], *at = text;
    if (read_file(files, TASK_SCHEDSTAT, text, sizeof text) < 0)
        return false;
    schedstat->cpu = strtoull(at, &at, 10);
    schedstat->delay = strtoull(at, &at, 10);
    schedstat->turns = strtoull(at, &at, 10);
    return *at == '\n';
}

/* "PID (NAME) STATE" and then numbers, where the name may hold anything. */
bool ptap_task_stat(struct task_files *files, struct task_stat *stat)
{
    enum { STATE = 3, STIME = 15, CUTIME = 16, CSTIME = 17 };
    char text[512], *at;
    if (read_file(files, TASK_STAT, text, sizeof text) < 0 || !(at = strrchr(text, ')')) ||
        strlen(at) < strlen(") S"))
        return false;
    stat->state = at[2];
    at += strlen(") S");
    uint64_t fields[CSTIME + 1];
    for (size_t i = STATE + 1; i <= CSTIME; i++)
        fields[i] = strtoull(at, &at, 10);
    const uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    stat->in_kernel = fields[STIME] * tick;
    stat->of_children = (fields[CUTIME] + fields[CSTIME]) * tick;
    return true;
}

/* "running", or a number, its six arguments unless it is -1, the stack pointer and the pc. */
int ptap_task_call(struct task_files *files, struct blocked_call *call)
{
    char text[9 * sizeof "0xffffffffffffffff "], *at;
    const int result = read_file(files, TASK_SYSCALL, text, sizeof text);
    if (result < 0)
        return result;
    *call = (struct blocked_call){.number = strtol(text, &at, 10)};
    if (at == text)
        return 0;
    while (*at == ' ') {
        call->sp = call->pc;
        call->pc = strtoull(at + 1, &at, 16);
    }
    return 1;
}

/* The stack has lines such as "[<0>] do_poll+0x1f/0x40", and wchan a name or "0". */
size_t ptap_task_kernel_frames(struct task_files *files, bool *may_see_all, char *names,
                               size_t capacity)
{
    char text[4096];
    int result = *may_see_all ? read_file(files, TASK_STACK, text, sizeof text) : -EACCES;
    if (result == -EACCES || result == -EPERM)
        *may_see_all = false;
    if (result < 0 && (read_file(files, TASK_WCHAN, text, sizeof text) < 0 || text[0] == '0'))
        return 0;
    size_t size = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *name = line + (*line == '[' ? strcspn(line, " ") : 0);
        name += *name == ' ';
        const size_t length = strcspn(name, "+ ");
        if (length >= capacity - size)
            break;
        *(char *)mempcpy(names + size, name, length) = '\0';
        size += length + 1;
    }
    return size;
}

uint64_t ptap_task_status_number(pid_t tid, const char *key)
{
    char *status, start[64];
    if (ptap_sysfs_read(&status, "/proc/%d/status", tid) < 0)
        return 0;
    const int length = snprintf(start, sizeof start, "\n%s:", key);
    const char *line = strstr(status, start);
    const uint64_t number = line ? strtoull(line + length, NULL, 10) : 0;
    free(status);
    return number;
}

const char *ptap_system_call_name(long number)
{
    static const struct {
        long number;
        char name[32];
    } calls[] = {
#include "system_calls.inc"
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return calls[i].name;
    return NULL;
}
