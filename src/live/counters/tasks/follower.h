/*
 * Follows what the threads of counters do: who starts, for the shares, and who loses the events.
 *
 * At the exec of a program that others may not inspect, begin_new_exec() takes all events off the
 * process, and they read as if it had ended. The watch then has an exec and an end, with no mapping
 * of the program between them.
 */
#ifndef LIVE_COUNTERS_TASKS_FOLLOWER_H
#define LIVE_COUNTERS_TASKS_FOLLOWER_H

#include "live/counters/tasks/shares.h"

struct follower {
    const struct event_set *set;
    pid_t opener; /* A forked child lacks the rings. */
    int epoll_fd;
    struct task_watch watch;
    struct departures departures;
    struct thread_shares shares;
    ARRAY(struct task_record) execs; /* Those that no mapping has followed yet. */
    uint64_t blind_until;            /* An exec before this may have lost its mappings. */
    bool has_detached, has_seen_start;
    struct notes *notes;
};

/* Whether anything can happen to the set's threads that a follower would learn. */
bool ptap_follower_is_useful(const struct event_set *set);
/* Stores a follower that must be closed whether or not this succeeds. It adds to the set's notes.
 */
int ptap_follower_open(struct follower **opened, struct event_set *set,
                       const struct ptap_events *events, bool by_thread, struct ptap_error *error);
void ptap_follower_close(struct follower *follower);

int ptap_follower_drain(struct follower *follower, struct ptap_error *error);

#endif
