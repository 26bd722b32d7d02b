/* Counter values, in each read_format. */
#ifndef RECORD_READ_H
#define RECORD_READ_H

#include "base/cursor.h"

#include <perftap/sample.h>

#define KNOWN_READ_FORMATS \
    (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID | \
     PERF_FORMAT_GROUP | PTAP_FORMAT_LOST)

static inline size_t read_time_words(uint64_t format)
{
    return (size_t) !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static inline size_t read_value_words(uint64_t format)
{
    return (size_t)1 + !!(format & PERF_FORMAT_ID) + !!(format & PTAP_FORMAT_LOST);
}

/* The bytes that `count` values take. */
static inline size_t read_size(uint64_t format, size_t count)
{
    const size_t words = !!(format & PERF_FORMAT_GROUP) + read_time_words(format);
    return (words + count * read_value_words(format)) * sizeof(uint64_t);
}

/* Steps over aligned values. False, with the cursor failed, if they do not fit. */
bool ptap_read_decode(struct ptap_read *read, struct cursor *cursor, uint64_t format);

#endif
