/* What /proc says of a thread's time, and of where it waits. Nothing here stops or signals it. */
#ifndef RECORDER_WATCH_TASK_FILES_H
#define RECORDER_WATCH_TASK_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum task_file { TASK_SCHEDSTAT, TASK_SYSCALL, TASK_STACK, TASK_WCHAN, TASK_STAT, TASK_FILE_COUNT };

enum { KEPT_DESCRIPTORS = 1 << 16 }; /* A file that gets a higher number does not stay open. */

/* Opening a file costs several times as much as reading it, so files stay open while they may. */
struct open_files {
    size_t spare;                         /* How many more may. */
    uint64_t bits[KEPT_DESCRIPTORS / 64]; /* By descriptor. */
};

struct task_files {
    pid_t pid, tid;
    int fds[TASK_FILE_COUNT]; /* Each is one more than its descriptor, or 0. */
    struct open_files *all;
};

/* The kernel adds to `cpu` at each tick and switch, and to the others as the thread gets a CPU. */
struct schedstat {
    uint64_t cpu, delay, turns;
};

struct task_stat {
    char state;
    uint64_t in_kernel, of_children; /* Nanoseconds. The children are those that were reaped. */
};

struct blocked_call {
    long number; /* -1 outside a system call. */
    uint64_t sp, pc;
};

/* These return false if the thread has gone. */
bool ptap_task_schedstat(struct task_files *files, struct schedstat *schedstat);
bool ptap_task_stat(struct task_files *files, struct task_stat *stat);

/* Returns 1 if the thread is blocked, 0 if it runs or could, or a negative errno. */
int ptap_task_call(struct task_files *files, struct blocked_call *call);

/*
 * Stores the kernel's functions that a blocked thread is in, from the innermost on and each with a
 * NUL, and returns their size. Only root gets more than one: `may_see_all` turns false otherwise.
 */
size_t ptap_task_kernel_frames(struct task_files *files, bool *may_see_all, char *names,
                               size_t capacity);

/* Returns the number on a line of the thread's status, such as "Tgid", or 0. */
uint64_t ptap_task_status_number(pid_t tid, const char *key);

/* Closes the files from `first` on. */
void ptap_task_files_close(struct task_files *files, enum task_file first);
/* Closes those of all threads. It follows no pointer, and so is safe in a forked child. */
void ptap_open_files_close(struct open_files *all);

/* Returns the name of one of this architecture's system calls, or NULL. */
const char *ptap_system_call_name(long number);

#endif
