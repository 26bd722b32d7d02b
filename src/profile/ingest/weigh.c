#include "profile/ingest/weigh.h"
#include "profile/ingest/memory.h"

/* A frame takes little memory, so most stacks are spared the check of the limit. */
enum { FRAMES_PER_CHECK = 4096 };

static int count_frames(struct ingest *ingest, size_t count, struct ptap_error *error)
{
    if (likely((ingest->unchecked_frames += count) < FRAMES_PER_CHECK))
        return 0;
    ingest->unchecked_frames = 0;
    return ptap_ingest_check_memory(ingest, 0, error);
}

int ptap_ingest_unwind(struct ingest *ingest, const struct ptap_record *record,
                       const struct ptap_stack **stack, struct ptap_error *error)
{
    const int result = ptap_stacks_unwind(ingest->stacks, record, stack, error);
    return result < 0 ? result : count_frames(ingest, (*stack)->count + 1, error);
}

static size_t frames_left_out(const struct ingest *ingest, const struct ptap_stack *stack)
{
    return ingest->no_kernel && stack ? stack->kernel_count : 0;
}

static bool add_location(struct ingest *ingest, uint32_t location)
{
    return location != NO_ROW && array_push(&ingest->locations, location);
}

static bool add_marker(struct ingest *ingest, enum ptap_profiled_frame_kind kind, const char *name)
{
    return add_location(ingest, ptap_namer_marker(&ingest->namer, kind, name));
}

static bool add_span_frames(struct ingest *ingest, const struct time_span *span)
{
    for (size_t size = ingest->no_kernel ? 0 : span->kernel_names_size; size > 0;) {
        const char *before = memrchr(span->kernel_names, '\0', size - 1);
        const char *name = before ? before + 1 : span->kernel_names;
        if (*name && !add_location(ingest, ptap_namer_kernel_function(&ingest->namer, name)))
            return false;
        size = (size_t)(name - span->kernel_names);
    }
    return add_marker(ingest, span->kind, span->name);
}

/* Fills `ingest->locations`. `span` is NULL for a sample. False when out of memory. */
static bool locate_code(struct ingest *ingest, const struct ptap_stack *stack,
                        const struct time_span *span)
{
    const size_t count = stack ? stack->count : 0, left_out = frames_left_out(ingest, stack);
    ingest->locations.count = 0;
    if (stack && stack->end >= PTAP_STACK_CUT &&
        !add_marker(ingest, PTAP_PROFILE_FRAME_CUT, "[cut short]"))
        return false;
    if (!array_reserve(&ingest->locations, ingest->locations.count + count))
        return false;
    uint32_t *const locations = ingest->locations.items;
    size_t depth = ingest->locations.count;
    for (size_t i = count; i-- > left_out;)
        if ((locations[depth++] = namer_location(&ingest->namer, stack->frames[i],
                                                 i < stack->kernel_count)) == NO_ROW)
            return false;
    ingest->locations.count = depth;
    if (span)
        return add_span_frames(ingest, span);
    if (count > left_out)
        return true;
    return left_out > 0 ? add_marker(ingest, PTAP_PROFILE_FRAME_KERNEL, "[kernel]")
                        : add_marker(ingest, PTAP_PROFILE_FRAME_USER, "[unknown]");
}

static bool locate(struct ingest *ingest, const struct sample *sample, const struct time_span *span)
{
    return locate_code(ingest, sample->stack, span) &&
           (!sample->data || add_location(ingest, sample->data - 1));
}

/* A stack mostly starts like the one before it, and that part needs no look-up. */
static uint32_t find_node(struct ingest *ingest)
{
    const uint32_t *locations = ingest->locations.items;
    const size_t depth = ingest->locations.count;
    if (!array_reserve(&ingest->last_path, depth))
        return NO_ROW;
    struct path_step *path = ingest->last_path.items;
    size_t level = 0;
    while (level < MIN(depth, ingest->last_path.count) && path[level].location == locations[level])
        level++;
    uint32_t node = level > 0 ? path[level - 1].node : NO_ROW;
    for (ingest->last_path.count = level; level < depth; ingest->last_path.count = ++level) {
        node = model_add_node(ingest->model, (struct model_node){node, locations[level]});
        if (node == NO_ROW)
            break;
        path[level] = (struct path_step){locations[level], node};
    }
    return node;
}

static uint32_t end_of(const struct sample *sample)
{
    return sample->stack ? sample->stack->end : PTAP_STACK_NOT_TAKEN;
}

static uint32_t find_entry(struct ingest *ingest, const struct sample *sample,
                           const struct time_span *span)
{
    const uint32_t node = locate(ingest, sample, span) ? find_node(ingest) : NO_ROW;
    const struct model_entry entry = {sample->event, sample->thread, node, end_of(sample)};
    return node == NO_ROW ? NO_ROW : model_add_entry(ingest->model, entry);
}

static int add_to_entry(struct ingest *ingest, const struct sample *sample, uint32_t row,
                        struct ptap_error *error)
{
    struct model *model = ingest->model;
    if (unlikely(row == NO_ROW))
        return fail_memory(error);
    const struct weights weights = weigh_in_entry(model, sample, row);
    if (!model->traits.has_timeline)
        return 0;
    const struct model_moment moment = {sample->time, sample->duration, weights, row};
    return array_push(&model->timeline, moment) ? count_frames(ingest, 1, error)
                                                : fail_memory(error);
}

static int hand_to_visitor(struct ingest *ingest, const struct sample *sample,
                           const struct time_span *span, struct ptap_error *error)
{
    if (!locate(ingest, sample, span))
        return fail_memory(error);
    const int result = ptap_ingest_settle(ingest, error);
    if (result < 0)
        return result;
    add_to_totals(ingest->model, sample, end_of(sample));
    const struct located_sample located = {
        .sample = sample,
        .event_name = sample->record
                          ? ingest->selection.slots.items[event_slot(sample->event_index)].name
                          : "",
        .locations = ingest->locations.items,
        .depth = ingest->locations.count,
        .left_out = frames_left_out(ingest, sample->stack),
        .tracepoints = ingest->tracepoints,
    };
    return ingest->visit(&located, ingest->context, error);
}

int ptap_ingest_weigh_span(struct ingest *ingest, struct sample *sample,
                           const struct time_span *span, struct ptap_error *error)
{
    const int result = count_frames(ingest, sample->stack ? sample->stack->count + 1 : 1, error);
    if (result < 0)
        return result;
    return ingest->visit ? hand_to_visitor(ingest, sample, span, error)
                         : add_to_entry(ingest, sample, find_entry(ingest, sample, span), error);
}

int ptap_ingest_weigh(struct ingest *ingest, struct sample sample, struct recent_place place,
                      struct ptap_error *error)
{
    if (place.known != NO_ROW)
        return add_to_entry(ingest, &sample, place.known, error);
    int result;
    if (!sample.stack) {
        if ((result = ptap_ingest_unwind(ingest, sample.record, &sample.stack, error)) < 0)
            return result;
        if (sample.stack->end == PTAP_STACK_DEFERRED)
            return ptap_deferred_hold(&ingest->deferred, &sample, error);
    }
    if (ingest->data_detail && (result = ptap_memory_describe(ingest, &sample, error)) < 0)
        return result;
    if (ingest->visit)
        return hand_to_visitor(ingest, &sample, NULL, error);
    const uint32_t row = find_entry(ingest, &sample, NULL);
    if (place.slot != NO_ROW && row != NO_ROW) {
        const struct recent_key key = recent_key_of(&sample);
        recent_add(ingest->recent, place.slot, &key, sample.record->as.sample, (int)row);
    }
    return add_to_entry(ingest, &sample, row, error);
}
