#include "profile/ingest/selection.h"

#include <ctype.h>
#include <stdlib.h>

enum { NAME_ROOM = 256 };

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

static int folded(char character)
{
    return character == '_' ? '-' : tolower((unsigned char)character);
}

/* "cycles" is the stem of "cycles:u" and of "cycles/period=9/". */
static enum match match(const char *name, const char *asked)
{
    size_t length = 0;
    for (; asked[length]; length++)
        if (folded(name[length]) != folded(asked[length]))
            return MATCH_NONE;
    return name[length] == '\0'         ? MATCH_WHOLE
           : strchr(":/", name[length]) ? MATCH_STEM
                                        : MATCH_NONE;
}

/*
 * On a hybrid CPU a generic event is one event for each type of core, which is in the upper half of
 * `config`. Both "cpu_core/cycles/u" and "cpu_atom/cycles:u/" are parts of "cycles:u".
 */
static const char *common_name(char room[NAME_ROOM], const struct ptap_recorded_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    const char *first = strchr(event->name, '/'), *last = strrchr(event->name, '/');
    if ((attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE) ||
        attr->config >> 32 == 0 || first == last)
        return event->name;
    snprintf(room, NAME_ROOM, "%.*s%s%s", (int)(last - first - 1), first + 1,
             last[1] && last[1] != ':' ? ":" : "", last + 1);
    return room;
}

static int match_event(const struct ptap_recorded_event *event, const char *asked)
{
    char room[NAME_ROOM];
    const enum match own = match(event->name, asked),
                     common = match(common_name(room, event), asked);
    return (int)MAX(own, common);
}

/* A name chooses the events that have it whole, or else those that have it as their stem. */
static int find_best_match(struct selection *selection, struct ptap_error *error)
{
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = ptap_reader_event(selection->reader, i)); i++) {
        const int quality = match_event(event, selection->event_name);
        selection->best_match = MAX(selection->best_match, quality);
    }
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
    free(selection->slots.items);
    ptap_map_free(&selection->pids);
    ptap_map_free(&selection->tids);
    ptap_map_free(&selection->place_of_name);
}

static bool is_other_part(const struct sampled_event *left, const struct sampled_event *right)
{
    return left->attr && right->attr && left->wanted == right->wanted &&
           left->attr->type == right->attr->type && left->attr->config != right->attr->config &&
           (uint32_t)left->attr->config == (uint32_t)right->attr->config;
}

/* Returns the place in `events` for the event of a first sample, or a negative errno. */
static int add_event(struct selection *selection, uint32_t index,
                     const struct ptap_recorded_event *recorded, struct ptap_error *error)
{
    const char *asked = selection->event_name;
    struct sampled_event event = {
        .attr = recorded ? recorded->attr : NULL,
        .index = index,
        .wanted = !asked || (recorded && match_event(recorded, asked) == selection->best_match),
    };
    event.totals.event = selection->slots.items[event_slot(index)].name;
    char room[NAME_ROOM];
    int result;
    /* Once one part is asked for by its own name, each goes by its own. */
    if (recorded && (!asked || !strchr(asked, '/')) &&
        (result = ptap_frames_keep(selection->frames, &event.totals.event,
                                   common_name(room, recorded), error)) < 0)
        return result;

    const uintptr_t key = (uintptr_t)event.totals.event;
    const uint64_t twin = map_get(&selection->place_of_name, key);
    if (twin && is_other_part(&selection->events.items[twin - 1], &event))
        return (int)(twin - 1);
    if (!array_push(&selection->events, event) ||
        !ptap_map_put(&selection->place_of_name, key, selection->events.count))
        return fail_memory(error);
    return (int)(selection->events.count - 1);
}

int ptap_selection_add(struct selection *selection, uint32_t index, struct ptap_error *error)
{
    while (selection->slots.count <= event_slot(index))
        if (!array_push(&selection->slots, (struct event_slot){0}))
            return fail_memory(error);
    struct event_slot *slot = &selection->slots.items[event_slot(index)];
    const struct ptap_recorded_event *recorded = ptap_reader_event(selection->reader, index);
    int result;
    if ((result = ptap_frames_keep(selection->frames, &slot->name,
                                   recorded ? recorded->name : "[unknown event]", error)) < 0 ||
        (result = add_event(selection, index, recorded, error)) < 0)
        return result;
    slot->place = (uint32_t)result;
    return 0;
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
