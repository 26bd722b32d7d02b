#include "profile/model/budget.h"
#include "file/read/reader.h"
#include "stacks/stacks.h"

enum { FRAMES_PER_CHECK = 4096 };

int ptap_budget_spend(struct budget *budget, size_t size, struct ptap_error *error)
{
    budget->spent += size;
    const size_t total = budget->spent + (budget->reader ? ptap_reader_memory(budget->reader) : 0) +
                         (budget->stacks ? ptap_stacks_memory(budget->stacks) : 0);
    if (total <= LIMIT_PROFILE_MEMORY)
        return 0;
    return fail_limit(error,
                      "the profile's distinct stacks, names and mappings take more than the limit "
                      "of %d MiB; keep to one event, a few processes or a range of time",
                      LIMIT_PROFILE_MEMORY >> 20);
}

int ptap_budget_check(struct budget *budget, struct ptap_error *error)
{
    return ptap_budget_spend(budget, 0, error);
}

int ptap_budget_check_after(struct budget *budget, const struct ptap_stack *stack,
                            struct ptap_error *error)
{
    if ((budget->unchecked_frames += stack->count + 1) < FRAMES_PER_CHECK)
        return 0;
    budget->unchecked_frames = 0;
    return ptap_budget_check(budget, error);
}
