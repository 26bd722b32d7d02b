/* A profile's timeline, as columns in the caller's memory. */
#include "base/options.h"
#include "profile/profile.h"

struct entry_place {
    uint32_t stack; /* In the walk, or NO_ROW if the walk leaves the entry out. */
    uint32_t pid, tid;
};

static uint64_t stack_key(uint32_t thread, uint32_t node)
{
    return (uint64_t)thread << 32 | node;
}

/* Returns a place for each of the model's entries, or NULL when out of memory. */
static struct entry_place *place_entries(const struct tally *walk)
{
    const struct model *model = walk->model;
    struct map stacks = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < walk->stacks.count; i++)
        fits = ptap_map_put(
            &stacks, stack_key(walk->stacks.items[i].thread, walk->stacks.items[i].node), i + 1);
    struct entry_place *places = fits ? calloc(model->entries.count + 1, sizeof *places) : NULL;
    for (size_t i = 0; places && i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        const struct model_thread *thread = &model->threads.items[entry->thread];
        const uint64_t found =
            map_get(&stacks, stack_key(walk->frames.of_thread.items[entry->thread],
                                       ptap_tally_node_of(walk, entry)));
        places[i] =
            (struct entry_place){found ? (uint32_t)found - 1 : NO_ROW, thread->pid, thread->tid};
    }
    ptap_map_free(&stacks);
    return places;
}

static void store_row(const struct ptap_sample_columns *columns, size_t row,
                      const struct model_moment *moment, const struct entry_place *place)
{
    if (columns->time)
        columns->time[row] = moment->time;
    if (columns->pid)
        columns->pid[row] = (pid_t)place->pid;
    if (columns->tid)
        columns->tid[row] = (pid_t)place->tid;
    if (columns->stack)
        columns->stack[row] = place->stack;
    if (columns->samples)
        columns->samples[row] = (uint32_t)moment->weights.samples;
    if (columns->period)
        columns->period[row] = moment->weights.period;
    if (columns->cpu_time)
        columns->cpu_time[row] = moment->weights.cpu;
    if (columns->wait_time)
        columns->wait_time[row] = moment->weights.wait;
}

ssize_t ptap_profile_columns(struct ptap_profile *profile,
                             const struct ptap_sample_columns *columns, size_t capacity,
                             struct ptap_error *error)
{
    struct ptap_sample_columns own;
    const struct ptap_profiled_stack *first;
    int result;
    if ((result = ptap_options_copy(&own, sizeof own, columns, "columns", error)) < 0 ||
        (result = ptap_options_check_flags(own.reserved, 0, "columns.reserved", error)) < 0)
        return result;
    const struct model *model = &profile->model;
    if (!model->traits.has_timeline)
        return fail(error, ENODATA, PTAP_REASON_INVALID_ARGUMENT,
                    "the profile has only added its samples up; open it with a timeline");
    if ((result = ptap_profile_stack(profile, 0, &first, error)) <= 0)
        return result;
    struct entry_place *places = place_entries(&profile->walk);
    if (!places)
        return fail_memory(error);
    size_t rows = 0;
    for (size_t i = 0; i < model->timeline.count; i++) {
        const struct model_moment *moment = &model->timeline.items[i];
        const struct entry_place *place = &places[moment->entry];
        if (place->stack != NO_ROW && rows++ < capacity)
            store_row(&own, rows - 1, moment, place);
    }
    free(places);
    return (ssize_t)rows;
}
