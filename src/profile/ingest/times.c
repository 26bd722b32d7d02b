#include "profile/ingest/weigh.h"

static int add_shortfall(void *context, const struct shortfall *shortfall, struct ptap_error *error)
{
    struct ingest *ingest = context;
    struct time_span span = {
        .pid = shortfall->pid,
        .tid = shortfall->tid,
        .names = shortfall->names,
        .start = shortfall->start,
        .end = shortfall->end,
        .amount = shortfall->amount,
        .kind = PTAP_PROFILE_FRAME_NOT_SAMPLED,
        .name = ptap_unsampled_frame(shortfall->cause),
    };
    const int result = ptap_ingest_add_time(ingest, &span, error);
    ingest->model->facts.time.unsampled[shortfall->cause] += span.amount;
    return result;
}

void ptap_times_follow_events(struct ingest *ingest)
{
    struct times *times = &ingest->times;
    if (times->events_known == 0)
        times->ledger = (struct ledger){ingest->stacks, add_shortfall, ingest};
    const struct ptap_recorded_event *event;
    for (; (event = header_event(ingest->selection.header, times->events_known));
         times->events_known++) {
        if (ptap_selection_wants(&ingest->selection, event))
            ptap_ledger_add_event(&times->ledger, event->attr);
        if (times->are_wanted)
            ptap_switches_add_event(&times->switches, event);
    }
    times->follows_samples |= times->switches.are_followed;
}

int ptap_times_take_sample(struct ingest *ingest, const struct ptap_record *record,
                           uint32_t event_index, uint64_t *cpu, struct ptap_error *error)
{
    struct times *times = &ingest->times;
    const struct ptap_recorded_event *event = header_event(ingest->selection.header, event_index);
    if (!event)
        return 0;
    if (times->switches.are_followed) {
        const int result = ptap_switches_take_sample(ingest, record, event, *cpu, error);
        if (result < 0)
            return result;
    }
    return ledger_takes(&times->ledger, event->attr) && record->tid != 0
               ? ptap_ledger_add_sample(&times->ledger, record->tid, cpu, error)
               : 0;
}

int ptap_times_add_wait(struct ingest *ingest, const struct time_entry *entry,
                        const struct ptap_stack *stack, struct ptap_error *error)
{
    const struct ptap_record record = time_entry_as_record(entry);
    const struct ptap_thread *names;
    int result = ptap_stacks_thread(ingest->stacks, &record, &names, error);
    if (result < 0)
        return result;
    const bool is_blocked = entry->kind == TIME_BLOCKED;
    const size_t call_size = entry->names_size > 0 ? strlen(entry->names) + 1 : 0;
    const char *detail = entry->flags & TIME_UNREADABLE ? "may not be read"
                         : entry->flags & TIME_UNSEEN   ? "not seen where"
                         : call_size > 0                ? entry->names
                                                        : "";
    char name[80];
    snprintf(name, sizeof name, "[blocked%s%.60s]", *detail ? ": " : "", detail);
    struct time_span span = {
        .pid = entry->pid,
        .tid = entry->tid,
        .names = *names,
        .start = entry->time - entry->span,
        .end = entry->time,
        .amount = entry->amount,
        .kind = is_blocked ? PTAP_PROFILE_FRAME_BLOCKED : PTAP_PROFILE_FRAME_RUNNABLE,
        .name = is_blocked ? name : "[runnable]",
        .stack = stack,
        .kernel_names = call_size > 0 ? entry->names + call_size : NULL,
        .kernel_names_size = entry->names_size - call_size,
    };
    ingest->model->traits.has_waits = true;
    result = ptap_ingest_add_time(ingest, &span, error);
    struct time_entry taken = *entry;
    taken.amount = span.amount;
    ptap_totals_add_wait(&ingest->model->facts.time, &taken);
    return result;
}

static int take_wait(struct ingest *ingest, const struct time_entry *entry,
                     struct ptap_error *error)
{
    const struct ptap_sample sample = {.callchain = entry->words,
                                       .callchain_count = entry->word_count};
    struct ptap_record record = time_entry_as_record(entry);
    record.as.sample = &sample;
    const struct ptap_stack *stack = NULL;
    const int result =
        entry->word_count > 0 ? ptap_ingest_unwind(ingest, &record, &stack, error) : 0;
    return result < 0 ? result : ptap_times_add_wait(ingest, entry, stack, error);
}

/* A recording that was made for its waits has no need of its switches. */
static int take_entry(struct ingest *ingest, const struct ptap_record *record,
                      struct ptap_error *error)
{
    struct times *times = &ingest->times;
    struct model_traits *traits = &ingest->model->traits;
    if (!times->words && !(times->words = malloc(MOST_TIME_WORDS * sizeof *times->words)))
        return fail_memory(error);
    struct time_entry entry;
    const int found =
        ptap_time_entry_decode(record->bytes, record->type, record->size, &entry, times->words);
    ingest->model->facts.damaged_times += found < 0;
    if (found <= 0)
        return 0;
    times->has_entries = times->follows_samples = traits->has_cpu_time = true;
    if (entry.flags & TIME_WALL) {
        traits->is_wall_clock = traits->has_waits = traits->has_thread_ids = true;
        times->switches.are_followed = false;
    }
    const int result = ptap_ledger_enter(&times->ledger, &entry, error);
    return result >= 0 && is_wait_entry(&entry) ? take_wait(ingest, &entry, error) : result;
}

int ptap_times_follow(struct ingest *ingest, const struct ptap_record *record,
                      struct ptap_error *error)
{
    struct times *times = &ingest->times;
    if (record->type == OWN_RECORD_TYPE)
        return take_entry(ingest, record, error);
    const int result =
        times->switches.are_followed ? ptap_switches_follow(ingest, record, error) : 0;
    return result < 0 ? result : ptap_ledger_follow(&times->ledger, record, error);
}

int ptap_times_finish(struct ingest *ingest, struct ptap_error *error)
{
    const int result = ptap_switches_finish(ingest, error);
    return result < 0 ? result : ptap_ledger_settle(&ingest->times.ledger, error);
}

void ptap_times_free(struct times *times)
{
    ptap_ledger_free(&times->ledger);
    ptap_switches_free(&times->switches);
    free(times->words);
}
