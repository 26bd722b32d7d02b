/* The frames with the most weight, with the callers that bring it and the callees that take it. */
#ifndef PROFILE_VIEWS_HOT_SPOTS_H
#define PROFILE_VIEWS_HOT_SPOTS_H

#include "profile/views/tally.h"

/*
 * A spot's callers divide its self weight, or with PTAP_STYLE_BY_TOTAL its total. Its callees
 * divide the rest of its total.
 */
enum relation { CALLER, CALLEE, RELATIONS };

struct neighbour {
    uint64_t weight;
    uint32_t spot; /* An index. */
    uint32_t frame;
};

struct hot_spot {
    uint64_t self;  /* The weight of the stacks that end in it. */
    uint64_t total; /* Of those that have it, each counted once however often it recurs. */
    uint32_t frame;
    uint32_t last_stack; /* The last that was counted, + 1. */
    /* In `neighbours`: as many as the style asks for, heaviest first. */
    uint32_t first[RELATIONS], count[RELATIONS];
};

struct hot_spots {
    ARRAY(struct hot_spot) spots; /* Heaviest first. */
    ARRAY(struct neighbour) neighbours[RELATIONS];
    size_t left_out; /* Spots past `style->functions`. */
};

/* Looks at `count` stacks of a finished tally. The result needs freeing even if this fails. */
int ptap_hot_spots_find(struct hot_spots *found, const struct tally *tally,
                        const struct stack *stacks, size_t count,
                        const struct ptap_profile_style *style, struct ptap_error *error);
void ptap_hot_spots_free(struct hot_spots *found);

static inline const struct neighbour *spot_neighbour(const struct hot_spots *found,
                                                     const struct hot_spot *spot,
                                                     enum relation relation, uint32_t index)
{
    return &found->neighbours[relation].items[spot->first[relation] + index];
}

/* A run of the tally's stacks that has a table of its own. */
struct stack_group {
    const struct stack *stacks;
    size_t count;
    uint64_t weight;
    const struct ptap_profiled_frame *thread; /* NULL if the group is the whole tally. */
};

/*
 * Gives a group for each thread or process that the view keeps apart, heaviest first, or else one
 * for all. The caller frees `*groups`.
 */
int ptap_hot_spots_group(struct stack_group **groups, size_t *count, const struct tally *tally,
                         const struct ptap_profile_style *style, struct ptap_error *error);

/* True for the kernel and the C and C++ libraries, which wait only because their caller asks. */
bool ptap_frame_relays_waits(const struct ptap_profiled_frame *frame);

#endif
