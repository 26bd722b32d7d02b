/** Counting events on a target. */
#ifndef PERFTAP_COUNTERS_H
#define PERFTAP_COUNTERS_H

#include <perftap/event.h>
#include <perftap/events.h>
#include <perftap/target.h>

PTAP_BEGIN_DECLS

struct ptap_counters;

/** How far a count can be trusted. */
enum ptap_count_state {
    PTAP_COUNT_EXACT = 0,   /**< It was counted all the time. */
    PTAP_COUNT_ESTIMATED,   /**< It shared the hardware, so `scaled` is an estimate. */
    PTAP_COUNT_NEVER_RAN,   /**< It opened, but was never given the hardware. */
    PTAP_COUNT_UNSUPPORTED, /**< It cannot be counted here, and a note says why. */
};

/** A count. `value` and `scaled` are PTAP_UNKNOWN unless it is exact or estimated. */
struct ptap_count {
    uint64_t value;        /**< What was counted. */
    uint64_t scaled;       /**< The estimate for the whole time. */
    uint64_t time_enabled; /**< Nanoseconds. */
    uint64_t time_running;
    uint32_t state; /**< An `enum ptap_count_state`. */
    uint32_t reserved;
};

struct ptap_counters_options {
    uint32_t size;
    uint32_t reserved;
    uint32_t flags;
    uint32_t allow; /**< `enum ptap_allow` */
    const struct ptap_target *target;
    const struct ptap_events *events; /**< In place of event text. */
};

/** Opens stopped counters for the events in `text`. It fails if none of them can be counted. */
int ptap_counters_open(struct ptap_counters **counters, const char *text,
                       const struct ptap_counters_options *options, struct ptap_error *error);

/** Closes counters. */
void ptap_counters_close(struct ptap_counters *counters);

/** Starts counting, or goes on from where it stopped. */
int ptap_counters_start(struct ptap_counters *counters);

/** Stops counting. */
int ptap_counters_stop(struct ptap_counters *counters);

/** Sets the counts and their times to 0, those of children that have exited too. */
int ptap_counters_reset(struct ptap_counters *counters, struct ptap_error *error);

/** Returns how many counts there are: one for each name. */
size_t ptap_counters_count(const struct ptap_counters *counters);

/** Stores the first `capacity` totals, and returns how many it stored. */
int ptap_counters_read(struct ptap_counters *counters, struct ptap_count *counts, size_t capacity,
                       struct ptap_error *error);

/** Returns the events as they were opened. The list is the counters' own. */
const struct ptap_events *ptap_counters_events(const struct ptap_counters *counters);

/** Lends the open event at `index`, of all threads and CPUs, or returns NULL past the last. */
struct ptap_event *ptap_counters_event(struct ptap_counters *counters, size_t index);

/** Returns a note on what was left out or downgraded, or NULL past the last. */
const struct ptap_error *ptap_counters_note(const struct ptap_counters *counters, size_t index);

PTAP_END_DECLS

#endif
