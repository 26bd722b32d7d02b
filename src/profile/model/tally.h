/* The weight of each distinct stack. Once sorted, the stacks are a call tree in preorder. */
#ifndef PROFILE_MODEL_TALLY_H
#define PROFILE_MODEL_TALLY_H

#include "profile/model/frames.h"

struct stack {
    struct ptap_profiled_stack view;
    const uint32_t *ids; /* Of its frames, outermost first. */
    const struct frames *frames;
};

/* One that is zeroed but for `frames` and `by_period` is empty. */
struct tally {
    const struct frames *frames;
    bool by_period;
    ARRAY(struct stack) stacks;
    struct intern keys; /* A stack's event, and then its ids. */
    uint32_t *ranks;    /* By id: a frame's place in the order of names. */
};

static inline uint64_t stack_weight(const struct tally *tally, const struct stack *stack)
{
    return tally->by_period ? stack->view.period : stack->view.samples;
}

static inline const struct frame *stack_frame(const struct stack *stack, size_t level)
{
    return frame_at(stack->frames, stack->ids[level]);
}

/* Returns the index of the stack whose key is an event and `depth` ids, or a negative errno. */
int ptap_tally_find(struct tally *tally, const uint32_t *key, size_t depth,
                    struct ptap_error *error);

/* Drops the stacks of other events and sorts the rest. No stack can be added afterwards. */
int ptap_tally_finish(struct tally *tally, uint32_t event, struct ptap_error *error);

void ptap_tally_free(struct tally *tally);

#endif
