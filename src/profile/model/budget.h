/* One limit on the memory of all a profile's parts, since their own limits add up to far more. */
#ifndef PROFILE_MODEL_BUDGET_H
#define PROFILE_MODEL_BUDGET_H

#include <perftap/profile.h>

struct budget {
    const struct ptap_reader *reader; /* These two are NULL until they are open. */
    const struct ptap_stacks *stacks;
    size_t spent; /* By the profile's own tables. */
    size_t unchecked_frames;
};

/* Adds to what is spent, and fails if that and what the two handles hold now is past the limit. */
int ptap_budget_spend(struct budget *budget, size_t size, struct ptap_error *error);
int ptap_budget_check(struct budget *budget, struct ptap_error *error);
/* The same after an unwinding. A frame takes little memory, so most stacks are spared the check. */
int ptap_budget_check_after(struct budget *budget, const struct ptap_stack *stack,
                            struct ptap_error *error);

#endif
