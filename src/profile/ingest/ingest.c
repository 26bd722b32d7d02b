/* Follows a recording's records, and decides which of its samples a profile takes. */
#include "profile/ingest/ingest.h"
#include "profile/ingest/weigh.h"
#include "stacks/stacks.h"

/* On LOST_SAMPLES: a filter's doing, and so no loss. */
enum { MISC_DROPPED_BY_BPF = 1 << 15 };

int ptap_ingest_check_memory(const struct ingest *ingest, size_t more, struct ptap_error *error)
{
    const size_t memory = more + ingest->source_memory + ptap_stacks_memory(ingest->stacks) +
                          ptap_model_memory(ingest->model) + ptap_namer_memory(&ingest->namer) +
                          group_values_memory(&ingest->group_values) +
                          times_memory(&ingest->times) + ptap_thread_labels_memory(&ingest->labels);
    /* Binaries can be read again, so their tables get what is left. */
    cache_set_ceiling(&ingest->stacks->binaries,
                      LIMIT_PROFILE_MEMORY - MIN(memory, LIMIT_PROFILE_MEMORY));
    return ptap_check_profile_memory(memory, error);
}

static void note_skipped(struct model_facts *facts, uint64_t time)
{
    facts->first_skipped = facts->last_skipped == 0 ? time : MIN(facts->first_skipped, time);
    facts->last_skipped = MAX(facts->last_skipped, time);
}

/* Gets a process's labels, and returns whether they pass the filter, or fails. */
static inline int find_labels(struct ingest *ingest, uint32_t pid, const char **labels,
                              struct ptap_error *error)
{
    *labels = NULL;
    if (unlikely(ingest->labels.common) && !(*labels = ptap_thread_labels_of(&ingest->labels, pid)))
        return fail_memory(error);
    return likely(!ingest->selection.labels) ||
           ptap_selection_match_labels(&ingest->selection, *labels);
}

static inline __attribute__((always_inline)) int
take_sample(struct ingest *ingest, const struct ptap_record *record, uint32_t event_index,
            uint64_t period, uint32_t slot, struct ptap_error *error)
{
    struct selection *selection = &ingest->selection;
    const uint32_t row = selection_event(selection, event_index);
    if (unlikely(row == NO_ROW))
        return fail_memory(error);
    struct model_event *event = &ingest->model->events.items[row];
    event->seen++;

    uint64_t cpu = event->is_clock ? period : event->measures_time ? event->interval : 0;
    int result;
    if (ingest->times.follows_samples &&
        (result = ptap_times_take_sample(ingest, record, event_index, &cpu, error)) < 0)
        return result;

    const bool is_selected = event->is_wanted && record->time >= selection->start_time &&
                             record->time <= selection->end_time &&
                             selection_has_ids(selection, record->pid, record->tid);
    struct ptap_thread names = {0};
    if (likely(is_selected) && unlikely(!stacks_latest_names(ingest->stacks, record, &names))) {
        const struct ptap_thread *found;
        if ((result = ptap_stacks_thread(ingest->stacks, record, &found, error)) < 0)
            return result;
        names = *found;
    }
    const char *labels;
    if (unlikely((result = find_labels(ingest, record->pid, &labels, error)) < 0))
        return result;
    if (unlikely(!is_selected || !result || !selection_has_thread(selection, names.name))) {
        note_skipped(&ingest->model->facts, record->time);
        return 0;
    }

    struct sample sample = {
        .record = record,
        .time = record->time + ingest->time_shift,
        .duration = event->is_clock ? period : event->interval,
        .weights = {.samples = 1, .period = period, .cpu = cpu},
        .pid = record->pid,
        .tid = record->tid,
        .names = names,
        .labels = labels,
        .event_index = event_index,
        .event = row,
    };
    if (unlikely((sample.thread = namer_thread(&ingest->namer, &sample)) == NO_ROW))
        return fail_memory(error);
    return weigh_sample(ingest, &sample, slot, error);
}

static __attribute__((noinline)) int
take_group(struct ingest *ingest, const struct ptap_record *record, struct ptap_error *error)
{
    struct ptap_read_value member;
    for (size_t i = 0; ptap_read_get(record->as.sample->read, i, &member) == 0; i++) {
        uint32_t event;
        uint64_t period;
        int result = ptap_group_value_moved(&ingest->group_values, ingest->selection.header, record,
                                            &member, &event, &period);
        if (result < 0)
            return fail_memory(error);
        if (result > 0 && (result = take_sample(ingest, record, event, period, NO_ROW, error)) < 0)
            return result;
    }
    return ptap_ingest_check_memory(ingest, 0, error);
}

/* The model may have started afresh while these samples waited, so their rows are found again. */
static __attribute__((noinline)) int weigh_ready_samples(struct ingest *ingest,
                                                         struct ptap_error *error)
{
    int result = 0;
    while (result >= 0 && ingest->deferred.ready) {
        struct sample sample;
        if ((result = ptap_deferred_next(&ingest->deferred, &sample, error)) < 0)
            return result;
        sample.event = selection_event(&ingest->selection, sample.event_index);
        sample.thread = namer_thread(&ingest->namer, &sample);
        result = sample.event == NO_ROW || sample.thread == NO_ROW
                     ? fail_memory(error)
                     : weigh_sample(ingest, &sample, NO_ROW, error);
    }
    return result;
}

static int join_deferred(struct ingest *ingest, const struct ptap_record *record,
                         struct ptap_error *error)
{
    if (!deferred_awaits(&ingest->deferred, record->tid))
        return 0;
    const struct ptap_stack *frames;
    const int result = ptap_ingest_unwind(ingest, record, &frames, error);
    if (result >= 0)
        ptap_deferred_join(&ingest->deferred, record, frames);
    return result;
}

static void add_capped(uint64_t *sum, uint64_t value)
{
    *sum += MIN(value, UINT64_MAX - *sum);
}

/* perf aligns the names of a recording's events, and a pipe may bring more of them. */
static void measure_event_names(struct ingest *ingest)
{
    enum { WIDEST = 80 };
    size_t *width = &ingest->model->traits.event_name_width;
    const struct ptap_recorded_event *event;
    for (; (event = header_event(ingest->selection.header, ingest->events_measured));
         ingest->events_measured++)
        *width = MAX(*width, strnlen(event->name, WIDEST));
}

static int follow(struct ingest *ingest, const struct ptap_record *record, struct ptap_error *error)
{
    struct model_facts *facts = &ingest->model->facts;
    if (record->type == PERF_RECORD_LOST)
        add_capped(&facts->lost_in_rings, record->as.lost->lost);
    if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_BPF))
        add_capped(&facts->lost_samples, record->as.lost->lost);
    facts->throttles += record->type == PERF_RECORD_THROTTLE;
    ptap_detachments_feed(&ingest->detachments, record);
    if (record->type == OWN_RECORD_TYPE && !ptap_thread_labels_follow(&ingest->labels, record))
        return fail_memory(error);
    measure_event_names(ingest);
    ptap_times_follow_events(ingest);
    int result = ptap_times_follow(ingest, record, error);
    if (result >= 0)
        result = ptap_stacks_feed(ingest->stacks, record, error);
    return result < 0 ? result : ptap_ingest_check_memory(ingest, 0, error);
}

int ptap_ingest_take_samples(struct ingest *ingest, const struct ptap_record *const *records,
                             size_t count, struct ptap_error *error)
{
    /* A copied stack is in no cache, and unwinding it would wait for one line after another. */
    enum { USUAL_STACK = 1536 };
    uint32_t slots[MOST_SAMPLES_AT_ONCE];
    const bool has_slots = count > 1 && recent_can_hold(records[0]) && !ingest->visit;
    if (has_slots)
        recent_find_slots(ingest->recent, records, count, slots);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < count; i++) {
        if (!has_slots && i + 1 < count) {
            const struct ptap_sample *next = records[i + 1]->as.sample;
            prefetch_bytes(next->stack, MIN(next->stack_size, USUAL_STACK));
        }
        const struct ptap_record *record = records[i];
        const struct ptap_sample *body = record->as.sample;
        result = unlikely(body->read && body->read->format & PERF_FORMAT_ID)
                     ? take_group(ingest, record, error)
                     : take_sample(ingest, record, record->event, body->period,
                                   has_slots ? slots[i] : NO_ROW, error);
        if (unlikely(ingest->deferred.ready) && result >= 0)
            result = weigh_ready_samples(ingest, error);
    }
    return result;
}

static int take_record(struct sink *sink, const struct ptap_record *record,
                       struct ptap_error *error)
{
    struct ingest *ingest = (struct ingest *)sink;
    if (record->type == PERF_RECORD_SAMPLE)
        return ptap_ingest_take_samples(ingest, &record, 1, error);
    const int result = record->type == PTAP_RECORD_CALLCHAIN_DEFERRED
                           ? join_deferred(ingest, record, error)
                           : follow(ingest, record, error);
    return result < 0 ? result : weigh_ready_samples(ingest, error);
}

static uint64_t selected_amount(struct selection *selection, const struct time_span *span,
                                uint64_t start, uint64_t end)
{
    if (start > end || !selection_has_ids(selection, span->pid, span->tid) ||
        !selection_has_thread(selection, span->names.name))
        return 0;
    const uint64_t amount = MIN(span->amount, INT64_MAX);
    return end - start < span->end - span->start
               ? (uint64_t)((double)amount * (double)(end - start) /
                            (double)(span->end - span->start))
               : amount;
}

int ptap_ingest_add_time(struct ingest *ingest, struct time_span *span, struct ptap_error *error)
{
    const uint64_t start = MAX(span->start, ingest->selection.start_time);
    const uint64_t end = MIN(span->end, ingest->selection.end_time);
    const char *labels;
    const int passes = find_labels(ingest, span->pid, &labels, error);
    const uint64_t amount = span->amount =
        passes > 0 ? selected_amount(&ingest->selection, span, start, end) : 0;
    if (amount == 0)
        return MIN(passes, 0);

    const bool is_cpu = span->kind == PTAP_PROFILE_FRAME_NOT_SAMPLED;
    struct sample sample = {
        .time = start + ingest->time_shift,
        .duration = end - start,
        .weights = {.cpu = is_cpu ? amount : 0, .wait = is_cpu ? 0 : amount},
        .pid = span->pid,
        .tid = span->tid,
        .names = span->names,
        .labels = labels,
        .event_index = PTAP_NO_EVENT,
        .event = NO_ROW,
        .stack = span->stack,
    };
    if ((sample.thread = namer_thread(&ingest->namer, &sample)) == NO_ROW)
        return fail_memory(error);
    return ptap_ingest_weigh_span(ingest, &sample, span, error);
}

int ptap_ingest_settle(struct ingest *ingest, struct ptap_error *error)
{
    int result = ptap_namer_postpone_kernel(&ingest->namer) ? 0 : fail_memory(error);
    while (result >= 0 && ingest->namer.unnamed.count > 0)
        if ((result = ptap_namer_name_next(&ingest->namer, error)) >= 0)
            result = ptap_ingest_check_memory(ingest, 0, error);
    return result;
}

static int start_ingest(struct sink *sink, const struct header *header, struct ptap_error *error)
{
    struct ingest *ingest = (struct ingest *)sink;
    const int result = ptap_selection_start(&ingest->selection, header, error);
    measure_event_names(ingest);
    ptap_times_follow_events(ingest);
    return result;
}

static int take_build_id(struct sink *sink, const struct ptap_recorded_build_id *id,
                         struct ptap_error *error)
{
    const struct ingest *ingest = (struct ingest *)sink;
    if (id->cpumode != PERF_RECORD_MISC_USER && id->cpumode != PERF_RECORD_MISC_KERNEL)
        return 0;
    const int result =
        ptap_stacks_add_build_id(ingest->stacks, id->filename, id->bytes, id->size, error);
    return result < 0 ? result : ptap_ingest_check_memory(ingest, 0, error);
}

static int check_ingest(struct sink *sink, struct ptap_error *error)
{
    return ptap_ingest_check_memory((struct ingest *)sink, 0, error);
}

/* Naming takes memory of its own, so what only the weighing needs is freed first. */
static int finish_ingest(struct sink *sink, struct ptap_error *error)
{
    struct ingest *ingest = (struct ingest *)sink;
    ptap_deferred_give_up(&ingest->deferred);
    int result = weigh_ready_samples(ingest, error);
    if (result >= 0)
        result = ptap_times_finish(ingest, error);
    free(ingest->recent);
    ingest->recent = NULL;
    if (!ingest->namer.places)
        ptap_model_trim(ingest->model);
    return result < 0 ? result : ptap_ingest_settle(ingest, error);
}

int ptap_ingest_open(struct ingest *ingest, struct model *model,
                     const struct ptap_profile_options *options,
                     const struct ptap_stacks_options *stacks, struct ptap_error *error)
{
    ingest->sink =
        (struct sink){start_ingest, take_record, take_build_id, check_ingest, finish_ingest};
    ingest->model = model;
    ingest->no_kernel = options->flags & PTAP_PROFILE_NO_KERNEL;
    ingest->times.are_wanted =
        !(options->flags & PTAP_PROFILE_PERIODS) &&
        (options->weight == PTAP_WEIGHT_DEFAULT || is_time_weight(options->weight));
    struct ptap_stacks_options wanted = *stacks;
    wanted.size = sizeof wanted;
    wanted.flags |= (options->detail == PTAP_BY_LINE ? PTAP_STACKS_LINES : 0U) |
                    (options->flags & PTAP_PROFILE_INLINES ? PTAP_STACKS_INLINES : 0U);
    const int result = ptap_stacks_open(&ingest->stacks, &wanted, error);
    if (result < 0)
        return result;
    ingest->data_detail = is_data_detail(options->detail) ? options->detail : 0;
    ingest->stacks->wants_data = options->detail == PTAP_BY_DATA_SYMBOL;
    ingest->namer.model = model;
    ingest->namer.stacks = ingest->stacks;
    if (!(ingest->recent = calloc(1, sizeof *ingest->recent)))
        return fail_memory(error);
    return ptap_selection_open(&ingest->selection, model, options, error);
}

void ptap_ingest_take_model(struct ingest *ingest, struct model *taken)
{
    *taken = *ingest->model;
    *ingest->model = (struct model){.traits = taken->traits};
    ptap_model_trim(taken);
    ptap_namer_clear(&ingest->namer);
    ptap_selection_clear(&ingest->selection);
    ingest->last_path.count = 0;
    if (ingest->recent)
        recent_clear(ingest->recent);
    /* Unless a sample that waits has their numbers, the addresses seen so far need not pile up. */
    enum { MOST_SITES_KEPT = 1 << 16 };
    if (ingest->stacks->sites.count > MOST_SITES_KEPT && !ingest->deferred.oldest &&
        !ingest->times.switches.are_followed)
        ptap_sites_forget(ingest->stacks);
}

void ptap_ingest_close(struct ingest *ingest)
{
    free(ingest->recent);
    free(ingest->locations.items);
    free(ingest->last_path.items);
    ptap_deferred_free(&ingest->deferred);
    ptap_times_free(&ingest->times);
    ptap_thread_labels_free(&ingest->labels);
    ptap_group_values_free(&ingest->group_values);
    ptap_namer_clear(&ingest->namer);
    ptap_selection_close(&ingest->selection);
    ptap_stacks_close(ingest->stacks);
}
