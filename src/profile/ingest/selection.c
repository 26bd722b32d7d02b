#include "profile/ingest/selection.h"
#include "base/clock.h"
#include "file/labels.h"
#include "recorder/time/ledger.h"

#include <ctype.h>
#include <fnmatch.h>

enum { NAME_ROOM = 256 };
enum { LONGEST_THREAD_NAME = 15 }; /* The kernel keeps no more of one. */
enum { LEFT_OUT = 1, TAKEN };

enum match { MATCH_NONE, MATCH_STEM, MATCH_WHOLE };

static bool add_ids(struct map *set, const pid_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ptap_map_put(set, (uint32_t)ids[i], 1))
            return false;
    return true;
}

static char *copy_trimmed(const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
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
    for (size_t i = 0; (event = header_event(selection->header, i)); i++) {
        const int quality = match_event(event, selection->event_name);
        selection->best_match = MAX(selection->best_match, quality);
    }
    if (selection->best_match != MATCH_NONE)
        return 0;
    char names[sizeof error->message] = "none";
    size_t used = 0;
    for (size_t i = 0; used < sizeof names && (event = header_event(selection->header, i)); i++)
        used +=
            (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", event->name);
    return fail(error, ENOENT, PTAP_REASON_UNKNOWN_EVENT,
                "the recording has no event named \"%.80s\"; it has %s", selection->event_name,
                names);
}

static bool add_patterns(struct selection *selection, const char *list)
{
    while (list) {
        const char *comma = strchr(list, ',');
        char *pattern = copy_trimmed(list, comma ? (size_t)(comma - list) : strlen(list));
        if (!pattern || !array_push(&selection->thread_patterns, pattern)) {
            free(pattern);
            return false;
        }
        list = comma ? comma + 1 : NULL;
    }
    return true;
}

static int add_labels(struct selection *selection, const char *const *labels,
                      struct ptap_error *error)
{
    if (!labels || !labels[0])
        return 0;
    int result = (selection->labels = calloc(1, LIMIT_LABELS_SIZE)) ? 0 : fail_memory(error);
    for (; result >= 0 && *labels; labels++) {
        const char *sign = strchr(*labels, '=');
        result = sign && sign[1]
                     ? ptap_labels_set(selection->labels, *labels, (size_t)(sign - *labels),
                                       sign + 1, strlen(sign + 1), error)
                     : fail_invalid(error, "\"%.80s\" is no label; write KEY=VALUE", *labels);
    }
    return result;
}

int ptap_selection_open(struct selection *selection, struct model *model,
                        const struct ptap_profile_options *options, struct ptap_error *error)
{
    selection->model = model;
    selection->start_time = options->start_time;
    selection->end_time = options->end_time ? options->end_time : UINT64_MAX;
    if ((options->event &&
         !(selection->event_name = copy_trimmed(options->event, strlen(options->event)))) ||
        !add_ids(&selection->pids, options->pids, options->pid_count) ||
        !add_ids(&selection->tids, options->tids, options->tid_count) ||
        !add_patterns(selection, options->thread_names))
        return fail_memory(error);
    return add_labels(selection, options->labels, error);
}

int ptap_selection_start(struct selection *selection, const struct header *header,
                         struct ptap_error *error)
{
    selection->header = header;
    return selection->event_name ? find_best_match(selection, error) : 0;
}

void ptap_selection_clear(struct selection *selection)
{
    selection->slots.count = 0;
    ptap_map_free(&selection->row_of_name);
}

void ptap_selection_turn_over(struct selection *selection)
{
    selection->slots.count = 0;
    selection->best_match = MATCH_NONE;
    selection->earlier_rows = selection->model->events.count;
    ptap_map_free(&selection->thread_verdicts);
    ptap_map_free(&selection->label_verdicts);
}

void ptap_selection_close(struct selection *selection)
{
    for (size_t i = 0; i < selection->thread_patterns.count; i++)
        free(selection->thread_patterns.items[i]);
    free(selection->thread_patterns.items);
    free(selection->event_name);
    free(selection->labels);
    free(selection->slots.items);
    ptap_map_free(&selection->pids);
    ptap_map_free(&selection->tids);
    ptap_map_free(&selection->thread_verdicts);
    ptap_map_free(&selection->label_verdicts);
    ptap_map_free(&selection->row_of_name);
}

/* A name such as "pool[1]" also matches itself. Without memory for the verdict, it is made again.
 */
bool ptap_selection_match_thread(struct selection *selection, const char *name)
{
    const uint64_t known = map_get(&selection->thread_verdicts, (uintptr_t)name);
    if (known || !name)
        return known == TAKEN;
    bool matches = false;
    for (size_t i = 0; !matches && i < selection->thread_patterns.count; i++) {
        const char *pattern = selection->thread_patterns.items[i];
        matches = strcasecmp(pattern, name) == 0 ||
                  (strlen(name) == LONGEST_THREAD_NAME &&
                   strncasecmp(pattern, name, LONGEST_THREAD_NAME) == 0) ||
                  fnmatch(pattern, name, FNM_CASEFOLD) == 0;
    }
    ptap_map_put(&selection->thread_verdicts, (uintptr_t)name, matches ? TAKEN : LEFT_OUT);
    return matches;
}

bool ptap_selection_match_labels(struct selection *selection, const char *labels)
{
    const uint64_t known = map_get(&selection->label_verdicts, (uintptr_t)labels);
    if (known || !labels)
        return known == TAKEN;
    const bool matches = ptap_labels_match(labels, selection->labels);
    ptap_map_put(&selection->label_verdicts, (uintptr_t)labels, matches ? TAKEN : LEFT_OUT);
    return matches;
}

static bool is_other_part(const struct selection *selection, const struct model_event *left,
                          const struct model_event *right)
{
    const struct ptap_recorded_event *one = header_event(selection->header, left->index),
                                     *other = header_event(selection->header, right->index);
    return one && other && left->is_wanted == right->is_wanted &&
           one->attr->type == other->attr->type && one->attr->config != other->attr->config &&
           (uint32_t)one->attr->config == (uint32_t)other->attr->config;
}

static void describe(struct model_event *event, const struct perf_event_attr *attr)
{
    event->interval = attr->freq && attr->sample_freq ? NS_PER_SECOND / attr->sample_freq : 0;
    event->type = attr->type;
    event->config = attr->config;
    event->excludes_user = attr->exclude_user;
    event->excludes_kernel = attr->exclude_kernel;
    event->is_clock = ptap_event_is_clock(attr);
    event->measures_time = event->is_clock || ptap_time_of_sample(attr) > 0;
}

bool ptap_selection_wants(const struct selection *selection,
                          const struct ptap_recorded_event *event)
{
    return !selection->event_name ||
           (event && match_event(event, selection->event_name) == selection->best_match);
}

static uint32_t add_row(struct selection *selection, uint32_t index, const char *own_name)
{
    struct model *model = selection->model;
    const struct ptap_recorded_event *recorded = header_event(selection->header, index);
    const char *asked = selection->event_name;
    struct model_event event = {
        .name = own_name,
        .index = index,
        .is_wanted = ptap_selection_wants(selection, recorded),
    };
    if (recorded)
        describe(&event, recorded->attr);
    char room[NAME_ROOM];
    /* Once one part is asked for by its own name, each goes by its own. */
    if (recorded && (!asked || !strchr(asked, '/')) &&
        !(event.name = ptap_keep_text(&model->strings, common_name(room, recorded))))
        return NO_ROW;

    const uint64_t twin = map_get(&selection->row_of_name, (uintptr_t)event.name);
    if (twin && twin <= selection->earlier_rows) {
        model->events.items[twin - 1].interval = event.interval;
        return (uint32_t)(twin - 1);
    }
    if (twin && is_other_part(selection, &model->events.items[twin - 1], &event))
        return (uint32_t)(twin - 1);
    const bool added =
        array_push(&model->events, event) &&
        ptap_map_put(&selection->row_of_name, (uintptr_t)event.name, model->events.count);
    return added ? (uint32_t)model->events.count - 1 : NO_ROW;
}

uint32_t ptap_selection_add_event(struct selection *selection, uint32_t index)
{
    while (selection->slots.count <= event_slot(index))
        if (!array_push(&selection->slots, (struct event_slot){0}))
            return NO_ROW;
    const struct ptap_recorded_event *recorded = header_event(selection->header, index);
    const char *name =
        ptap_keep_text(&selection->model->strings, recorded ? recorded->name : "[unknown event]");
    const uint32_t row = name ? add_row(selection, index, name) : NO_ROW;
    if (row != NO_ROW)
        selection->slots.items[event_slot(index)] = (struct event_slot){name, row};
    return row;
}
