/* The storing thread's part in keeping time: it gives waits their callchains, and adds all up. */
#ifndef RECORDER_TIME_TIMEKEEPER_H
#define RECORDER_TIME_TIMEKEEPER_H

#include "recorder/time/totals.h"

#include <stdatomic.h>

/* A zeroed one needs ptap_timekeeper_start(). */
struct timekeeper {
    struct ledger ledger;
    bool takes_waits;
    /*
     * If it is set, it is to store each shortfall, and CPU time is not stored. A thread's balance
     * outlasts a window, so only the recorder can say what part of a window's time has no samples.
     */
    shortfall_taker *store_shortfall;
    void *context;
    struct map places; /* Where each thread was last seen. */
    struct time_totals totals;
    _Atomic uint64_t cpu, blocked, runnable; /* Any thread may read these. */
    uint64_t words[MOST_TIME_WORDS];
};

void ptap_timekeeper_start(struct timekeeper *keeper, struct ptap_stacks *stacks);
void ptap_timekeeper_free(struct timekeeper *keeper);

int ptap_timekeeper_take_sample(struct timekeeper *keeper, const struct ptap_record *record,
                                const uint64_t *callchain, size_t count, struct ptap_error *error);
/* Takes any other record of the kernel's, before the stacks are fed it. */
int ptap_timekeeper_follow(struct timekeeper *keeper, const struct ptap_record *record,
                           struct ptap_error *error);
/* Takes the watcher's entry. Returns 1 if it has put one to be stored in `room` and `stored`, or
 * else 0. */
int ptap_timekeeper_take_entry(struct timekeeper *keeper, const void *bytes, void *room,
                               struct time_entry *stored, struct ptap_error *error);

#endif
