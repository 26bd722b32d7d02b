#include "stacks/ranges.h"

#include <search.h>
#include <stdlib.h>

/* Ranges that overlap are equal. Those in a tree never do, so they are in order. */
static int compare(const void *left_item, const void *right_item)
{
    const struct range *left = left_item, *right = right_item;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct range *find_overlap(const struct ranges *ranges, const struct range *range)
{
    struct range *const *node = tfind(range, &ranges->root, compare);
    return node ? *node : NULL;
}

static bool insert(struct ranges *ranges, struct range range)
{
    struct range *item = malloc(sizeof *item);
    if (!item)
        return false;
    *item = range;
    if (!tsearch(item, &ranges->root, compare)) {
        free(item);
        return false;
    }
    ranges->count++;
    return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree has the item. */
}

static struct range part_from(const struct range *range, uint64_t start)
{
    return (struct range){start, range->end, range_offset(range, start), range->value};
}

bool ptap_ranges_put(struct ranges *ranges, struct range range)
{
    if (range.start >= range.end)
        return true;
    ranges->recent = NULL;
    for (struct range *old; (old = find_overlap(ranges, &range));) {
        const struct range above = part_from(old, range.end);
        if (old->start < range.start) {
            old->end = range.start;
            if (above.start < above.end && !insert(ranges, above))
                return false;
        } else if (above.start < above.end) {
            *old = above;
        } else {
            tdelete(old, &ranges->root, compare);
            free(old);
            ranges->count--;
        }
    }
    return !range.value || insert(ranges, range);
}

static void copy_node(const void *node, VISIT visit, void *copy)
{
    if (visit == postorder || visit == leaf)
        insert(copy, **(const struct range *const *)node);
}

bool ptap_ranges_copy(struct ranges *copy, const struct ranges *ranges)
{
    twalk_r(ranges->root, copy_node, copy);
    return copy->count == ranges->count;
}

const struct range *ptap_ranges_search(struct ranges *ranges, uint64_t address)
{
    if (address == UINT64_MAX)
        return NULL;
    const struct range *found = find_overlap(ranges, &(struct range){address, address + 1});
    if (found)
        ranges->recent = found;
    return found;
}

void ptap_ranges_free(struct ranges *ranges)
{
    tdestroy(ranges->root, free);
    *ranges = (struct ranges){0};
}
