/* Decoded records that the caller keeps. Each pins its bytes in the ring that they are in. */
#ifndef LIVE_SAMPLER_HOLDS_H
#define LIVE_SAMPLER_HOLDS_H

#include "live/ring/ring.h"

struct held;

struct holds {
    struct held *newest;
    struct held *spare; /* Released holds, so that steady holding allocates nothing. */
    size_t count;
};

void ptap_holds_free(struct holds *holds);

/* `ring` is NULL for a record that was made up from /proc. Returns NULL when out of memory. */
const struct ptap_record *ptap_holds_add(struct holds *holds, const struct ptap_record *record,
                                         struct ptap_ring *ring);
void ptap_holds_release(struct holds *holds, const struct ptap_record *record);

/* Fails if a ring's holds leave no room for the records that would wake its reader. */
int ptap_holds_check_room(const struct ptap_ring *ring, const struct perf_event_attr *wakeup,
                          struct ptap_error *error);

#endif
