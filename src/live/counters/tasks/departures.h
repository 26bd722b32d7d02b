/*
 * What each thread that inherited events had counted when it ended. `inherit_stat` makes the kernel
 * write that as a READ record, except on kernels whose sync_child_event() no longer knows the task.
 *
 * An inherited event has a ring only if it is on one CPU, but writes this record from whichever CPU
 * its thread ends on. A ring bears one writer at a time, and only the copies of one event take
 * turns (under its `child_mutex`), so each event gets a ring of its own.
 */
#ifndef LIVE_COUNTERS_TASKS_DEPARTURES_H
#define LIVE_COUNTERS_TASKS_DEPARTURES_H

#include "live/counters/sums.h"
#include "live/open/event_set.h"

#include <perftap/ring.h>

struct departure {
    pid_t tid;
    size_t event; /* In the set. */
    struct count_reading reading;
};

/* A zeroed one has none. */
struct departures {
    ARRAY(struct ptap_ring *) rings; /* For the first events of the set. Some may be NULL. */
    ARRAY(struct departure) list;
};

/* Before the events open, asks for the records. */
void ptap_departures_request(struct event_set_request *request);
/* Gives rings to as many events as the memory that may be locked allows. */
int ptap_departures_open(struct departures *departures, const struct event_set *set,
                         struct ptap_error *error);
void ptap_departures_close(struct departures *departures);

/* Replaces the list by those that have come since. */
int ptap_departures_collect(struct departures *departures, const struct event_set *set,
                            struct ptap_error *error);

#endif
