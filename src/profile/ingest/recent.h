/*
 * Recent callchains as they were recorded, each with its entry in the model. Most samples repeat
 * one, and then cost one hash and one comparison. Its memory is fixed.
 */
#ifndef PROFILE_INGEST_RECENT_H
#define PROFILE_INGEST_RECENT_H

#include "base/bytes.h"
#include "base/map.h"

#include <perftap/record.h>
#include <string.h>

enum { RECENT_SLOTS = 1 << 16, RECENT_WORDS = 1 << 19 };

/* All that decides a stack, beside the callchain. */
struct __attribute__((may_alias)) recent_key {
    uint64_t generation, ip;
    uint64_t thread_and_event, misc_and_count; /* Whole words, so that they stay in registers. */
};

/* An item is a key, a value and the callchain. */
enum { RECENT_VALUE = sizeof(struct recent_key) / sizeof(uint64_t), RECENT_CALLCHAIN };

/* It starts zeroed. */
struct recent {
    uint32_t slots[RECENT_SLOTS]; /* An item's place in `words` + 1, or 0. */
    size_t used;
    uint64_t words[RECENT_WORDS];
};

/* Whether a sample's stack depends on nothing but its callchain and its key. */
static inline bool recent_can_hold(const struct ptap_record *record)
{
    const struct ptap_sample *sample = record->as.sample;
    return !sample->regs_user &&
           !(sample->branches && record->attr &&
             record->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* A collision costs only a miss, so the hash is as cheap as can be. */
static inline uint32_t recent_slot(const struct ptap_record *record)
{
    const struct ptap_sample *sample = record->as.sample;
    uint64_t hash = sample->ip ^ (uint64_t)(record->tid + record->event) << 40;
#pragma GCC unroll 4
    for (size_t i = 0; i < sample->callchain_count; i++)
        hash = (hash << 11 | hash >> 53) + sample->callchain[i];
    return (uint32_t)(hash_mix(hash) % RECENT_SLOTS);
}

/*
 * Finds the slots of some samples. A look-up is a chain of three loads that miss the cache, so each
 * of the three is begun for all the samples before any is needed.
 */
static inline void recent_find_slots(const struct recent *recent,
                                     const struct ptap_record *const *records, size_t count,
                                     uint32_t *slots)
{
    enum { USUAL_SIZE = 3 * CACHE_LINE };
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(records[i]->as.sample->callchain, USUAL_SIZE);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&recent->slots[slots[i] = recent_slot(records[i])]);
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(&recent->words[recent->slots[slots[i]]], USUAL_SIZE);
}

/* Returns the value, or -1. */
static inline int recent_find(const struct recent *recent, size_t slot,
                              const struct recent_key *key, const struct ptap_sample *sample)
{
    if (recent->slots[slot] == 0)
        return -1;
    const uint64_t *item = &recent->words[recent->slots[slot] - 1];
    const struct recent_key *kept = (const void *)item;
    if (kept->generation != key->generation || kept->ip != key->ip ||
        kept->thread_and_event != key->thread_and_event ||
        kept->misc_and_count != key->misc_and_count)
        return -1;
    const bool same =
        sample->callchain_count == 0 || memcmp(item + RECENT_CALLCHAIN, sample->callchain,
                                               sample->callchain_count * sizeof *item) == 0;
    return same ? (int)item[RECENT_VALUE] : -1;
}

static inline void recent_clear(struct recent *recent)
{
    memset(recent->slots, 0, sizeof recent->slots);
    recent->used = 0;
}

/* A callchain fits in a record, and so in an empty cache. */
static inline void recent_add(struct recent *recent, size_t slot, const struct recent_key *key,
                              const struct ptap_sample *sample, int value)
{
    const size_t count = sample->callchain_count;
    if (recent->used + RECENT_CALLCHAIN + count > RECENT_WORDS)
        recent_clear(recent);
    uint64_t *item = memcpy(&recent->words[recent->used], key, sizeof *key);
    item[RECENT_VALUE] = (uint64_t)value;
    if (count > 0)
        memcpy(item + RECENT_CALLCHAIN, sample->callchain, count * sizeof *item);
    recent->slots[slot] = (uint32_t)recent->used + 1;
    recent->used += RECENT_CALLCHAIN + count;
}

#endif
