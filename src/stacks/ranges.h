/*
 * Address ranges, of which a later one covers what it overlaps, as mmap() does. They hold mappings,
 * JIT code and the scopes of debug information. A zeroed set is empty.
 */
#ifndef STACKS_RANGES_H
#define STACKS_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t offset; /* Of `start` within the thing that `value` names. */
    void *value;
};

enum { RANGE_MEMORY = 64 }; /* What each takes, with what malloc() adds. */

struct ranges {
    struct range_node *root;
    const struct range *recent;
    size_t *total; /* If not NULL, it counts the ranges in memory, of this set and its copies. */
};

/* A NULL `value` leaves a hole. False when out of memory, which changes nothing. */
bool ptap_ranges_put(struct ranges *ranges, struct range range);
/* Takes no time, since the two share whatever neither has changed. */
struct ranges ptap_ranges_copy(const struct ranges *ranges);
/* Returns one of the ranges that have an address from `first` to `last`, or NULL. */
const struct range *ptap_ranges_search(const struct ranges *ranges, uint64_t first, uint64_t last);
/* Returns the lowest range that ends above `address`, or NULL. */
const struct range *ptap_ranges_from(const struct ranges *ranges, uint64_t address);
/* Leaves it empty. */
void ptap_ranges_free(struct ranges *ranges);

/* Returns NULL, or a range that lasts until the set changes. */
static inline const struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    const struct range *range = ranges->recent;
    if (range && address >= range->start && address < range->end)
        return range;
    if ((range = ptap_ranges_search(ranges, address, address)))
        ranges->recent = range;
    return range;
}

static inline uint64_t range_offset(const struct range *range, uint64_t address)
{
    return address - range->start + range->offset;
}

/* A range that would pass the top of memory ends there. */
static inline struct range range_of(uint64_t start, uint64_t size, uint64_t offset, void *value)
{
    return (struct range){start, size > UINT64_MAX - start ? UINT64_MAX : start + size, offset,
                          value};
}

#endif
