#include "metrics/regions/tree.h"
#include "base/error.h"
#include "base/limits.h"
#include "metrics/arithmetic.h"

static int add_child(struct region_tree *tree, struct region_node *parent, const char *name,
                     uint64_t key, struct region_node **child, struct ptap_error *error)
{
    if (parent->depth == LIMIT_REGION_DEPTH)
        return fail_limit(error, "regions nest at most %d deep; check that each begin has an end",
                          LIMIT_REGION_DEPTH);
    if (tree->node_count == LIMIT_REGIONS)
        return fail_limit(error, "there can be at most %d regions; give them fewer names",
                          LIMIT_REGIONS);
    struct region_node *node = ptap_arena_allocate(&tree->memory, sizeof *node);
    struct ptap_count *counts =
        ptap_arena_allocate(&tree->memory, 2 * tree->count * sizeof *counts);
    const char *copy = ptap_arena_string(&tree->memory, name);
    if (!node || !counts || !copy || !ptap_map_put(&tree->children, key, (uintptr_t)node))
        return fail_memory(error);
    *node = (struct region_node){.name = copy,
                                 .parent = parent,
                                 .depth = parent->depth + 1,
                                 .total.counts = counts,
                                 .call.counts = counts + tree->count};
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = node;
    *child = parent->last_child = node;
    tree->node_count++;
    return 0;
}

int ptap_region_tree_child(struct region_tree *tree, struct region_node *parent, const char *name,
                           struct region_node **child, struct ptap_error *error)
{
    const size_t length = strnlen(name, LIMIT_REGION_NAME + 1);
    if (length > LIMIT_REGION_NAME)
        return fail_limit(error, "a region's name has at most %d bytes", LIMIT_REGION_NAME);
    uint64_t key = ptap_hash_bytes((uintptr_t)parent, name, length);
    for (; (*child = map_get_pointer(&tree->children, key)); key++)
        if ((*child)->parent == parent && strcmp((*child)->name, name) == 0)
            return 0;
    return add_child(tree, parent, name, key, child, error);
}

const struct region_node *ptap_region_next(const struct region_node *node)
{
    if (node->first_child)
        return node->first_child;
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}

int ptap_region_tree_merge(struct region_tree *into, const struct region_tree *from,
                           struct ptap_error *error)
{
    struct region_node *twin = &into->root;
    for (const struct region_node *node = &from->root; (node = ptap_region_next(node));) {
        while (twin->depth >= node->depth)
            twin = twin->parent;
        const int result = ptap_region_tree_child(into, twin, node->name, &twin, error);
        if (result < 0)
            return result;
        twin->calls += node->calls;
        twin->iterations = add_counted(twin->iterations, node->iterations);
        ptap_region_cost_add(&twin->total, &node->total, into->count);
    }
    return 0;
}

void ptap_region_tree_clear(struct region_tree *tree)
{
    ptap_map_free(&tree->children);
    ptap_arena_free(&tree->memory);
    *tree = (struct region_tree){.count = tree->count};
}

/* A stretch in which an event never ran adds to its time, which the estimate then covers. */
void ptap_region_count_add(struct ptap_count *sum, const struct ptap_count *part)
{
    if (count_is_known(part))
        sum->value = add_counted(sum->value, part->value);
    sum->time_enabled += part->time_enabled;
    sum->time_running += part->time_running;
    sum->state =
        MAX(sum->state, part->state == PTAP_COUNT_NEVER_RAN ? PTAP_COUNT_ESTIMATED : part->state);
}

void ptap_region_cost_add(struct region_cost *sum, const struct region_cost *part, size_t count)
{
    sum->stretches += part->stretches;
    sum->elapsed += part->elapsed;
    for (size_t i = 0; i < count; i++)
        ptap_region_count_add(&sum->counts[i], &part->counts[i]);
}
