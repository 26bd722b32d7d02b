/* Where a recording's time went, and what people are told of the part that has no stack. */
#ifndef RECORDER_TIME_TOTALS_H
#define RECORDER_TIME_TOTALS_H

#include "base/notes.h"
#include "recorder/time/ledger.h"

/* Nanoseconds. */
struct time_totals {
    uint64_t sampled, unsampled[UNSAMPLED_CAUSE_COUNT];
    uint64_t blocked, runnable;
    uint64_t unreadable, unseen; /* The parts of `blocked` that have no stack. */
    uint64_t unseen_runnable;    /* That of `runnable`. */
};

uint64_t ptap_totals_unsampled(const struct time_totals *totals);
void ptap_totals_add_wait(struct time_totals *totals, const struct time_entry *entry);

/* Returns the name of a cause's frame, such as "[not sampled: in the kernel]". */
const char *ptap_unsampled_frame(enum unsampled_cause cause);

/* Adds a note, with its remedy, for each cause that takes enough to change the picture. */
int ptap_totals_advise(const struct time_totals *totals, struct notes *notes,
                       struct ptap_error *error);

#endif
