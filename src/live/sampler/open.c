/* Putting a sampler together, and taking it apart. */
#include "base/sample_format.h"
#include "events/list.h"
#include "live/sampler/sampler.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KNOWN_FLAGS = PTAP_SAMPLER_OVERWRITE | PTAP_SAMPLER_AUX_OVERWRITE | PTAP_SAMPLER_UNORDERED |
                  PTAP_SAMPLER_USE_CLOCKID | PTAP_SAMPLER_START_LATER,
};

static int take_options(struct ptap_sampler_options *own,
                        const struct ptap_sampler_options *options, struct ptap_error *error)
{
    int result;
    if ((result = ptap_options_copy(own, sizeof *own, options, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own->flags, KNOWN_FLAGS, "options.flags", error)) < 0 ||
        (result = ptap_options_check_flags(own->reserved, 0, "options.reserved", error)) < 0)
        return result;
    if (own->sample_period && own->sample_freq)
        return fail_invalid(error, "sample_period and sample_freq are both set; choose one");
    if (own->wakeup_events && own->wakeup_watermark)
        return fail_invalid(error, "wakeup_events and wakeup_watermark are both set; choose one");
    if (own->clockid && !(own->flags & PTAP_SAMPLER_USE_CLOCKID))
        return fail_invalid(error, "clockid is set without PTAP_SAMPLER_USE_CLOCKID");
    own->ring_size = own->ring_size ? own->ring_size : DEFAULT_RING_SIZE;
    if ((result = ptap_ring_round_size(&own->ring_size, "ring_size", error)) < 0)
        return result;
    return ptap_ring_round_size(&own->aux_size, "aux_size", error);
}

static bool has_one_ring(const struct ptap_target *target, const struct ptap_events *events)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++)
        if (spec->attr->inherit)
            return false;
    return target->scope == PTAP_SCOPE_THREAD && target->pid_count <= 1 && target->cpu_count <= 1;
}

static int open_events(struct ptap_sampler *sampler, const char *text,
                       const struct ptap_sampler_options *options, struct ptap_error *error)
{
    struct ptap_target target;
    int result;
    if ((result = ptap_options_copy(&target, sizeof target, options->target, "target", error)) <
            0 ||
        (result = ptap_events_take(&sampler->events, text, options->events, error)) < 0)
        return result;
    const bool merged =
        !has_one_ring(&target, sampler->events) && !(options->flags & PTAP_SAMPLER_UNORDERED);
    if ((result = ptap_sampler_configure(sampler->events, options, merged, error)) < 0)
        return result;

    const struct event_set_request request = {
        .events = sampler->events,
        .target = options->target,
        .allow = options->allow,
        .sampling = true,
        .start_later = options->flags & PTAP_SAMPLER_START_LATER,
        .side_band = options->side_band != 0,
    };
    result = ptap_event_set_open(&sampler->set, &request, error);
    sampler->side_band = options->side_band ? ptap_events_count(sampler->events) - 1 : SIZE_MAX;
    return result;
}

static int add_ring(struct ptap_sampler *sampler, struct ptap_event *event,
                    const struct ptap_sampler_options *options, struct ptap_error *error)
{
    const struct ptap_ring_options ring_options = {
        .size = sizeof ring_options,
        .flags = (options->flags & PTAP_SAMPLER_OVERWRITE ? PTAP_RING_OVERWRITE : 0U) |
                 (options->flags & PTAP_SAMPLER_AUX_OVERWRITE ? PTAP_RING_AUX_OVERWRITE : 0U),
        .ring_size = options->ring_size,
        .aux_size = options->aux_size,
    };
    struct ptap_ring *ring;
    const int result = ptap_ring_open(&ring, event, &ring_options, error);
    if (result < 0 || array_push(&sampler->rings, ring))
        return result;
    ptap_ring_close(ring);
    return fail_memory(error);
}

/* The first event on each CPU owns a ring, and the others write to it. */
static int connect_rings(struct ptap_sampler *sampler, const struct ptap_sampler_options *options,
                         struct ptap_error *error)
{
    struct map owners = {0}; /* From a CPU to its first event's index, plus 1. */
    int result = 0;
    struct ptap_event **events = sampler->set.events.items;
    for (size_t i = 0; i < sampler->set.events.count && result >= 0; i++) {
        const uint64_t cpu = (uint64_t)ptap_event_describe(events[i])->cpu;
        if (!map_get(&owners, cpu) && !ptap_map_put(&owners, cpu, i + 1))
            result = fail_memory(error);
    }
    for (size_t i = 0; i < sampler->set.events.count && result >= 0; i++) {
        const struct ptap_event_info *info = ptap_event_describe(events[i]);
        const size_t owner = (size_t)map_get(&owners, (uint64_t)info->cpu) - 1;
        result = owner == i ? add_ring(sampler, events[i], options, error)
                            : ptap_event_set_output(events[i], events[owner], error);
        if (result == -EPERM && owner == i)
            ptap_ring_refuse_memory(owners.count * (options->ring_size + options->aux_size), error);
        if (result >= 0)
            result = ptap_waiter_add(&sampler->waiter, info->fd, owner, error);
    }
    ptap_map_free(&owners);
    return result;
}

static const struct perf_event_attr *listed_member(const void *events, size_t leader, size_t index)
{
    const struct ptap_event_spec *spec = ptap_events_at(events, index);
    return spec && spec->leader == leader ? spec->attr : NULL;
}

static int open_decoder(struct ptap_sampler *sampler, struct ptap_error *error)
{
    int result = ptap_decoder_open(&sampler->decoder, NULL, error);
    for (size_t i = 0; i < ptap_events_count(sampler->events) && result >= 0; i++) {
        const struct ptap_event_spec *spec = ptap_events_at(sampler->events, i);
        union attr attr;
        memcpy(attr.bytes, spec->attr, sizeof attr);
        if (attr.attr.branch_sample_type)
            attr.attr.branch_sample_type |=
                group_branch_type(listed_member, sampler->events, spec->leader);
        result = ptap_decoder_add(sampler->decoder, &attr.attr, error);
    }
    for (size_t i = 0; i < sampler->set.events.count && result >= 0; i++) {
        const struct ptap_event_info *info = ptap_event_describe(sampler->set.events.items[i]);
        result = ptap_decoder_add_id(sampler->decoder, info->index, info->id, error);
    }
    return result;
}

static int open_stream(struct ptap_sampler *sampler, const struct ptap_sampler_options *options,
                       struct ptap_error *error)
{
    const uint64_t fields = ptap_events_at(sampler->events, 0)->attr->sample_type;
    const struct stream_request request = {
        .decoder = sampler->decoder,
        .rings = sampler->rings.items,
        .ring_count = sampler->rings.count,
        .ordered = (fields & PERF_SAMPLE_TIME) && !(options->flags & PTAP_SAMPLER_UNORDERED),
    };
    return ptap_stream_open(&sampler->stream, &request, error);
}

/* Listens first and looks second, so that nothing can change unseen between the two. */
static int start_side_band(struct ptap_sampler *sampler, struct ptap_error *error)
{
    if (sampler->side_band == SIZE_MAX || sampler->set.waits_for_exec)
        return 0;
    struct existing *existing = &sampler->existing;
    for (size_t i = 0; i < sampler->set.events.count; i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        if (ptap_event_describe(event)->index != sampler->side_band)
            continue;
        const int result = ptap_event_enable(event, 0, error);
        if (result < 0)
            return result;
        existing->id = ptap_event_describe(event)->id;
    }
    existing->attr = ptap_events_at(sampler->events, sampler->side_band)->attr;
    const int result = ptap_existing_describe(existing, &sampler->set.threads, error);
    sampler->stream.prelude = cursor_over(existing->bytes.items, existing->bytes.count, false);
    return result;
}

/* Gives a sampler to close even when it fails, unless there is no memory for one. */
static int assemble(struct ptap_sampler **made, const char *text,
                    const struct ptap_sampler_options *options, struct ptap_error *error)
{
    struct ptap_sampler *sampler = *made = calloc(1, sizeof *sampler);
    if (!sampler)
        return fail_memory(error);
    int result;
    if ((result = ptap_waiter_open(&sampler->waiter, error)) < 0 ||
        (result = open_events(sampler, text, options, error)) < 0 ||
        (result = connect_rings(sampler, options, error)) < 0 ||
        (result = open_decoder(sampler, error)) < 0 ||
        (result = open_stream(sampler, options, error)) < 0)
        return result;
    return start_side_band(sampler, error);
}

/* Halves the larger of the ring and the AUX area, if the records would still fit. */
static bool shrink(struct ptap_sampler_options *options, const struct ptap_events *events)
{
    if (options->aux_size > options->ring_size)
        options->aux_size /= 2;
    else if (options->ring_size > ptap_sampler_smallest_ring(events))
        options->ring_size /= 2;
    else
        return false;
    return true;
}

static int note_shrinking(struct ptap_sampler *sampler, uint64_t asked, uint64_t got,
                          struct ptap_error *error)
{
    struct ptap_error note;
    ptap_error_set(&note, EPERM, PTAP_REASON_LOCKED_MEMORY, 0,
                   "each ring has %" PRIu64 " KiB, not %" PRIu64
                   ", since no more memory may be locked; raise ulimit -l for more",
                   got / KIB, asked / KIB);
    return got < asked ? ptap_notes_add(&sampler->set.notes, &note, error) : 0;
}

int ptap_sampler_open(struct ptap_sampler **sampler, const char *text,
                      const struct ptap_sampler_options *options, struct ptap_error *error)
{
    *sampler = NULL;
    struct ptap_sampler_options own;
    int result = take_options(&own, options, error);
    if (result < 0)
        return result;
    const uint64_t asked = own.ring_size + own.aux_size;

    /* The watermark is fixed when an event opens, so smaller rings mean starting again. */
    struct ptap_error refusal;
    struct ptap_sampler *made;
    while ((result = assemble(&made, text, &own, &refusal)) < 0 &&
           refusal.reason == PTAP_REASON_LOCKED_MEMORY && (own.allow & PTAP_ALLOW_SMALLER_RING) &&
           shrink(&own, made->events))
        ptap_sampler_close(made);
    if (result >= 0)
        result = note_shrinking(made, asked, own.ring_size + own.aux_size, &refusal);
    if (result < 0) {
        ptap_sampler_close(made);
        if (error)
            *error = refusal;
        return result;
    }
    *sampler = made;
    return 0;
}

void ptap_sampler_close(struct ptap_sampler *sampler)
{
    if (!sampler)
        return;
    ptap_stream_close(&sampler->stream);
    ptap_waiter_close(&sampler->waiter);
    for (size_t i = 0; i < sampler->rings.count; i++)
        ptap_ring_close(sampler->rings.items[i]);
    free(sampler->rings.items);
    ptap_event_set_close(&sampler->set);
    ptap_decoder_close(sampler->decoder);
    ptap_events_close(sampler->events);
    free(sampler->existing.bytes.items);
    free(sampler);
}
