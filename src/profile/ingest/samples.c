#include "profile/ingest/samples.h"

#include <stdlib.h>

static int add_marker(struct samples *samples, uint32_t *id, enum ptap_profiled_frame_kind kind,
                      const char *name, struct ptap_error *error)
{
    const struct frame frame = {.view = {.kind = kind, .name = name}};
    const int result = ptap_frames_add(&samples->frames, frame, error);
    *id = (uint32_t)result;
    return result;
}

int ptap_samples_open(struct samples *samples, const char *path,
                      const struct ptap_profile_options *options, struct ptap_error *error)
{
    samples->no_kernel = options->flags & PTAP_PROFILE_NO_KERNEL;
    samples->frames.strings.budget = samples->frames.frames.budget = &samples->hits.budget;
    samples->namer = (struct namer){&samples->frames, options->detail, options->threads};
    int result;
    if ((result = add_marker(samples, &samples->cut_id, PTAP_PROFILE_FRAME_CUT, "[cut short]",
                             error)) < 0 ||
        (result = add_marker(samples, &samples->kernel_id, PTAP_PROFILE_FRAME_KERNEL, "[kernel]",
                             error)) < 0 ||
        (result = add_marker(samples, &samples->unknown_id, PTAP_PROFILE_FRAME_USER, "[unknown]",
                             error)) < 0 ||
        (result = ptap_hits_open(&samples->hits, path, options, error)) < 0)
        return result;
    return ptap_selection_open(&samples->selection, samples->hits.reader, &samples->frames, options,
                               error);
}

void ptap_samples_close(struct samples *samples)
{
    free(samples->key.items);
    ptap_deferred_free(&samples->deferred);
    ptap_namer_free(&samples->namer);
    ptap_selection_close(&samples->selection);
    ptap_hits_close(&samples->hits);
    ptap_frames_free(&samples->frames);
}

static int join_deferred(struct samples *samples, const struct ptap_record *record,
                         struct ptap_error *error)
{
    if (!deferred_awaits(&samples->deferred, record->tid))
        return 0;
    const struct ptap_stack *frames;
    const int result = ptap_stacks_unwind(samples->hits.stacks, record, &frames, error);
    if (result < 0)
        return result;
    ptap_deferred_join(&samples->deferred, record, frames);
    return ptap_budget_check_after(&samples->hits.budget, frames, error);
}

/* Returns 1 if the hit is a sample to take, which then has all but its stack. */
static int admit(struct samples *samples, struct taken *taken, struct ptap_error *error)
{
    const struct ptap_record *record = taken->hit.record;
    if (unlikely(record->type != PERF_RECORD_SAMPLE))
        return join_deferred(samples, record, error);
    const struct ptap_thread *thread;
    int result;
    if ((result = selection_takes(&samples->selection, &taken->hit, &taken->place, error)) <= 0 ||
        (result = ptap_stacks_thread(samples->hits.stacks, record, &thread, error)) < 0 ||
        (result = namer_thread(&samples->namer, record, thread, error)) < 0)
        return result;
    taken->thread = (uint32_t)result;
    taken->stack = NULL;
    taken->generation = thread->generation;
    return 1;
}

int ptap_samples_take(struct samples *samples, struct taken *taken, struct ptap_error *error)
{
    for (int result;;) {
        if (unlikely(samples->deferred.ready))
            return (result = ptap_deferred_next(&samples->deferred, taken, error)) < 0 ? result : 1;
        if (unlikely(samples->ended))
            return 0;
        if ((result = hits_next(&samples->hits, &taken->hit, error)) < 0)
            return result;
        if (unlikely(result == 0)) {
            samples->ended = true;
            ptap_deferred_give_up(&samples->deferred);
        } else if ((result = admit(samples, taken, error)) != 0) {
            return result;
        }
    }
}

int ptap_samples_unwind(struct samples *samples, struct taken *taken, struct ptap_error *error)
{
    if (taken->stack)
        return 1;
    int result = ptap_stacks_unwind(samples->hits.stacks, taken->hit.record, &taken->stack, error);
    if (result < 0 ||
        (result = ptap_budget_check_after(&samples->hits.budget, taken->stack, error)) < 0)
        return result;
    if (taken->stack->end == PTAP_STACK_DEFERRED)
        return ptap_deferred_hold(&samples->deferred, taken, error);
    return 1;
}

static size_t frames_left_out(const struct samples *samples, size_t kernel_count)
{
    return samples->no_kernel ? kernel_count : 0;
}

int ptap_samples_name(struct samples *samples, const struct route *route, const uint32_t *numbers,
                      struct ptap_error *error)
{
    enum { MOST_BESIDE_CODE = 4 };
    struct namer *namer = &samples->namer;
    const size_t left_out = frames_left_out(samples, route->kernel_count);
    size_t needed = MOST_BESIDE_CODE;
    for (size_t i = left_out; i < route->count; i++) {
        const int result = namer_ensure(namer, samples->hits.stacks, numbers[i], error);
        if (result < 0)
            return result;
        needed += namer->spans.items[numbers[i]].count;
    }
    if (!array_reserve(&samples->key, needed))
        return fail_memory(error);

    uint32_t *end = samples->key.items;
    *end++ = route->place;
    *end++ = route->thread;
    if (route->end >= PTAP_STACK_CUT)
        *end++ = samples->cut_id;
    for (size_t i = route->count; i-- > left_out;) {
        const struct span span = namer->spans.items[numbers[i]];
        for (uint32_t at = span.first; at < span.first + span.count; at++)
            *end++ = namer->ids.items[at];
    }
    if (left_out == route->count)
        *end++ = left_out > 0 ? samples->kernel_id : samples->unknown_id;
    samples->key.count = (size_t)(end - samples->key.items);
    return 0;
}

int ptap_samples_next(struct samples *samples, struct sample *sample, struct ptap_error *error)
{
    struct taken taken;
    int result;
    while ((result = ptap_samples_take(samples, &taken, error)) > 0 &&
           (result = ptap_samples_unwind(samples, &taken, error)) == 0)
        continue;
    if (result <= 0)
        return result;
    const struct route route = route_of(&taken);
    if ((result = ptap_samples_name(samples, &route, taken.stack->frames, error)) < 0)
        return result;
    samples_count(samples, &taken, route.end);
    *sample = (struct sample){
        .record = taken.hit.record,
        .event = &samples->selection.events.items[taken.place],
        .event_name = samples->selection.slots.items[event_slot(taken.hit.event)].name,
        .period = taken.hit.period,
        .ids = samples->key.items + 1,
        .depth = samples->key.count - 1,
        .stack = taken.stack,
        .left_out = frames_left_out(samples, route.kernel_count),
    };
    return 1;
}
