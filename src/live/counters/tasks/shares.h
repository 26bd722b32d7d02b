/*
 * Each thread's share of the counts. The threads of the set are founders, and those that start
 * later are their heirs. The kernel keeps one sum for a founder's event and the copies that its
 * heirs inherit, so an heir's share comes from elsewhere:
 *
 * - from its departure, which is exact, but comes only at its end and not on every kernel;
 * - until then from events of its own, which miss the moments before its start was seen.
 *
 * A founder keeps what no heir accounts for, so the shares add up to the total.
 */
#ifndef LIVE_COUNTERS_TASKS_SHARES_H
#define LIVE_COUNTERS_TASKS_SHARES_H

#include "base/map.h"
#include "live/counters/tasks/departures.h"
#include "live/counters/tasks/watch.h"

/* What a thread has of one event of the list, on all CPUs together. */
struct share_part {
    struct ptap_event *own; /* NULL if there is none, or the heir has ended. */
    struct count_reading total, zero;
    struct count_reading departed; /* The sum of so many departures, of which each CPU has one. */
    size_t departures;
    bool is_known;
    bool is_whole; /* It lacks nothing since `zero`. */
    bool is_final; /* It is from the departures. */
    /* As of the last read. A founder's has what its heirs account for. */
    struct piece read;
};

/* Where one event of the list is among the open events of a thread. */
struct part_place {
    size_t first;
    size_t width; /* On how many CPUs it is open: 1 for any CPU, and 0 if it was left out. */
};

struct thread_share {
    pid_t pid, tid;
    size_t founder; /* Its index, which is that of the thread in the set. */
    char name[THREAD_NAME_SIZE];
    bool is_heir, has_own_events, has_lapped, has_ended;
    bool is_detached; /* The kernel took the events off it at an exec. */
    bool is_retired;  /* A lap has seen its end. */
    struct share_part parts[];
};

/* A zeroed one has no threads. */
struct thread_shares {
    struct event_set *set;
    const struct ptap_events *events;
    size_t each; /* Open events of one thread. */
    size_t part_count;
    struct part_place *places;
    ARRAY(struct thread_share *) threads; /* The founders, and then the heirs. */
    struct map by_tid;                    /* The latest thread that had each id. */
    struct piece *pieces;                 /* Room for those of one thread. */
    size_t first_new;                     /* The threads from here on have just started. */
    size_t read_count;                    /* The threads that there were at the last read. */
    bool has_run;                         /* The set has been started. */
    bool has_strays;                      /* Some heirs have no share. */
};

/* It must be closed whether or not this succeeds. */
int ptap_shares_open(struct thread_shares *shares, struct event_set *set,
                     const struct ptap_events *events, struct ptap_error *error);
void ptap_shares_close(struct thread_shares *shares);

/* Returns the latest thread that had an id, or NULL. */
static inline struct thread_share *find_share(const struct thread_shares *shares, pid_t tid)
{
    return (struct thread_share *)(uintptr_t)map_get(&shares->by_tid, (uint64_t)tid);
}

/* News comes in as the watch's records, and then the departures that were collected before them. */
int ptap_shares_see(struct thread_shares *shares, const struct task_record *record,
                    struct ptap_error *error);
void ptap_shares_settle(struct thread_shares *shares, const struct departures *departures);

/* Reads the heirs' own events, which comes before the set is read. */
void ptap_shares_read(struct thread_shares *shares);
void ptap_shares_lap(struct thread_shares *shares);

/* Makes `pieces` those of a thread, from `all` those of the set, and returns how many there are. */
size_t ptap_shares_pieces(struct thread_shares *shares, const struct thread_share *thread,
                          const struct piece *all);

/* Returns the first of the founder's events for a part, or NULL if it has none to pass on. */
const struct ptap_event *ptap_heir_original(const struct thread_share *heir,
                                            const struct thread_shares *shares, size_t part);
/*
 * Opens the heir's own events as far as it can, on any CPU, and so none for a target that leaves
 * CPUs out. They start and stop with the set.
 */
void ptap_heir_open_events(struct thread_share *heir, const struct thread_shares *shares);
void ptap_heir_read_events(struct thread_share *heir, const struct thread_shares *shares);
void ptap_heir_close_events(struct thread_share *heir, const struct thread_shares *shares);

#endif
