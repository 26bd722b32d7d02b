/* A binary heap over the caller's array, smallest first: sources of records by their next time. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_item {
    uint64_t key;
    uint64_t value; /* Breaks ties, so that the order is stable. */
};

static inline bool heap_before(struct heap_item left, struct heap_item right)
{
    return left.key != right.key ? left.key < right.key : left.value < right.value;
}

/* Adds to the `count` items of an array that has room for one more. */
static inline void heap_push(struct heap_item *items, size_t count, struct heap_item item)
{
    size_t at = count;
    for (; at > 0 && heap_before(item, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

/* Puts `item` in place of the smallest of `count` items. */
static inline void heap_replace_top(struct heap_item *items, size_t count, struct heap_item item)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && heap_before(items[child + 1], items[child]))
            child++;
        if (!heap_before(items[child], item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

/* The smallest key but the top's, up to which the top source may be read on. UINT64_MAX if none. */
static inline uint64_t heap_runner_up(const struct heap_item *items, size_t count)
{
    const uint64_t left = count > 1 ? items[1].key : UINT64_MAX;
    return count > 2 && items[2].key < left ? items[2].key : left;
}

/* Removes the smallest of `count` items. */
static inline void heap_pop(struct heap_item *items, size_t count)
{
    heap_replace_top(items, count - 1, items[count - 1]);
}

#endif
