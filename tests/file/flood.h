/* Recordings that go past a limit, which a child process makes while they are read within 1 GiB. */
#ifndef FILE_FLOOD_H
#define FILE_FLOOD_H

#include "base/limits.h"
#include "reading.h"

#include <perftap/profile.h>

/* Adds one item of a kind, which differs from the others by its `index`. */
typedef void item_maker(struct made *made, uint64_t index);

/* A recording is a list of these up to a zeroed one. It starts with flood_start, as a rule. */
struct wave {
    item_maker *make;
    uint64_t count;
};

#define FLOOD(...) ((const struct wave[]){{flood_start, 1}, __VA_ARGS__, {0}})

enum {
    FLOOD_NAME_SIZE = 60000,
    FLOOD_WORDS = 8000, /* Ids in a flood_ids, and addresses in a flood_addresses. */
    FLOOD_CODE = 0x10000000,
};

/* A pipe's header, one event with callchains, and a mapping at FLOOD_CODE of a missing file. */
item_maker flood_start;
/* An event, without and with ids, and a long name for the first event. */
item_maker flood_event, flood_ids, flood_event_name;
/* A process, a mapping of the same file, one of a new file, and a long name for a thread. */
item_maker flood_process, flood_mapping, flood_module, flood_thread_name;
/* A sample with new addresses, and one with a new stack of 2 or of 40 known addresses. */
item_maker flood_addresses, flood_short_stack, flood_usual_stack;

/* A sample of the event, whose `count` addresses the caller adds. A time of 0 is not held back. */
void flood_sample(struct made *made, uint32_t pid, uint64_t time, size_t count);

struct outcome {
    struct ptap_error limit; /* The error or the note about a limit. Its code is 0 if none came. */
    uint64_t samples, cut;   /* 0 after an error. */
    uint64_t written;        /* Bytes of a profile. */
    double seconds;          /* Of CPU time. */
};

/* Each fails the test for any error but a limit's, and skips it where memory cannot be capped. */
struct outcome read_flood(const struct wave *waves);
struct outcome unwind_flood(const struct wave *waves);
struct outcome profile_flood(const struct wave *waves, enum ptap_profile_format format);

#define assert_limit(call, part) \
    do { \
        const struct outcome outcome_ = (call); \
        print_message("%.1f s: %.70s\n", outcome_.seconds, outcome_.limit.message); \
        assert_contains(outcome_.limit.message, part); \
    } while (0)

#endif
