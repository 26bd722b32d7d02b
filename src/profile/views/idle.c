#include "profile/views/idle.h"
#include "profile/views/label.h"

/* A thread only waits if it is blocked for all but one part in so many of its time. */
enum { AWAKE_ONE_IN = 100 };

struct thread_time {
    uint64_t blocked, awake;
};

struct census {
    struct map place_of_tid; /* In `times`, + 1. A thread that changes its name has several rows. */
    struct thread_time *times;
    size_t count, idle_count;
    uint64_t idle_time, all_time;
};

static bool is_idle(const struct thread_time *time)
{
    return time->awake < time->blocked / (AWAKE_ONE_IN - 1);
}

static bool is_blocked(const struct model *model, const struct model_entry *entry)
{
    const struct model_location *leaf =
        &model->locations.items[model->nodes.items[entry->node].location];
    return model->functions.items[model->lines.items[leaf->first_line].function].kind ==
           PTAP_PROFILE_FRAME_BLOCKED;
}

/* Returns NULL when out of memory, which can only be the first time for a thread. */
static struct thread_time *time_of(struct census *census, const struct model *model,
                                   const struct model_entry *entry)
{
    const uint32_t tid = model->threads.items[entry->thread].tid;
    size_t place = (size_t)map_get(&census->place_of_tid, tid);
    if (place == 0 && !ptap_map_put(&census->place_of_tid, tid, place = ++census->count))
        return NULL;
    return &census->times[place - 1];
}

static bool take_census(struct census *census, const struct model *model)
{
    if (!model->traits.has_waits || !model->traits.has_thread_ids)
        return true;
    if (!(census->times = calloc(model->threads.count + 1, sizeof *census->times)))
        return false;
    const uint32_t clock = ptap_model_time_event(model);
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        struct thread_time *time = time_of(census, model, entry);
        if (!time)
            return false;
        if (entry->event == NO_ROW || entry->event == clock)
            *(is_blocked(model, entry) ? &time->blocked : &time->awake) +=
                entry->weights.cpu + entry->weights.wait;
    }
    for (size_t i = 0; i < census->count; i++) {
        const struct thread_time *time = &census->times[i];
        census->all_time += time->blocked + time->awake;
        census->idle_time += is_idle(time) ? time->blocked + time->awake : 0;
        census->idle_count += is_idle(time);
    }
    return true;
}

static void free_census(struct census *census)
{
    ptap_map_free(&census->place_of_tid);
    free(census->times);
}

static void take_from_totals(struct model *model, const struct model_entry *entry)
{
    struct model_event *event = entry->event != NO_ROW ? &model->events.items[entry->event] : NULL;
    struct weights *total = event ? &event->total : &model->facts.unsampled;
    total->samples -= entry->weights.samples;
    total->period -= entry->weights.period;
    total->cpu -= entry->weights.cpu;
    total->wait -= entry->weights.wait;
    if (event && entry->end >= PTAP_STACK_CUT)
        event->cut -= entry->weights.samples;
}

static bool drop_entries(struct model *model, struct census *census)
{
    uint32_t *new_rows = calloc(model->entries.count + 1, sizeof *new_rows);
    if (!new_rows)
        return false;
    table_drop_index(&model->entries);
    uint32_t kept = 0;
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry entry = model->entries.items[i];
        const struct thread_time *time = time_of(census, model, &entry);
        new_rows[i] = time && is_idle(time) ? NO_ROW : kept++;
        if (new_rows[i] == NO_ROW)
            take_from_totals(model, &entry);
        else
            model->entries.items[new_rows[i]] = entry;
    }
    model->entries.count = kept;
    size_t moments = 0;
    for (size_t i = 0; i < model->timeline.count; i++) {
        struct model_moment moment = model->timeline.items[i];
        if ((moment.entry = new_rows[moment.entry]) != NO_ROW)
            model->timeline.items[moments++] = moment;
    }
    model->timeline.count = moments;
    free(new_rows);
    return true;
}

static int add_note(const struct census *census, const char *ending, struct notes *notes,
                    struct ptap_error *error)
{
    struct ptap_error note;
    ptap_error_set(&note, 0, PTAP_REASON_IDLE_THREADS, 0,
                   "%s of %s threads did next to nothing but wait, for %s (%.0f%% of all time)%s",
                   ptap_label_number(census->idle_count).text,
                   ptap_label_number(census->count).text, ptap_label_time(census->idle_time).text,
                   percent(census->idle_time, census->all_time), ending);
    return ptap_notes_add(notes, &note, error);
}

int ptap_idle_threads_drop(struct model *model, struct notes *notes, struct ptap_error *error)
{
    struct census census = {0};
    int result = take_census(&census, model) ? 0 : fail_memory(error);
    if (result == 0 && census.idle_count > 0)
        result = drop_entries(model, &census)
                     ? add_note(&census, ", which is left out", notes, error)
                     : fail_memory(error);
    free_census(&census);
    return result;
}

bool ptap_idle_threads_find(const struct model *model, struct map *tids)
{
    struct census census = {0};
    bool fits = take_census(&census, model);
    for (size_t i = 0; fits && i < model->threads.count; i++) {
        const uint32_t tid = model->threads.items[i].tid;
        const size_t place = (size_t)map_get(&census.place_of_tid, tid);
        if (place > 0 && is_idle(&census.times[place - 1]))
            fits = ptap_map_put(tids, tid, true);
    }
    free_census(&census);
    return fits;
}

int ptap_idle_threads_note(const struct model *model, struct notes *notes, struct ptap_error *error)
{
    struct census census = {0};
    int result = take_census(&census, model) ? 0 : fail_memory(error);
    if (result == 0 && census.idle_count < census.count &&
        census.idle_time > census.all_time / 3 * 2)
        result = add_note(&census, "", notes, error);
    free_census(&census);
    return result;
}
