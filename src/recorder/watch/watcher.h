/*
 * Keeps the time of the target's threads, on the draining thread. In each round it looks at the
 * threads that have run since the round before, so its cost follows the rate of rounds and not that
 * of context switches. What it learns leaves as entries, among the sampler's records.
 */
#ifndef RECORDER_WATCH_WATCHER_H
#define RECORDER_WATCH_WATCHER_H

#include "base/array.h"
#include "base/clock.h"
#include "base/notes.h"
#include "recorder/time/entry.h"
#include "recorder/watch/roster.h"

#include <perftap/recorder.h>

#define SHORTEST_LOOK_INTERVAL (4 * NS_PER_MS)

/* A FORK, COMM, EXIT or SWITCH record, or a sample of a thread that none of those has told of. */
struct thread_event {
    uint64_t time;
    pid_t pid, tid, parent;
    uint16_t type, misc;
};

/* A sampler of switch records alone, which is stopped while they come too fast to be cheap. */
struct switch_log {
    struct ptap_sampler *sampler; /* Or NULL. */
    bool is_on, is_wanted;        /* It is wanted again once a thread has started or ended. */
    bool is_ready;                /* Its descriptor has been readable. */
    uint64_t changed_at, read_at, allowance;
};

/* Takes an entry. It may give the watcher more records meanwhile. */
typedef int entry_taker(void *context, const struct time_entry *entry, struct ptap_error *error);

typedef bool thread_test(const void *context, pid_t tid);

/* Times are on the clock of the records. A zeroed watcher watches nothing. */
struct watcher {
    bool is_open, takes_waits, splits_kernel_time, has_whole_processes, may_see_kernel;
    bool copies_stacks;
    bool is_counting, awaits_exec;
    pid_t command;
    int cgroup; /* A descriptor, or -1. */
    clockid_t clock;
    int64_t clock_offset;

    struct roster roster;
    struct switch_log switches;
    ARRAY(struct thread_event) events;
    uint64_t *stack; /* MOST_TIME_WORDS of them. */

    uint64_t seen; /* Each thread in the roster had yet to end by then. */
    uint64_t round_at, next_round, interval, cost;
    uint64_t next_cpu_telling, next_wait_telling, next_listing;
    uint64_t claimed_of_children;
    uint64_t least_interval; /* A recorder that samples seldom sets it, to keep its cost in step. */
    uint64_t latest_wait;    /* When a look last found a new one. */
    uint64_t latest_end;     /* Of a process. */

    entry_taker *take;
    thread_test *is_own;
    void *context;
    struct ptap_error failure; /* The first, after which no entry is made. */
};

/* Leaves it zeroed, with a note if need be, where threads' time cannot be kept. */
int ptap_watcher_open(struct watcher *watcher, struct ptap_sampler *sampler,
                      const struct ptap_recorder_options *options, struct notes *notes,
                      struct ptap_error *error);
/* These two end it, in either order. A forked child may call the second alone. */
void ptap_watcher_free(struct watcher *watcher);
void ptap_watcher_close_descriptors(struct watcher *watcher);

/* Says where entries go and which threads are the recorder's, and makes the first entry. */
int ptap_watcher_start(struct watcher *watcher, entry_taker *take, thread_test *is_own,
                       void *context, struct ptap_error *error);

/* Takes each of the sampler's records, in any order. */
int ptap_watcher_notice(struct watcher *watcher, const struct ptap_record *record,
                        struct ptap_error *error);

/*
 * Does what is due, given that every record up to `seen` has been noticed. Time counts only from a
 * call with `counts` to the first without.
 */
int ptap_watcher_step(struct watcher *watcher, uint64_t seen, bool counts,
                      struct ptap_error *error);

/* Has the next step tell of all the time so far. */
void ptap_watcher_hasten(struct watcher *watcher);

/* Returns how far a clock is ahead of the records that go by it. */
int64_t ptap_clock_offset(clockid_t clock);

/* Returns how long from now the next step is due. */
uint64_t ptap_watcher_patience(const struct watcher *watcher);

/* No later entry has a time up to this. */
static inline uint64_t watcher_horizon(const struct watcher *watcher)
{
    return watcher->is_counting && watcher->takes_waits && watcher->round_at ? watcher->round_at - 1
                                                                             : UINT64_MAX;
}

static inline uint64_t watcher_now(const struct watcher *watcher)
{
    return clock_ns(watcher->clock) - (uint64_t)watcher->clock_offset;
}

/* The rest is for the watcher's own files. */

/* Fills in the thread and the common flags, and passes the entry on if time counts. */
void ptap_watcher_tell(struct watcher *watcher, const struct watched_thread *thread,
                       struct time_entry entry);

/* lives.c: follows the events up to `seen`, and tells the last of each thread that has ended. */
void ptap_watcher_follow_lives(struct watcher *watcher, uint64_t seen);
void ptap_watcher_open_switches(struct watcher *watcher, struct ptap_sampler *sampler,
                                const struct ptap_target *target);
void ptap_watcher_resume_switches(struct watcher *watcher);

/* clocks.c: looks at each thread that may have run, and tells of CPU time if `tells`. */
void ptap_watcher_read_clocks(struct watcher *watcher, bool tells);
void ptap_watcher_tell_cpu(struct watcher *watcher, struct watched_thread *thread, uint64_t time,
                           uint8_t flags);

/* waits.c: each brings a thread's waits up to a time. The first may refresh its `reading`. */
void ptap_watcher_look(struct watcher *watcher, struct watched_thread *thread);
void ptap_watcher_end_waits(struct watcher *watcher, struct watched_thread *thread);
void ptap_watcher_tell_waits(struct watcher *watcher, struct watched_thread *thread, bool is_last);

#endif
