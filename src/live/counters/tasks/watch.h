/* What the threads of a target start, run and end, from a small ring on each CPU. */
#ifndef LIVE_COUNTERS_TASKS_WATCH_H
#define LIVE_COUNTERS_TASKS_WATCH_H

#include "live/open/event_set.h"

#include <perftap/ring.h>

enum { THREAD_NAME_SIZE = 16 };

enum task_deed { DEED_START, DEED_RENAME, DEED_EXEC, DEED_MAP, DEED_END };

struct task_record {
    uint64_t time;
    enum task_deed deed;
    pid_t pid, tid;
    pid_t creator;               /* The thread that caused a start. */
    char name[THREAD_NAME_SIZE]; /* After a rename or an exec. */
};

/* A zeroed one watches nothing. */
struct task_watch {
    ARRAY(struct ptap_event *) events;
    ARRAY(struct ptap_ring *) rings;
    size_t ring_size;
    ARRAY(struct task_record) records;
    size_t ready; /* So many of the records are in order, with none still to come between. */
    /* If a ring was full at the last collection, the time after which records may be missing. */
    uint64_t whole_until;
};

/* Watches the threads of a set. With `is_prompt`, each record wakes a reader. */
int ptap_watch_open(struct task_watch *watch, const struct event_set *set, bool is_prompt,
                    struct ptap_error *error);
/* Leaves it zeroed. */
void ptap_watch_close(struct task_watch *watch);

/* Replaces the ready records by those that have come since. */
int ptap_watch_collect(struct task_watch *watch, struct ptap_error *error);

#endif
