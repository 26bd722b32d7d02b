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

struct ranges {
    void *root;
    size_t count;
    const struct range *recent;
};

/* A NULL `value` leaves a hole. False when out of memory. */
bool ptap_ranges_put(struct ranges *ranges, struct range range);
/* Fills an empty set. False when out of memory. */
bool ptap_ranges_copy(struct ranges *copy, const struct ranges *ranges);
const struct range *ptap_ranges_search(struct ranges *ranges, uint64_t address);
void ptap_ranges_free(struct ranges *ranges);

/* Returns NULL, or a range that lasts until the set changes. */
static inline const struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    const struct range *recent = ranges->recent;
    if (recent && address >= recent->start && address < recent->end)
        return recent;
    return ptap_ranges_search(ranges, address);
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
