#include "profile/selection.h"

#include <ctype.h>
#include <stdlib.h>

enum match { MATCH_NONE, MATCH_STEM, MATCH_WHOLE };

static bool add_ids(struct map *set, const pid_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ptap_map_put(set, (uint32_t)ids[i], 1))
            return false;
    return true;
}

static char *copy_trimmed(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return strndup(text, length);
}

/* "cycles" is the stem of "cycles:u" and of "cycles/period=9/". */
static enum match match(const char *name, const char *asked)
{
    const size_t length = strlen(asked);
    if (strncasecmp(name, asked, length) != 0)
        return MATCH_NONE;
    return name[length] == '\0'         ? MATCH_WHOLE
           : strchr(":/", name[length]) ? MATCH_STEM
                                        : MATCH_NONE;
}

/* A name chooses the events that have it whole, or else those that have it as their stem. */
static int find_best_match(struct selection *selection, struct ptap_error *error)
{
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = ptap_reader_event(selection->reader, i)); i++)
        selection->best_match =
            MAX(selection->best_match, (int)match(event->name, selection->event_name));
    if (selection->best_match != MATCH_NONE)
        return 0;
    char names[sizeof error->message] = "none";
    size_t used = 0;
    for (size_t i = 0; used < sizeof names && (event = ptap_reader_event(selection->reader, i));
         i++)
        used +=
            (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", event->name);
    return fail(error, ENOENT, PTAP_REASON_UNKNOWN_EVENT,
                "the recording has no event named \"%.80s\"; it has %s", selection->event_name,
                names);
}

int ptap_selection_open(struct selection *selection, const struct ptap_reader *reader,
                        struct frames *frames, const struct ptap_profile_options *options,
                        struct ptap_error *error)
{
    selection->reader = reader;
    selection->frames = frames;
    selection->start_time = options->start_time;
    selection->end_time = options->end_time ? options->end_time : UINT64_MAX;
    selection->first_time = UINT64_MAX;
    if ((options->event && !(selection->event_name = copy_trimmed(options->event))) ||
        !add_ids(&selection->pids, options->pids, options->pid_count) ||
        !add_ids(&selection->tids, options->tids, options->tid_count))
        return fail_memory(error);
    return selection->event_name ? find_best_match(selection, error) : 0;
}

void ptap_selection_close(struct selection *selection)
{
    free(selection->events.items);
    free(selection->event_name);
    free(selection->places.items);
    ptap_map_free(&selection->pids);
    ptap_map_free(&selection->tids);
    ptap_map_free(&selection->place_of_name);
}

/* A generic event names its type of core in the upper half of `config`. */
static bool on_other_cores(const struct perf_event_attr *left, const struct perf_event_attr *right)
{
    return left && right &&
           (left->type != right->type || left->config >> 32 != right->config >> 32);
}

/* Returns the place in `events` for the event of a first sample, or a negative errno. */
static int add_event(struct selection *selection, uint32_t index, struct ptap_error *error)
{
    const struct ptap_recorded_event *recorded = ptap_reader_event(selection->reader, index);
    const char *name = recorded ? recorded->name : "[unknown event]";
    struct sampled_event event = {.attr = recorded ? recorded->attr : NULL, .index = index};
    const int result = ptap_frames_keep(selection->frames, &event.totals.event, name, error);
    if (result < 0)
        return result;
    event.wanted =
        !selection->event_name || (int)match(name, selection->event_name) == selection->best_match;

    const uintptr_t key = (uintptr_t)event.totals.event;
    const uint64_t twin = map_get(&selection->place_of_name, key);
    if (twin && on_other_cores(selection->events.items[twin - 1].attr, event.attr))
        return (int)(twin - 1);
    if (!array_push(&selection->events, event) ||
        !ptap_map_put(&selection->place_of_name, key, selection->events.count))
        return fail_memory(error);
    return (int)(selection->events.count - 1);
}

int ptap_selection_place(struct selection *selection, uint32_t index, struct ptap_error *error)
{
    while (selection->places.count <= event_slot(index))
        if (!array_push(&selection->places, 0))
            return fail_memory(error);
    const int place = add_event(selection, index, error);
    if (place >= 0)
        selection->places.items[event_slot(index)] = (uint32_t)place + 1;
    return place;
}

const struct sampled_event *ptap_selection_choose(const struct selection *selection)
{
    const struct sampled_event *chosen = NULL;
    for (size_t i = 0; i < selection->events.count; i++) {
        const struct sampled_event *event = &selection->events.items[i];
        if (event->totals.samples > 0 && (!chosen || event->index < chosen->index))
            chosen = event;
    }
    return chosen;
}
