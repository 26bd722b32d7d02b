/* The COMM and MMAP2 records of what was there before the events, which the kernel never writes. */
#ifndef LIVE_OPEN_EXISTING_H
#define LIVE_OPEN_EXISTING_H

#include "live/open/proc.h"

#include <perftap/record.h>

struct existing {
    const struct perf_event_attr *attr; /* Says which records are wanted, and their trailer. */
    uint64_t id;
    ARRAY(uint8_t) bytes;
};

/*
 * Appends the records of `threads` and their processes, or of every task if there are none. A task
 * that has gone, or that we may not inspect, is passed over.
 */
int ptap_existing_describe(struct existing *existing, const pid_array *threads,
                           struct ptap_error *error);

#endif
