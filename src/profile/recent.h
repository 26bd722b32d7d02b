/*
 * Recent callchains as they were recorded, each with the route that it came to. Most samples repeat
 * one, and then cost one hash and one comparison. Its memory is fixed.
 */
#ifndef PROFILE_RECENT_H
#define PROFILE_RECENT_H

#include "profile/intern.h"

#include <perftap/sample.h>

enum { RECENT_SLOTS = 1 << 16, RECENT_WORDS = 1 << 19 };

/* All that decides a stack, beside the callchain. */
struct recent_key {
    uint64_t generation, ip;
    uint32_t thread, event, misc, count;
};

struct recent_entry {
    struct recent_key key;
    uint32_t route; /* An index. */
    uint32_t end;   /* An `enum ptap_stack_end`. */
    uint64_t callchain[];
};

/* A zeroed one is empty. */
struct recent {
    uint32_t slots[RECENT_SLOTS]; /* An entry's place in `words` + 1, or 0. */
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

static inline const struct recent_entry *recent_find(const struct recent *recent, size_t slot,
                                                     const struct recent_key *key,
                                                     const uint64_t *callchain)
{
    if (recent->slots[slot] == 0)
        return NULL;
    const struct recent_entry *entry = (const void *)&recent->words[recent->slots[slot] - 1];
    const bool same = memcmp(&entry->key, key, sizeof *key) == 0 &&
                      (key->count == 0 ||
                       memcmp(entry->callchain, callchain, key->count * sizeof *callchain) == 0);
    return same ? entry : NULL;
}

static inline void recent_clear(struct recent *recent)
{
    memset(recent->slots, 0, sizeof recent->slots);
    recent->used = 0;
}

/* A callchain fits in a record, and so in an empty cache. */
static inline void recent_add(struct recent *recent, size_t slot, const struct recent_entry *head,
                              const uint64_t *callchain)
{
    const size_t head_words = sizeof *head / sizeof *callchain, count = head->key.count;
    if (recent->used + head_words + count > RECENT_WORDS)
        recent_clear(recent);
    recent->slots[slot] = (uint32_t)recent->used + 1;
    memcpy(&recent->words[recent->used], head, sizeof *head);
    if (count > 0)
        memcpy(&recent->words[recent->used + head_words], callchain, count * sizeof *callchain);
    recent->used += head_words + count;
}

#endif
