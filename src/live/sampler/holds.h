/* Records that the caller keeps. The oldest in each ring pins that ring's tail. */
#ifndef LIVE_SAMPLER_HOLDS_H
#define LIVE_SAMPLER_HOLDS_H

#include "live/ring/ring.h"

struct held;

struct held_list {
    struct held *oldest, *newest;
};

struct holds {
    struct ptap_ring *const *rings;
    size_t ring_count;
    struct held_list *lists; /* One for each ring, and one more for records that are in none. */
    struct held *spare;      /* Released ones, so that steady holding allocates nothing. */
    size_t count;
};

/* False when out of memory. */
bool ptap_holds_init(struct holds *holds, struct ptap_ring *const *rings, size_t ring_count);
void ptap_holds_free(struct holds *holds);

/* Keeps the record last taken from ring `index`. NULL when out of memory. */
const struct ptap_record *ptap_holds_add(struct holds *holds, const struct ptap_record *record,
                                         size_t index);
void ptap_holds_release(struct holds *holds, const struct ptap_record *record);

/* Fails if a ring's holds leave no room for the records that would wake its reader. */
int ptap_holds_check_room(const struct holds *holds, const struct perf_event_attr *wakeup,
                          struct ptap_error *error);

#endif
