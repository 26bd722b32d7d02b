/* The frames with the most weight, and the callers that bring it. */
#ifndef PROFILE_VIEWS_HOT_SPOTS_H
#define PROFILE_VIEWS_HOT_SPOTS_H

#include "profile/views/tally.h"

struct hot_spot {
    uint64_t self;  /* The weight of the stacks that end in it. */
    uint64_t total; /* Of those that have it, each counted once however often it recurs. */
    uint32_t frame;
    uint32_t last_stack; /* The last that was counted, + 1. */
};

/* The callers of a spot divide its self weight, or with PTAP_STYLE_BY_TOTAL its total. */
struct caller {
    uint64_t weight;
    uint32_t spot; /* An index. */
    uint32_t frame;
};

struct hot_spots {
    ARRAY(struct hot_spot) spots; /* Heaviest first. */
    ARRAY(struct caller) callers; /* By spot, and then heaviest first. */
    size_t left_out;              /* Spots past `style->functions`. */
};

/* Looks at `count` stacks of a finished tally. The result needs freeing even if this fails. */
int ptap_hot_spots_find(struct hot_spots *found, const struct tally *tally,
                        const struct stack *stacks, size_t count,
                        const struct ptap_profile_style *style, struct ptap_error *error);
void ptap_hot_spots_free(struct hot_spots *found);

#endif
