/* The kernel's counts beside ours, so that every event is accounted for. */
#include "live/sampler/sampler.h"

static void add(uint64_t *total, uint64_t part)
{
    *total = *total == PTAP_UNKNOWN || part == PTAP_UNKNOWN ? PTAP_UNKNOWN : *total + part;
}

static int read_own_value(struct ptap_event *event, struct ptap_read_value *value,
                          struct ptap_error *error)
{
    const struct ptap_read *read;
    const int result = ptap_event_read(event, &read, error);
    if (result < 0 && result != -ENODATA)
        return result;
    for (size_t i = 0; result == 0 && ptap_read_get(read, i, value) == 0; i++)
        if (!(read->format & PERF_FORMAT_GROUP) || value->id == ptap_event_describe(event)->id)
            return 0;
    /* A pinned event that lost its counter reads as nothing. */
    *value = (struct ptap_read_value){.value = PTAP_UNKNOWN, .lost = PTAP_UNKNOWN};
    return 0;
}

static bool writes_side_band(const struct perf_event_attr *attr)
{
    return attr->mmap || attr->mmap_data || attr->comm || attr->task || attr->context_switch ||
           attr->namespaces || attr->ksymbol || attr->bpf_event || attr->cgroup ||
           attr->text_poke || attr->mmap2 || attr->inherit_stat ||
           ptap_attr_get(attr, PTAP_ATTR_DEFER_OUTPUT);
}

/* What the kernel's figure for an event's dropped records says about those of one kind. */
static uint64_t known_loss(const struct ptap_sampler *sampler, const struct ptap_event_info *info,
                           uint64_t lost)
{
    const struct perf_event_attr *attr = info->attr;
    const bool overwritten = sampler->rings.items[0]->overwrite;
    /* A group's read gives the figures of its children's copies, which are always 0. */
    const bool hidden = attr->inherit && (attr->read_format & PERF_FORMAT_GROUP);
    const bool mixed = lost > 0 && info->index != sampler->side_band && writes_side_band(attr);
    return overwritten || hidden || mixed ? PTAP_UNKNOWN : lost;
}

static int add_kernel_figures(struct ptap_sampler *sampler, size_t index, struct ptap_error *error)
{
    struct ptap_sampling_totals *totals = &sampler->totals;
    bool opened = false;
    for (size_t i = 0; i < sampler->set.events.count; i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        const struct ptap_event_info *info = ptap_event_describe(event);
        const bool side_band = info->index == sampler->side_band;
        const bool asked = info->index == index || index == PTAP_ALL_EVENTS;
        if (!side_band && !asked)
            continue;
        struct ptap_read_value value;
        const int result = read_own_value(event, &value, error);
        if (result < 0)
            return result;
        opened |= asked;
        add(side_band ? &totals->lost_side_band : &totals->lost,
            known_loss(sampler, info, value.lost));
        /* The members of a group whose leader samples for them have no samples to account for. */
        if (!side_band && (info->attr->sample_period || index != PTAP_ALL_EVENTS))
            add(&totals->count, value.value);
    }
    if (!opened)
        totals->count = PTAP_UNKNOWN;
    return 0;
}

int ptap_sampler_totals(struct ptap_sampler *sampler, size_t index,
                        const struct ptap_sampling_totals **totals, struct ptap_error *error)
{
    const struct ring_tally *tally = &sampler->stream.tally;
    if (index >= tally->event_count && index != PTAP_ALL_EVENTS)
        return fail_invalid(error, "there is no event %zu: the sampler has %zu", index,
                            tally->event_count);
    ptap_stream_end_run(&sampler->stream);
    struct ptap_sampling_totals *sum = &sampler->totals;
    *sum = (struct ptap_sampling_totals){.lost_in_rings = tally->lost_in_rings,
                                         .out_of_order = sampler->stream.merge.out_of_order};
    const size_t last = index == PTAP_ALL_EVENTS ? tally->event_count : index;
    for (size_t i = index == PTAP_ALL_EVENTS ? 0 : index; i <= last; i++) {
        const struct event_tally *event = &tally->events[i];
        sum->samples += event->samples;
        sum->lost_samples += event->lost_samples;
        sum->throttles += event->throttles;
        add(&sum->throttled_time,
            event->throttled_time_unknown ? PTAP_UNKNOWN : event->throttled_time);
    }
    *totals = sum;
    return add_kernel_figures(sampler, index, error);
}
