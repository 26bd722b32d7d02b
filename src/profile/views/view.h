/* How to look at a model. Each view is a function of a model and of this alone. */
#ifndef PROFILE_VIEWS_VIEW_H
#define PROFILE_VIEWS_VIEW_H

#include "profile/model/model.h"

struct view {
    uint32_t event;           /* A row of the model's events, or NO_ROW if it has no samples. */
    uint32_t weight;          /* An `enum ptap_profile_weight` other than the default. */
    uint32_t detail, threads; /* As in the options, */
    const char *focus;        /* as is this. */
    bool keeps_weightless;    /* Also has the stacks that have only other weights than `weight`. */
    bool has_every_node;      /* A tally's `tree` also has those of other events and weights. */
};

#endif
