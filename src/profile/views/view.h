/* How to look at a model. Each view is a function of a model and of this alone. */
#ifndef PROFILE_VIEWS_VIEW_H
#define PROFILE_VIEWS_VIEW_H

#include "profile/model/model.h"

struct view {
    uint32_t event;           /* A row of the model's events, or NO_ROW if it has no samples. */
    uint32_t weight;          /* An `enum ptap_profile_weight` other than the default. */
    uint32_t detail, threads; /* As in the options, */
    const char *focus;        /* as is this. */
    bool hides_idle;          /* The model has been rid of the threads that only wait. */
    bool splits_by_labels;    /* Threads with different labels are never merged. */
    bool keeps_weightless;    /* Also has the stacks that have only other weights than `weight`. */
    bool has_every_node;      /* A tally's `tree` also has those of other events and weights. */
};

/* Whether the view's weights are nanoseconds. */
static inline bool view_weighs_time(const struct model *model, const struct view *view)
{
    return is_time_weight(view->weight) ||
           (view->weight == PTAP_WEIGHT_PERIOD && view->event != NO_ROW &&
            model->events.items[view->event].is_clock);
}

/* JSON has the weights of time in microseconds, as folded stacks do. */
static inline uint64_t weight_for_programs(uint64_t amount, uint32_t weight)
{
    return is_time_weight(weight) ? (amount + 500) / 1000 : amount;
}

static inline const char *unit_for_programs(const struct model *model, const struct view *view)
{
    return view->weight == PTAP_WEIGHT_SAMPLES ? "samples"
           : is_time_weight(view->weight)      ? "us"
           : view_weighs_time(model, view)     ? "ns"
           : model->traits.weighs_latency      ? "cycles"
                                               : "events";
}

#endif
