/* A hash table from any 64-bit key to a non-zero 64-bit value. A zeroed one is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots; /* In an order that differs from run to run. Free ones have value 0. */
    size_t capacity, count;
};

/* The most, which is just after the table has grown. */
enum { MAP_MEMORY_PER_KEY = 4 * sizeof(struct map_slot) };

static inline size_t map_memory(const struct map *map)
{
    return map->capacity * sizeof *map->slots;
}

/* Like calloc(), whose fresh pages would fault twice in a table that reads before it writes. */
static inline void *allocate_slots(size_t count, size_t size)
{
    void *slots = reallocarray(NULL, count, size);
    if (slots)
        explicit_bzero(slots, count * size);
    return slots;
}

static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}

static inline uint64_t ptap_hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = hash_mix(seed + size), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash ^ word);
    }
    if (size == 0)
        return hash;
    for (word = 0; size > 0;)
        word = word << 8 | at[--size];
    return hash_mix(hash ^ word);
}

/* The table's address seeds the hash, so that a file cannot be made of keys that all collide. */
static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (size_t)hash_mix(key + (uintptr_t)map->slots) & (map->capacity - 1);
}

/* Returns the slot that has `key`, or else the free one for it. The table is not empty. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);
    while (map->slots[index].value != 0 && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

/* Returns 0 if there is no such key. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count > 0 ? map_find(map, key)->value : 0;
}

/* Adds or replaces. False when out of memory. */
bool ptap_map_put(struct map *map, uint64_t key, uint64_t value);
void ptap_map_remove(struct map *map, uint64_t key);
/* Leaves it empty. */
void ptap_map_free(struct map *map);

#endif
