/* The state of opening an event set, which the files that do it share. `error` is never NULL. */
#ifndef LIVE_OPEN_OPENER_H
#define LIVE_OPEN_OPENER_H

#include "live/open/event.h"
#include "live/open/event_set.h"

struct opener {
    struct event_set *set;
    const struct event_set_request *request;
    struct target target;
    enum standing *standings;        /* The set's. */
    bool is_extending;               /* The set is running, so no exec is to start these events. */
    size_t places;                   /* Threads times CPUs, as far as is known. */
    struct ptap_error first_refusal; /* Of an event that was left out. Its code is 0 if none was. */
};

/* Opens an UNTRIED event, with the downgrades that it takes, or else leaves it out. */
int ptap_opener_negotiate(struct opener *opener, size_t index, struct opening *opening,
                          struct ptap_event **event, struct ptap_error *error);
/* Leaves an event out if the request allows that, and otherwise fails with `refusal`. */
int ptap_opener_leave_out(struct opener *opener, size_t index, const struct ptap_error *refusal,
                          struct ptap_error *error);

/* Leaves out the events whose PMU is on none of the target's CPUs. */
int ptap_opener_check_cpus(struct opener *opener, struct ptap_error *error);
/* Opens all the events on each CPU, for the `pid` of perf_event_open(2). */
int ptap_opener_add_cpus(struct opener *opener, pid_t pid, struct ptap_error *error);
/* Opens the event of a shared side band, on the calling thread. */
int ptap_opener_add_idle_side_band(struct opener *opener, struct ptap_error *error);
/* Opens all the events on a thread, or none. Gives -ESRCH if it has ended. */
int ptap_opener_add_thread(struct opener *opener, pid_t tid, struct ptap_error *error);
/* Closes a thread's events, which also ends the copies that its descendants inherited. */
void ptap_opener_drop_thread(struct opener *opener, pid_t tid);
void ptap_opener_drop_all(struct opener *opener);

/* Adds the threads of the target's running processes. */
int ptap_opener_attach(struct opener *opener, struct ptap_error *error);

#endif
