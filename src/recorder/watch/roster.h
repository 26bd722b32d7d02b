/* The target's threads that are alive, by process, and what is known so far of their time. */
#ifndef RECORDER_WATCH_ROSTER_H
#define RECORDER_WATCH_ROSTER_H

#include "base/arena.h"
#include "recorder/watch/task_files.h"

#include <sys/queue.h>
#include <time.h>

enum turn_state { TURN_UNKNOWN, TURN_RUNNING, TURN_RUNNABLE, TURN_BLOCKED };

/* A thread's time by its switch records, which outlast it as its files in /proc do not. */
struct turn_clock {
    enum turn_state state;
    uint64_t since;    /* Of the state. 0 if switches have been missed. */
    uint64_t cpu;      /* As schedstat would have it. */
    uint64_t runnable; /* Since the latest look. */
    bool has_slept;
};

/* The time that a thread has spent off its CPU, and that no entry has told of yet. */
struct untold_waits {
    bool is_in_wait;         /* It was blocked at the latest look, */
    bool has_had_wait;       /* or at an earlier one. */
    uint64_t brief_in_a_row; /* The latest waits that were each seen by one look alone. */
    uint64_t turns_at_wait;  /* Its turns on a CPU before the last of those. */
    uint64_t of_wait;        /* Spent in the wait that was seen last. */
    /* Spent in waits that are not known. It runs high while the kernel's counters lag. */
    int64_t unplaced;
    uint64_t runnable, runnable_since;
    int64_t long_turns; /* Positive if its turns on a CPU have been long of late. */
    uint64_t sleeps;    /* How often it had blocked, when that was last asked. */
};

struct watched_thread {
    TAILQ_ENTRY(watched_thread) siblings;
    struct watched_process *process;
    struct task_files files;
    bool is_own;      /* One of the recorder's, which is followed but never told of. */
    bool is_fresh;    /* Its time counts from the next look on. */
    bool is_missing;  /* The latest look did not find it. */
    bool is_listed;   /* The latest list of the cgroup has it. */
    bool is_due;      /* `reading` awaits its look. */
    uint32_t stilled; /* Looks in a row that found nothing changed. */

    struct schedstat reading, last;
    uint64_t read_at, looked_at;
    uint64_t cpu_told, kernel_told, told_at;
    struct turn_clock turns;
    struct untold_waits waits;
};

struct watched_process {
    TAILQ_ENTRY(watched_process) peers;
    TAILQ_HEAD(, watched_thread) threads;
    pid_t pid;
    clockid_t clock;
    bool is_fresh, has_had_children;
    uint64_t claimed; /* How much of its clock entries have told of, or never will. */
    /* No more than its clock has of threads that are not in the roster, such as ended ones. */
    uint64_t of_others;
};

struct roster {
    TAILQ_HEAD(, watched_process) processes; /* A parent comes before its children. */
    struct map process_of_pid, thread_of_tid;
    struct open_files files;
    uint64_t claimed_by_ended; /* The sum of `claimed` in the processes that have ended. */
};

void ptap_roster_init(struct roster *roster);
void ptap_roster_free(struct roster *roster);

/* Adds a fresh thread that is not there yet. NULL when out of memory. */
struct watched_thread *ptap_roster_add(struct roster *roster, pid_t pid, pid_t tid);
/* Frees a thread, and its process if it was the last. */
void ptap_roster_remove(struct roster *roster, struct watched_thread *thread);

/* Makes the roster that of the cgroup at `folder` and those below it. Returns 0 or -ENOMEM. */
int ptap_roster_follow_cgroup(struct roster *roster, int folder);

static inline struct watched_thread *roster_thread(const struct roster *roster, pid_t tid)
{
    return map_get_pointer(&roster->thread_of_tid, (uint64_t)tid);
}

static inline struct watched_process *roster_process(const struct roster *roster, pid_t pid)
{
    return map_get_pointer(&roster->process_of_pid, (uint64_t)pid);
}

static inline struct watched_thread *roster_first(const struct roster *roster)
{
    const struct watched_process *process = TAILQ_FIRST(&roster->processes);
    return process ? TAILQ_FIRST(&process->threads) : NULL;
}

static inline struct watched_thread *roster_next(const struct watched_thread *thread)
{
    const struct watched_process *process = TAILQ_NEXT(thread->process, peers);
    return TAILQ_NEXT(thread, siblings) ? TAILQ_NEXT(thread, siblings)
           : process                    ? TAILQ_FIRST(&process->threads)
                                        : NULL;
}

#endif
