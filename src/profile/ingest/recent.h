/*
 * Recent callchains as they were recorded, each with its entry in the model. Most samples repeat
 * one, and then cost one hash and one comparison. Its memory is fixed.
 */
#ifndef PROFILE_INGEST_RECENT_H
#define PROFILE_INGEST_RECENT_H

#include "base/map.h"

#include <string.h>

enum { RECENT_SLOTS = 1 << 16, RECENT_WORDS = 1 << 19 };

/* All that decides a stack, beside the callchain. */
struct __attribute__((may_alias)) recent_key {
    uint64_t generation, ip;
    uint32_t thread, event, misc, count;
};

/* An item is a key, a value and the callchain. */
enum { RECENT_VALUE = sizeof(struct recent_key) / sizeof(uint64_t), RECENT_CALLCHAIN };

/* It starts zeroed. */
struct recent {
    uint32_t slots[RECENT_SLOTS]; /* An item's place in `words` + 1, or 0. */
    size_t used;
    uint64_t words[RECENT_WORDS];
};

/* A collision costs only a miss, so the hash is as cheap as can be. */
static inline size_t recent_slot(const struct recent_key *key, const uint64_t *callchain)
{
    uint64_t hash = key->generation << 32 ^ key->ip ^ (uint64_t)(key->thread + key->event) << 48;
#pragma GCC unroll 4
    for (size_t i = 0; i < key->count; i++)
        hash = (hash << 11 | hash >> 53) + callchain[i];
    return hash_mix(hash) % RECENT_SLOTS;
}

/* Returns the value, or -1. */
static inline int recent_find(const struct recent *recent, size_t slot,
                              const struct recent_key *key, const uint64_t *callchain)
{
    if (recent->slots[slot] == 0)
        return -1;
    const uint64_t *item = &recent->words[recent->slots[slot] - 1];
    const struct recent_key *kept = (const void *)item;
    const bool same =
        kept->generation == key->generation && kept->ip == key->ip && kept->thread == key->thread &&
        kept->event == key->event && kept->misc == key->misc && kept->count == key->count &&
        (key->count == 0 ||
         memcmp(item + RECENT_CALLCHAIN, callchain, key->count * sizeof *callchain) == 0);
    return same ? (int)item[RECENT_VALUE] : -1;
}

static inline void recent_clear(struct recent *recent)
{
    memset(recent->slots, 0, sizeof recent->slots);
    recent->used = 0;
}

/* A callchain fits in a record, and so in an empty cache. */
static inline void recent_add(struct recent *recent, size_t slot, const struct recent_key *key,
                              const uint64_t *callchain, int value)
{
    if (recent->used + RECENT_CALLCHAIN + key->count > RECENT_WORDS)
        recent_clear(recent);
    uint64_t *item = memcpy(&recent->words[recent->used], key, sizeof *key);
    item[RECENT_VALUE] = (uint64_t)value;
    if (key->count > 0)
        memcpy(item + RECENT_CALLCHAIN, callchain, key->count * sizeof *callchain);
    recent->slots[slot] = (uint32_t)recent->used + 1;
    recent->used += RECENT_CALLCHAIN + key->count;
}

#endif
