/* What a program can ask of a profile: its totals, stacks, frames and notes. */
#include "profile/profile.h"

int ptap_profile_view(const struct ptap_profile *profile, bool for_people, struct view *view,
                      struct ptap_error *error)
{
    const struct model_traits *traits = &profile->model.traits;
    const bool has_time = profile->totals.cpu_time != PTAP_UNKNOWN;
    *view = profile->view;
    if (view->weight == PTAP_WEIGHT_DEFAULT && is_data_detail(view->detail))
        view->weight = traits->weighs_latency ? PTAP_WEIGHT_PERIOD : PTAP_WEIGHT_SAMPLES;
    else if (view->weight == PTAP_WEIGHT_DEFAULT)
        view->weight = has_time && traits->is_wall_clock ? PTAP_WEIGHT_WALL
                       : profile_samples_time(profile) && for_people && traits->has_cpu_time
                           ? PTAP_WEIGHT_CPU
                           : PTAP_WEIGHT_SAMPLES;
    return ptap_profile_check_weight(profile, view->weight, error);
}

int ptap_profile_check_weight(const struct ptap_profile *profile, uint32_t weight,
                              struct ptap_error *error)
{
    if ((weight == PTAP_WEIGHT_WAIT || weight == PTAP_WEIGHT_WALL) &&
        !profile->model.traits.has_waits)
        return fail(error, ENODATA, PTAP_REASON_NO_WEIGHT,
                    "the recording does not tell how long its threads waited");
    if ((weight == PTAP_WEIGHT_CPU || weight == PTAP_WEIGHT_WALL) &&
        profile->totals.cpu_time == PTAP_UNKNOWN)
        return fail(error, ENODATA, PTAP_REASON_NO_WEIGHT,
                    "samples of %.80s do not stand for CPU time, as those of a clock do, or of "
                    "cycles at a frequency",
                    profile->totals.event);
    return 0;
}

int ptap_profile_totals(struct ptap_profile *profile, const struct ptap_profiled_totals **totals,
                        struct ptap_error *error)
{
    const int result =
        profile->state == PROFILE_STREAMED ? 0 : ptap_profile_complete(profile, error);
    *totals = result < 0 ? NULL : &profile->totals;
    return result;
}

static int make_walk(struct ptap_profile *profile, struct ptap_error *error)
{
    struct view view;
    int result;
    if ((result = ptap_profile_complete(profile, error)) < 0 || profile->walk.model ||
        (result = ptap_profile_view(profile, false, &view, error)) < 0)
        return result;
    ptap_tally_free(&profile->written);
    if ((result = ptap_tally_make(&profile->walk, &profile->model, &view, error)) < 0)
        ptap_tally_free(&profile->walk);
    return result;
}

int ptap_profile_stack(struct ptap_profile *profile, size_t index,
                       const struct ptap_profiled_stack **stack, struct ptap_error *error)
{
    *stack = NULL;
    const int result = make_walk(profile, error);
    if (result < 0 || index >= profile->walk.stacks.count)
        return result;
    *stack = &profile->walk.stacks.items[index].view;
    return 1;
}

const struct ptap_profiled_frame *ptap_profile_frame(const struct ptap_profiled_stack *stack,
                                                     size_t index)
{
    const struct stack *whole = (const void *)((const char *)stack - offsetof(struct stack, view));
    return index < stack->depth ? &stack_frame(whole, index)->view : NULL;
}

const struct ptap_error *ptap_profile_note(const struct ptap_profile *profile, size_t index)
{
    return ptap_notes_at(&profile->notes, index);
}
