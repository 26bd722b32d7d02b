/* The heaviest nodes of a profile's call tree, found without building the rest of it. */
#ifndef PROFILE_VIEWS_CALL_TREE_H
#define PROFILE_VIEWS_CALL_TREE_H

#include "profile/views/tally.h"

/* The frame of the root, which stands for every sample. */
#define ROOT_FRAME UINT32_MAX

struct call_node {
    uint64_t start;  /* The weight of the stacks to its left. */
    uint64_t weight; /* Of the stacks that pass through it. */
    uint64_t self;   /* Of those that end at it. */
    uint32_t frame;
    uint32_t depth; /* The root's is 0. */
    uint32_t rank;  /* 0 for the heaviest. A node ranks after its parent. */
};

struct call_tree {
    ARRAY(struct call_node) nodes; /* In preorder. */
    bool complete;
};

/*
 * Builds the `limit` heaviest nodes from a finished tally, with siblings in the order of their
 * names. An inverted tree has the innermost frames at its root, and the heavier sibling first.
 * The caller frees `tree->nodes.items`, also after a failure.
 */
int ptap_call_tree_build(struct call_tree *tree, const struct tally *tally, bool inverted,
                         size_t limit, struct ptap_error *error);

#endif
