/*
 * A treap whose nodes are shared between copies, so that a process with many mappings can fork many
 * times. A change first copies the shared nodes on its path, and after that cannot fail.
 */
#include "stacks/ranges.h"
#include "base/map.h"

#include <stdlib.h>

enum side { LOW, HIGH };

struct range_node {
    struct range range;
    struct range_node *children[2];
    uint32_t users, priority;
};

static struct range_node *new_node(struct ranges *ranges, struct range range)
{
    struct range_node *node = malloc(sizeof *node);
    if (!node)
        return NULL;
    /* Its address in memory keeps a file from choosing the shape of the tree. */
    *node = (struct range_node){range, .users = 1,
                                .priority = (uint32_t)hash_mix((uintptr_t)node + range.start)};
    if (ranges->total)
        ++*ranges->total;
    return node;
}

static struct range_node *hold(struct range_node *node)
{
    if (node)
        node->users++;
    return node;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic. */
static void release(struct ranges *ranges, struct range_node *node)
{
    if (!node || --node->users > 0)
        return;
    release(ranges, node->children[LOW]);
    release(ranges, node->children[HIGH]);
    free(node);
    if (ranges->total)
        --*ranges->total;
}

/* Makes each node that a split at `address` will change the set's own. */
static bool own_path(struct ranges *ranges, uint64_t address)
{
    for (struct range_node **link = &ranges->root; *link;
         link = &(*link)->children[(*link)->range.start < address]) {
        struct range_node *shared = *link;
        if (shared->users == 1)
            continue;
        struct range_node *own = new_node(ranges, shared->range);
        if (!own)
            return false;
        own->priority = shared->priority;
        own->children[LOW] = hold(shared->children[LOW]);
        own->children[HIGH] = hold(shared->children[HIGH]);
        shared->users--;
        *link = own;
    }
    return true;
}

/* Takes out the ranges that start at or above `address`, and returns them. */
static struct range_node *split(struct range_node **tree, uint64_t address)
{
    struct range_node *high, **ends[2] = {tree, &high};
    for (struct range_node *node = *tree; node;) {
        const enum side side = node->range.start < address ? LOW : HIGH;
        *ends[side] = node;
        ends[side] = &node->children[!side];
        node = *ends[side];
    }
    *ends[LOW] = *ends[HIGH] = NULL;
    return high;
}

static struct range_node *join(struct range_node *low, struct range_node *high)
{
    struct range_node *root, **link = &root, *trees[2] = {low, high};
    while (trees[LOW] && trees[HIGH]) {
        const enum side side = trees[LOW]->priority > trees[HIGH]->priority ? LOW : HIGH;
        *link = trees[side];
        link = &trees[side]->children[!side];
        trees[side] = *link;
    }
    *link = trees[LOW] ? trees[LOW] : trees[HIGH];
    return root;
}

/* Adds a range that overlaps no other, as most do. That takes one path through the tree. */
static bool insert(struct ranges *ranges, struct range range)
{
    struct range_node *added = new_node(ranges, range), **link = &ranges->root;
    if (!added || !own_path(ranges, range.start)) {
        release(ranges, added);
        return false;
    }
    while (*link && (*link)->priority > added->priority)
        link = &(*link)->children[(*link)->range.start < range.start];
    added->children[HIGH] = split(link, range.start);
    added->children[LOW] = *link;
    *link = added;
    return true;
}

bool ptap_ranges_put(struct ranges *ranges, struct range range)
{
    if (range.start >= range.end)
        return true;
    ranges->recent = NULL;
    if (!ptap_ranges_search(ranges, range.start, range.end - 1))
        return !range.value || insert(ranges, range);
    const struct range *last = ptap_ranges_search(ranges, range.end - 1, range.end - 1);
    struct range_node *rest = NULL, *added = NULL;
    if (last && last->end > range.end &&
        !(rest = new_node(ranges, (struct range){range.end, last->end,
                                                 range_offset(last, range.end), last->value})))
        return false;
    if ((range.value && !(added = new_node(ranges, range))) || !own_path(ranges, range.start) ||
        !own_path(ranges, range.end)) {
        release(ranges, rest);
        release(ranges, added);
        return false;
    }
    struct range_node *above = split(&ranges->root, range.end);
    release(ranges, split(&ranges->root, range.start));
    for (struct range_node *below = ranges->root; below; below = below->children[HIGH])
        if (below->range.end > range.start)
            below->range.end = range.start;
    ranges->root = join(join(ranges->root, added), join(rest, above));
    return true;
}

struct ranges ptap_ranges_copy(const struct ranges *ranges)
{
    return (struct ranges){.root = hold(ranges->root), .total = ranges->total};
}

const struct range *ptap_ranges_search(const struct ranges *ranges, uint64_t first, uint64_t last)
{
    const struct range_node *node = ranges->root;
    while (node && (node->range.start > last || node->range.end <= first))
        node = node->children[node->range.start <= last];
    return node ? &node->range : NULL;
}

const struct range *ptap_ranges_from(const struct ranges *ranges, uint64_t address)
{
    const struct range *found = NULL;
    for (const struct range_node *node = ranges->root; node;) {
        const bool is_below = node->range.end <= address;
        found = is_below ? found : &node->range;
        node = node->children[is_below];
    }
    return found;
}

void ptap_ranges_free(struct ranges *ranges)
{
    release(ranges, ranges->root);
    *ranges = (struct ranges){.total = ranges->total};
}
