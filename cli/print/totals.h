/* What a recording's records add up to, for `info`. */
#ifndef CLI_PRINT_TOTALS_H
#define CLI_PRINT_TOTALS_H

#include <perftap/reader.h>

/* The types that get a line each. Only a damaged file has more. */
enum { MOST_TYPES = 256 };

struct type_total {
    uint32_t type;
    uint64_t count;
};

struct event_total {
    uint64_t samples, period, lost_samples;
};

/* Starts zeroed, and free(totals.events) ends it. */
struct totals {
    uint64_t records, samples;
    uint64_t lost, lost_samples, throttles;
    uint64_t first_time, last_time;      /* Of the samples, or PTAP_UNKNOWN. */
    struct type_total types[MOST_TYPES]; /* Ascending. */
    size_t type_count;
    struct event_total *events; /* One for each of the reader's. */
    size_t event_count;
};

/* Reads to the end. */
int add_up(struct ptap_reader *reader, struct totals *totals, struct ptap_error *error);

#endif
