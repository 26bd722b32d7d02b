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
    const bool overwritten = sampler_has_flag(sampler, PTAP_SAMPLER_OVERWRITE);
    /* A group's read gives the figures of its children's copies, which are always 0. */
    const bool hidden = attr->inherit && (attr->read_format & PERF_FORMAT_GROUP);
    const bool mixed = lost > 0 && info->index != sampler->side_band && writes_side_band(attr);
    return overwritten || hidden || mixed ? PTAP_UNKNOWN : lost;
}

static int add_event_figures(const struct ptap_sampler *sampler, struct ptap_event *event,
                             struct kernel_figures *figures, struct ptap_error *error)
{
    struct ptap_read_value value;
    const int result = read_own_value(event, &value, error);
    figures->was_opened = true;
    add(&figures->count, result < 0 ? PTAP_UNKNOWN : value.value);
    add(&figures->lost,
        result < 0 ? PTAP_UNKNOWN : known_loss(sampler, ptap_event_describe(event), value.lost));
    return result;
}

void ptap_sampler_keep_figures(struct ptap_sampler *sampler, struct ptap_event *event)
{
    add_event_figures(sampler, event, &sampler->retired[ptap_event_describe(event)->index], NULL);
}

/* Whose figures the totals of `asked` take in. A shared side band's loss is in the first event's.
 */
static bool is_needed(const struct ptap_sampler *sampler, size_t index, size_t asked)
{
    return asked == PTAP_ALL_EVENTS || index == asked || index == sampler->side_band ||
           sampler_has_flag(sampler, PTAP_SAMPLER_SHARED_SIDE_BAND);
}

/* Whether a ring can have turned a record away. A LOST record alone would miss the last time. */
static bool may_have_overflowed(const struct ptap_sampler *sampler)
{
    bool may = sampler->stream.tally.lost_in_rings > 0 || sampler->has_closed_rings;
    for (size_t i = 0; !may && i < sampler->stream.rings.count; i++) {
        struct ptap_ring *ring = sampler->stream.rings.items[i];
        may = ring->backward || ring_load_head(ring, NULL) < 0 ||
              ring->fullest > ring->size - MIN(ring->size, LARGEST_RECORD + LARGEST_LOST);
    }
    return may;
}

/* Recent kernels count a clock's tick as lost when its timer fires too late for it. */
static uint64_t skipped_ticks(const struct ptap_sampler *sampler,
                              const struct perf_event_attr *attr, uint64_t lost)
{
    if (lost == 0 || !attr_is_clock(attr))
        return 0;
    return may_have_overflowed(sampler) ? PTAP_UNKNOWN : lost;
}

static int add_kernel_figures(struct ptap_sampler *sampler, size_t asked, struct ptap_error *error)
{
    const size_t event_count = ptap_events_count(sampler->events);
    struct kernel_figures *const all = sampler->retired + event_count;
    memcpy(all, sampler->retired, event_count * sizeof *all);
    for (size_t i = 0; i < sampler->set.events.count; i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        const size_t index = ptap_event_describe(event)->index;
        const int result = is_needed(sampler, index, asked)
                               ? add_event_figures(sampler, event, &all[index], error)
                               : 0;
        if (result < 0)
            return result;
    }
    struct ptap_sampling_totals *totals = &sampler->totals;
    bool was_opened = false;
    for (size_t index = 0; index < event_count; index++) {
        const bool is_asked = index == asked || asked == PTAP_ALL_EVENTS;
        was_opened |= is_asked && all[index].was_opened;
        if (index == sampler->side_band)
            add(&totals->lost_side_band, all[index].lost);
        else if (all[index].lost == PTAP_UNKNOWN &&
                 sampler_has_flag(sampler, PTAP_SAMPLER_SHARED_SIDE_BAND))
            totals->lost_side_band = PTAP_UNKNOWN;
        if (index == sampler->side_band || !is_asked)
            continue;
        const struct perf_event_attr *attr = ptap_events_at(sampler->events, index)->attr;
        add(&totals->lost, all[index].lost);
        add(&totals->skipped_ticks, skipped_ticks(sampler, attr, all[index].lost));
        /* The members of a group whose leader samples for them have no samples to account for. */
        if (attr->sample_period || asked != PTAP_ALL_EVENTS)
            add(&totals->count, all[index].count);
    }
    if (!was_opened)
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
    struct ptap_sampling_totals *sum = &sampler->totals;
    *sum = (struct ptap_sampling_totals){.lost_in_rings = tally->lost_in_rings,
                                         .out_of_order = sampler->stream.merge.out_of_order};
    const size_t last = index == PTAP_ALL_EVENTS ? tally->event_count : index;
    for (size_t i = index == PTAP_ALL_EVENTS ? 0 : index; i <= last; i++) {
        const struct event_tally *event = &tally->events[i];
        sum->samples += ptap_stream_samples(&sampler->stream, i);
        sum->lost_samples += event->lost_samples;
        sum->throttles += event->throttles;
        add(&sum->throttled_time,
            event->throttled_time_unknown ? PTAP_UNKNOWN : event->throttled_time);
    }
    *totals = sum;
    return add_kernel_figures(sampler, index, error);
}
