/*
 * An event's own times do not tell all. A pinned event that loses the hardware stops its clock, in
 * an heir without a sign, and an event on some CPUs cannot tell time on the others from waiting for
 * the hardware. So such events get a yardstick: a dummy event in the same place, which always runs.
 * It starts after them, and stops and is read before them, so that its times are never the longer.
 */
#ifndef LIVE_COUNTERS_YARDSTICKS_H
#define LIVE_COUNTERS_YARDSTICKS_H

#include "live/counters/sums.h"
#include "live/open/event_set.h"

struct yardstick {
    struct ptap_event *event;
    size_t end; /* It is for the events of the set from the `end` of the one before it to this. */
    struct count_reading now, before;
};

/* A zeroed one has none. */
struct yardsticks {
    ARRAY(struct yardstick) list;
};

/* Appends the dummy event to the request's list, if any event needs it. */
int ptap_yardsticks_request(struct event_set_request *request, struct ptap_error *error);
/* Takes the dummy event out of the list and the open set, which still starts and stops it. */
int ptap_yardsticks_adopt(struct ptap_counters *counters, struct ptap_error *error);
void ptap_yardsticks_close(struct yardsticks *yardsticks);

int ptap_yardsticks_read(struct yardsticks *yardsticks, struct ptap_error *error);
/* Corrects the pieces that have been read since. */
void ptap_yardsticks_apply(struct ptap_counters *counters);

#endif
