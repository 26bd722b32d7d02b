/* Recordings made byte by byte from perf's description of the format, and not by our writer. */
#ifndef FILE_MADE_H
#define FILE_MADE_H

#include "file/buffer.h"

#include <perftap/metadata.h>

/* Bytes in either order. A zeroed one is empty and native, and made_free() ends it. */
struct made {
    struct buffer bytes;
    bool swapped;
};

enum {
    MADE_FIRST_ID = 100, /* Event N has the one id MADE_FIRST_ID + N. */
    MADE_PID = 42,
    MADE_PERIOD = 1000,
    MADE_SAMPLE_SIZE = 40,
    MADE_TRACEPOINT = 77,
    MADE_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
};

void made_free(struct made *made);
void make_integer(struct made *made, size_t size, uint64_t value);
/* Makes an integer for each letter of `sizes`: b, w, d or q. An s is a feature's string. */
void make(struct made *made, const char *sizes, ...);
void make_header(struct made *made, uint32_t type, size_t size);

/* A sample of the first event. Tests number them by their `ip`. */
void make_sample(struct made *made, uint64_t ip, uint64_t time);
/* A sample of the second event, which is a tracepoint and has PERF_SAMPLE_RAW too. */
void make_raw_sample(struct made *made, const struct made *raw);
void make_comm(struct made *made, const char *name, uint64_t time);
void make_round(struct made *made);
/* The payload's bytes count up from 0. */
void make_auxtrace(struct made *made, size_t payload_size);
/* Compresses `records` as one stream, and cuts that into records of `piece` bytes. */
void make_compressed(struct made *made, uint32_t type, const struct made *records, size_t piece);
/* A compressed record that expands 25,000 times. */
void make_bomb(struct made *made, unsigned window_log);
/* Tracing data for the second event, test:probe, whose own fields are these lines. */
void make_tracing_data(struct made *made, const char *fields);

struct plan {
    struct made data; /* Its byte order is the recording's. */
    struct made features[PTAP_FEATURE_LIMIT];
    size_t attr_size;    /* The default is 128. The last byte of a longer one is 1. */
    uint64_t extra_bits; /* Of the first event's sample_type. */
    const char *magic;
    bool pipe, two_events, unfinished;
    bool short_longs; /* It is from a 32-bit big-endian machine. */
};

/* Adds every feature that has a type, for the two events, in the plan's byte order. */
void plan_features(struct plan *plan);
/* Frees the plan's parts. */
struct made make_recording(struct plan *plan);

#endif
