/* The weights of each distinct stack of a view's frames. In their order they are a call tree. */
#ifndef PROFILE_VIEWS_TALLY_H
#define PROFILE_VIEWS_TALLY_H

#include "profile/views/frames.h"

/* A stack of frames without its thread. A parent precedes its children. */
struct frame_node {
    uint32_t parent; /* NO_ROW for an outermost frame. */
    uint32_t frame;
};

struct stack {
    uint32_t thread, node; /* Its first frame, and the others as a node of the tally's `tree`. */
    struct ptap_profiled_stack view;
    const uint32_t *ids; /* Of its frames, outermost first. */
    const struct frames *frames;
};

struct tally {
    const struct model *model;
    struct view view;
    struct frames frames;
    uint32_t *ranks; /* By frame: its place in the order of labels. */

    TABLE(struct frame_node) tree;
    uint32_t *node_of; /* For each of the model's nodes: that of `tree`, or NO_ROW if left out. */

    TABLE(struct stack) stacks; /* By the labels of their frames. */
    uint32_t *ids;
    struct weights total; /* Of the stacks. */
    struct weights whole; /* The same with those that the focus leaves out. */
};

static inline struct weights stack_weights(const struct stack *stack)
{
    return (struct weights){stack->view.samples, stack->view.period, stack->view.cpu_time,
                            stack->view.wait_time};
}

static inline uint64_t stack_weight(const struct tally *tally, const struct stack *stack)
{
    const struct weights weights = stack_weights(stack);
    return weights_get(&weights, tally->view.weight);
}

static inline uint64_t tally_weight(const struct tally *tally)
{
    return weights_get(&tally->total, tally->view.weight);
}

static inline const struct frame *stack_frame(const struct stack *stack, size_t level)
{
    return frame_at(stack->frames, stack->ids[level]);
}

/* Returns the node of `tree` for one of the model's entries, or NO_ROW if the view leaves it out.
 */
uint32_t ptap_tally_node_of(const struct tally *tally, const struct model_entry *entry);

/* `tally` never moves, and needs freeing even if this fails. */
int ptap_tally_make(struct tally *tally, const struct model *model, const struct view *view,
                    struct ptap_error *error);
/* Gives a tally another view, if that would have the same frames and stacks. It may be zeroed. */
bool ptap_tally_change_view(struct tally *tally, const struct view *view);
void ptap_tally_free(struct tally *tally);

#endif
