/* A set of byte strings, each kept once and numbered from 0. A zeroed one is empty. */
#ifndef PROFILE_MODEL_INTERN_H
#define PROFILE_MODEL_INTERN_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/model/budget.h"

struct interned {
    const void *bytes; /* 8-aligned, and never moved. */
    size_t size;
};

struct intern {
    ARRAY(struct interned) list;
    struct map ids; /* From a hash to an id + 1. */
    ARRAY(void *) blocks;
    uint8_t *unused; /* The rest of the last block. */
    size_t unused_size;
    struct budget *budget; /* NULL for no limit. */
};

static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = seed ^ size, tail = 0;
    for (; size >= sizeof hash; size -= sizeof hash, at += sizeof hash) {
        hash = (hash ^ load_u64(at)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    while (size > 0)
        tail = tail << 8 | at[--size];
    return hash_mix(hash ^ tail);
}

/* Returns the id of these bytes, adding a copy if they are new, or a negative errno. */
int ptap_intern(struct intern *intern, const void *bytes, size_t size, struct ptap_error *error);
void ptap_intern_free(struct intern *intern);

#endif
