/* A sampler's options, turned into attrs. */
#include "events/list.h"
#include "live/refusal/refusal.h"
#include "live/sampler/sampler.h"

#include <inttypes.h>

enum {
    DEFAULT_FREQUENCY = 999, /* Not a round number, so that it does not keep step with timers. */
    DEFAULT_FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    /* The fields that decide where TIME lies, in a sample and in a trailer. */
    SHARED_FIELDS = DEFAULT_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                    PERF_SAMPLE_IDENTIFIER,
    WAKE_UPS_A_RING = 4,
    ROOM_BESIDE_STACK = 2048,
    LARGEST_STACK_BEFORE_MORE = 60 << 10,
};

static const struct {
    enum ptap_side_band side_band;
    enum ptap_attr_field field;
} side_band_fields[] = {
    {PTAP_SIDE_BAND_TASKS, PTAP_ATTR_COMM},
    {PTAP_SIDE_BAND_TASKS, PTAP_ATTR_COMM_EXEC},
    {PTAP_SIDE_BAND_TASKS, PTAP_ATTR_TASK},
    {PTAP_SIDE_BAND_MMAP, PTAP_ATTR_MMAP}, /* mmap2 only chooses the form. */
    {PTAP_SIDE_BAND_MMAP, PTAP_ATTR_MMAP2},
    {PTAP_SIDE_BAND_MMAP_DATA, PTAP_ATTR_MMAP_DATA},
    {PTAP_SIDE_BAND_MMAP_DATA, PTAP_ATTR_MMAP2},
    {PTAP_SIDE_BAND_BUILD_ID, PTAP_ATTR_BUILD_ID},
    {PTAP_SIDE_BAND_SWITCH, PTAP_ATTR_CONTEXT_SWITCH},
    {PTAP_SIDE_BAND_NAMESPACES, PTAP_ATTR_NAMESPACES},
    {PTAP_SIDE_BAND_KSYMBOL, PTAP_ATTR_KSYMBOL},
    {PTAP_SIDE_BAND_BPF_EVENT, PTAP_ATTR_BPF_EVENT},
    {PTAP_SIDE_BAND_CGROUP, PTAP_ATTR_CGROUP},
    {PTAP_SIDE_BAND_TEXT_POKE, PTAP_ATTR_TEXT_POKE},
};

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* An event that marks a place in a program, so that each hit is of interest. */
static bool is_trace_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
           is_software(attr, PERF_COUNT_SW_BPF_OUTPUT) || ptap_attr_is_probe(attr);
}

static void set_rate(struct perf_event_attr *attr, const struct ptap_sampler_options *options)
{
    const bool trace = is_trace_event(attr);
    if (!attr->sample_period && !attr->freq) {
        attr->freq = options->sample_freq || (!options->sample_period && !trace);
        if (attr->freq)
            attr->sample_freq = options->sample_freq ? options->sample_freq : DEFAULT_FREQUENCY;
        else
            attr->sample_period = options->sample_period ? options->sample_period : 1;
    }
    const bool counted_in_software =
        trace || (attr->type == PERF_TYPE_SOFTWARE && !attr_is_clock(attr));
    /* With this field, perf_swevent_event() would sample every hit whatever the period. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    else if (counted_in_software && attr->sample_period > 1)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
}

static int set_fields(struct perf_event_attr *attr, const struct ptap_sampler_options *options,
                      struct ptap_error *error)
{
    const struct {
        enum ptap_attr_field field;
        uint64_t value, bit;
    } parameters[] = {
        {PTAP_ATTR_BRANCH_SAMPLE_TYPE, options->branch_sample_type, PERF_SAMPLE_BRANCH_STACK},
        {PTAP_ATTR_SAMPLE_REGS_USER, options->sample_regs_user, PERF_SAMPLE_REGS_USER},
        {PTAP_ATTR_SAMPLE_REGS_INTR, options->sample_regs_intr, PERF_SAMPLE_REGS_INTR},
        {PTAP_ATTR_SAMPLE_STACK_USER, options->sample_stack_user, PERF_SAMPLE_STACK_USER},
        {PTAP_ATTR_SAMPLE_MAX_STACK, options->sample_max_stack, PERF_SAMPLE_CALLCHAIN},
    };
    attr->sample_type |= options->sample_type;
    if (attr->sample_type == 0)
        attr->sample_type = DEFAULT_FIELDS;
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const uint64_t own = ptap_attr_get(attr, parameters[i].field);
        const uint64_t value = own ? own : parameters[i].value;
        const int result = ptap_attr_set(attr, parameters[i].field, value, error);
        if (result < 0)
            return result;
        attr->sample_type |= value ? parameters[i].bit : 0;
    }
    /* perf_prepare_sample() lets a stack fill the record, whose size these then overflow. */
    if (attr->sample_type & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX) &&
        attr->sample_stack_user <= LARGEST_RECORD)
        attr->sample_stack_user = MIN(attr->sample_stack_user, LARGEST_STACK_BEFORE_MORE);
    return 0;
}

static int configure_event(struct ptap_events *events, size_t index,
                           const struct ptap_sampler_options *options, struct ptap_error *error)
{
    const size_t leader = ptap_events_at(events, index)->leader;
    const bool leader_samples = ptap_events_at(events, leader)->flags & PTAP_SPEC_LEADER_SAMPLES;
    struct perf_event_attr *attr = ptap_events_attr(events, index);
    const int result = set_fields(attr, options, error);
    if (result < 0)
        return result;
    if (ptap_events_forbids_branches(events, index)) {
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = 0;
    }
    /* A tracing PMU has no samples to pace, and arm_spe_pmu_event_init() refuses a frequency. */
    if (options->aux_size && ptap_events_at(events, index)->counter == 0 && !attr->sample_period &&
        !attr->freq)
        attr->sample_period = MAX(options->sample_period, 1);
    if (leader_samples && index != leader) {
        attr->freq = false;
        attr->sample_period = 0;
    } else {
        set_rate(attr, options);
    }
    if (leader_samples) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_ID | (index == leader ? PERF_FORMAT_GROUP : 0);
    }
    /* Values are per thread when events are inherited, so the kernel insists on knowing which. */
    if (attr->sample_type & PERF_SAMPLE_READ)
        attr->sample_type |= PERF_SAMPLE_TID;
    return 0;
}

static void ask_for_side_band(struct perf_event_attr *attr, uint32_t side_band)
{
    for (size_t i = 0; i < COUNT_OF(side_band_fields); i++)
        if (side_band & side_band_fields[i].side_band)
            ptap_attr_set(attr, side_band_fields[i].field, true, NULL);
}

static int add_side_band(struct ptap_events *events, const struct ptap_sampler_options *options,
                         struct ptap_error *error)
{
    uint32_t known = 0;
    for (size_t i = 0; i < COUNT_OF(side_band_fields); i++)
        known |= side_band_fields[i].side_band;
    const int result =
        ptap_options_check_flags(options->side_band, known, "options.side_band", error);
    if (result < 0)
        return result;
    /* On a hybrid CPU, the first name has made an event for each type of core. */
    for (size_t i = 0;
         options->flags & PTAP_SAMPLER_SHARED_SIDE_BAND && i < ptap_events_count(events); i++)
        if (ptap_events_at(events, i)->counter == 0)
            ask_for_side_band(ptap_events_attr(events, i), options->side_band);
    union attr dummy = ptap_event_dummy("").attr;
    dummy.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    ask_for_side_band(&dummy.attr, options->side_band);
    return ptap_events_add(events, &dummy.attr, "dummy:u", 0, error);
}

/* What events that share rings must agree on: what the options ask, and what any of them does. */
static struct perf_event_attr shared_settings(const struct ptap_events *events,
                                              const struct ptap_sampler_options *options,
                                              bool merged)
{
    const bool overwrite = options->flags & PTAP_SAMPLER_OVERWRITE;
    struct perf_event_attr shared = {
        .sample_type = (merged ? PERF_SAMPLE_TIME : 0U) |
                       (ptap_events_count(events) > 1 ? PERF_SAMPLE_IDENTIFIER : 0U),
        .write_backward = overwrite,
        .use_clockid = (options->flags & PTAP_SAMPLER_USE_CLOCKID) != 0,
        .clockid = options->clockid,
        .watermark = !options->wakeup_events,
        .wakeup_events = options->wakeup_events | options->wakeup_watermark,
    };
    if (!shared.wakeup_watermark)
        shared.wakeup_watermark =
            (uint32_t)(options->ring_size / (overwrite ? 1 : WAKE_UPS_A_RING));
    for (size_t i = ptap_events_count(events); i-- > 0;) {
        const struct perf_event_attr *attr = ptap_events_at(events, i)->attr;
        shared.sample_type |= attr->sample_type & SHARED_FIELDS;
        shared.write_backward |= attr->write_backward;
        shared.use_clockid |= attr->use_clockid;
        shared.clockid = attr->use_clockid ? attr->clockid : shared.clockid;
        shared.watermark = attr->wakeup_events ? attr->watermark : shared.watermark;
        shared.wakeup_events = attr->wakeup_events ? attr->wakeup_events : shared.wakeup_events;
    }
    return shared;
}

static void share_settings(struct perf_event_attr *attr, const struct perf_event_attr *shared)
{
    attr->sample_type |= shared->sample_type;
    attr->sample_id_all = true;
    attr->write_backward = shared->write_backward;
    attr->use_clockid = shared->use_clockid;
    attr->clockid = shared->clockid;
    attr->watermark = shared->watermark;
    attr->wakeup_events = shared->wakeup_events;
    /* The only exact figure for loss: LOST records come late, or never. */
    attr->read_format |=
        PTAP_FORMAT_LOST | (attr->read_format & PERF_FORMAT_GROUP ? PERF_FORMAT_ID : 0);
}

/* The user part of a deferred callchain is written only for an event that asks for it. */
static void ask_for_deferred_callchains(struct ptap_events *events, bool has_idle_side_band)
{
    const size_t count = ptap_events_count(events) - has_idle_side_band;
    bool deferred = false, asked = false;
    for (size_t i = 0; i < count; i++) {
        deferred |= ptap_attr_get(ptap_events_attr(events, i), PTAP_ATTR_DEFER_CALLCHAIN);
        asked |= ptap_attr_get(ptap_events_attr(events, i), PTAP_ATTR_DEFER_OUTPUT);
    }
    if (deferred && !asked)
        ptap_attr_set(ptap_events_attr(events, count - 1), PTAP_ATTR_DEFER_OUTPUT, true, NULL);
}

uint64_t ptap_sampler_smallest_ring(const struct ptap_events *events)
{
    uint64_t smallest = 1;
    for (size_t i = 0; i < ptap_events_count(events); i++) {
        const struct perf_event_attr *attr = ptap_events_at(events, i)->attr;
        const uint64_t payload = (uint64_t)attr->sample_stack_user + attr->aux_sample_size;
        smallest = MAX(smallest, payload ? MIN(payload, LARGEST_RECORD) + ROOM_BESIDE_STACK : 0);
        if (attr->watermark && !attr->write_backward)
            smallest = MAX(smallest, (uint64_t)attr->wakeup_watermark + 1);
    }
    ptap_ring_round_size(&smallest, "", NULL);
    return smallest;
}

int ptap_sampler_configure(struct ptap_events *events, const struct ptap_sampler_options *options,
                           bool merged, struct ptap_error *error)
{
    int result;
    for (size_t i = 0; i < ptap_events_count(events); i++)
        if ((result = configure_event(events, i, options, error)) < 0)
            return result;
    if (options->side_band && (result = add_side_band(events, options, error)) < 0)
        return result;
    ask_for_deferred_callchains(events, options->flags & PTAP_SAMPLER_SHARED_SIDE_BAND);

    const struct perf_event_attr shared = shared_settings(events, options, merged);
    for (size_t i = 0; i < ptap_events_count(events); i++)
        share_settings(ptap_events_attr(events, i), &shared);

    if (shared.watermark && !shared.write_backward && shared.wakeup_watermark >= options->ring_size)
        return fail_invalid(error,
                            "wakeup_watermark is %" PRIu32 " bytes, so a ring of %" PRIu64
                            " would fill without waking its reader",
                            shared.wakeup_watermark, options->ring_size);
    const uint64_t smallest = ptap_sampler_smallest_ring(events);
    if (options->ring_size < smallest)
        return fail_invalid(error,
                            "no sample with so large a stack fits in a ring of %" PRIu64
                            " bytes; use a smaller stack size, or a ring size of at least %" PRIu64,
                            options->ring_size, smallest);
    return 0;
}
