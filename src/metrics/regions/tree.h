/* Regions by their place in the nesting, with what each has cost. */
#ifndef METRICS_REGIONS_TREE_H
#define METRICS_REGIONS_TREE_H

#include "base/arena.h"

#include <perftap/regions.h>

/* A stretch is the caller's code from one begin or end to the next. */
struct region_cost {
    uint64_t stretches, elapsed;
    struct ptap_count *counts; /* Raw sums, which are scaled when they are collected. */
};

struct region_node {
    const char *name;
    struct region_node *parent, *first_child, *last_child, *next_sibling;
    size_t depth; /* The root's is 0. */
    uint64_t calls, iterations;
    struct region_cost total; /* Of the calls that have ended. */
    struct region_cost call;  /* Of the call that is under way. */
};

/* Start one with just `count`. It cannot be moved. */
struct region_tree {
    size_t count; /* Of counts in a cost. */
    size_t node_count;
    struct region_node root;
    struct map children; /* By the hash of parent and name, or else the next free key. */
    struct arena memory;
};

/* Finds the child of `parent` that is called `name`, and adds it if it is new. */
int ptap_region_tree_child(struct region_tree *tree, struct region_node *parent, const char *name,
                           struct region_node **child, struct ptap_error *error);

/* Adds the totals of `from`. */
int ptap_region_tree_merge(struct region_tree *into, const struct region_tree *from,
                           struct ptap_error *error);

/* Leaves it empty. */
void ptap_region_tree_clear(struct region_tree *tree);

/* Returns the next node in the order of a report, or NULL after the last. */
const struct region_node *ptap_region_next(const struct region_node *node);

void ptap_region_count_add(struct ptap_count *sum, const struct ptap_count *part);
void ptap_region_cost_add(struct region_cost *sum, const struct region_cost *part, size_t count);

#endif
