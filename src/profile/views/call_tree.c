/*
 * A node is a run of stacks that agree up to its depth. Sorting a run by its next frame splits it
 * into the node's children, and a heap picks the heaviest run to split next.
 */
#include "profile/views/call_tree.h"
#include "base/heap.h"

#include <stdlib.h>

/* A stack, with the rank of its frame at the depth that is being split. */
struct member {
    uint32_t rank, stack;
};

/* Ranks after every frame, so that a node's children line up at its left edge. */
#define STACK_ENDED UINT32_MAX

struct stack_run {
    struct call_node node;
    uint32_t first, count; /* In `members`. */
};

struct builder {
    const struct tally *tally;
    bool inverted;
    struct member *members;
    ARRAY(struct stack_run) runs;
    ARRAY(struct heap_item) heaviest; /* The runs that are not nodes yet. */
};

static const struct stack *stack_of(const struct builder *builder, struct member member)
{
    return &builder->tally->stacks.items[member.stack];
}

static uint32_t frame_below(const struct builder *builder, const struct stack *stack, size_t depth)
{
    return stack->ids[builder->inverted ? stack->view.depth - 1 - depth : depth];
}

static int compare_members(const void *left_item, const void *right_item)
{
    const struct member *left = left_item, *right = right_item;
    return (left->rank > right->rank) - (left->rank < right->rank);
}

static void sort_run(struct builder *builder, const struct stack_run *run)
{
    struct member *members = builder->members + run->first;
    bool sorted = true;
    for (size_t i = 0; i < run->count; i++) {
        const struct stack *stack = stack_of(builder, members[i]);
        members[i].rank = run->node.depth < stack->view.depth
                              ? builder->tally->ranks[frame_below(builder, stack, run->node.depth)]
                              : STACK_ENDED;
        sorted = sorted && (i == 0 || members[i - 1].rank <= members[i].rank);
    }
    if (!sorted)
        qsort(members, run->count, sizeof *members, compare_members);
}

static bool add_run(struct builder *builder, struct stack_run run)
{
    return run.node.weight == 0 || array_push(&builder->runs, run);
}

static int compare_weights(const void *left_item, const void *right_item)
{
    const struct stack_run *left = left_item, *right = right_item;
    if (left->node.weight != right->node.weight)
        return left->node.weight > right->node.weight ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

/* Lines up the runs from `first` on, which are siblings, and offers them to the heap. */
static bool offer(struct builder *builder, size_t first, uint64_t start)
{
    const size_t count = builder->runs.count - first;
    if (!array_reserve(&builder->heaviest, builder->heaviest.count + count))
        return false;
    if (builder->inverted && count > 1)
        qsort(builder->runs.items + first, count, sizeof *builder->runs.items, compare_weights);
    for (size_t i = first; i < builder->runs.count; i++) {
        struct call_node *node = &builder->runs.items[i].node;
        node->start = start;
        start += node->weight;
        heap_push(builder->heaviest.items, builder->heaviest.count++,
                  (struct heap_item){.key = ~node->weight, .value = i});
    }
    return true;
}

/* Offers the children of `parent`, and works out its own weight. */
static bool split(struct builder *builder, struct stack_run *parent)
{
    sort_run(builder, parent);
    const struct member *members = builder->members;
    const size_t first_child = builder->runs.count;
    const uint32_t end = parent->first + parent->count;
    parent->node.self = parent->node.weight;
    for (uint32_t at = parent->first; at < end && members[at].rank != STACK_ENDED;) {
        struct stack_run child = {
            .node.frame = frame_below(builder, stack_of(builder, members[at]), parent->node.depth),
            .node.depth = parent->node.depth + 1,
            .first = at,
        };
        for (; at < end && members[at].rank == members[child.first].rank; at++)
            child.node.weight += stack_weight(builder->tally, stack_of(builder, members[at]));
        child.count = at - child.first;
        parent->node.self -= child.node.weight;
        if (!add_run(builder, child))
            return false;
    }
    return offer(builder, first_child, parent->node.start);
}

static bool grow(struct call_tree *tree, struct builder *builder, size_t limit)
{
    struct stack_run root = {.node.frame = ROOT_FRAME,
                             .count = (uint32_t)builder->tally->stacks.count};
    for (uint32_t i = 0; i < root.count; i++) {
        builder->members[i].stack = i;
        root.node.weight += stack_weight(builder->tally, &builder->tally->stacks.items[i]);
    }
    if (!add_run(builder, root) || !offer(builder, 0, 0))
        return false;
    while (builder->heaviest.count > 0 && tree->nodes.count < limit) {
        struct stack_run run = builder->runs.items[builder->heaviest.items[0].value];
        heap_pop(builder->heaviest.items, builder->heaviest.count--);
        run.node.rank = (uint32_t)tree->nodes.count;
        if (!split(builder, &run) || !array_push(&tree->nodes, run.node))
            return false;
    }
    tree->complete = builder->heaviest.count == 0;
    return true;
}

static int compare_preorder(const void *left_item, const void *right_item)
{
    const struct call_node *left = left_item, *right = right_item;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->depth > right->depth) - (left->depth < right->depth);
}

int ptap_call_tree_build(struct call_tree *tree, const struct tally *tally, bool inverted,
                         size_t limit, struct ptap_error *error)
{
    *tree = (struct call_tree){0};
    struct builder builder = {.tally = tally, .inverted = inverted};
    builder.members = calloc(tally->stacks.count + 1, sizeof *builder.members);
    const bool grown = builder.members && grow(tree, &builder, limit);
    free(builder.members);
    free(builder.runs.items);
    free(builder.heaviest.items);
    if (!grown)
        return fail_memory(error);
    if (tree->nodes.count > 0)
        qsort(tree->nodes.items, tree->nodes.count, sizeof *tree->nodes.items, compare_preorder);
    return 0;
}
