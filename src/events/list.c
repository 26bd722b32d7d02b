#include "events/list.h"
#include "base/limits.h"
#include "events/entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void free_entry(struct event_entry *entry)
{
    free((void *)entry->spec.name);
    free((void *)entry->spec.cpus);
    free((void *)entry->spec.filter);
    free((void *)entry->spec.unit);
    free((void *)entry->spec.pmu);
    free((void *)entry->probe_target);
    free(entry);
}

static void *copy_bytes(const void *bytes, size_t size, bool *failed)
{
    void *copy = bytes ? malloc(size) : NULL;
    *failed |= bytes && !copy;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static char *copy_text(const char *text, bool *failed)
{
    return text ? copy_bytes(text, strlen(text) + 1, failed) : NULL;
}

static struct event_entry *copy_entry(const struct event_entry *model)
{
    bool failed = false;
    struct event_entry *entry = copy_bytes(model, sizeof *model, &failed);
    if (!entry)
        return NULL;
    struct ptap_event_spec *spec = &entry->spec;
    spec->attr = &entry->attr.attr;
    spec->name = copy_text(spec->name, &failed);
    spec->cpus = copy_bytes(spec->cpus, spec->cpu_count * sizeof *spec->cpus, &failed);
    spec->filter = copy_text(spec->filter, &failed);
    spec->unit = copy_text(spec->unit ? spec->unit : "", &failed);
    spec->pmu = copy_text(spec->pmu, &failed);
    spec->scale = spec->scale > 0 ? spec->scale : 1;
    entry->attr.attr.size = MAX(entry->attr.attr.size, ATTR_KNOWN_SIZE);
    entry->probe_target = copy_text(model->probe_target, &failed);
    if (model->probe_target && model->attr.attr.config1 == (uintptr_t)model->probe_target)
        entry->attr.attr.config1 = (uintptr_t)entry->probe_target;
    if (!failed)
        return entry;
    free_entry(entry);
    return NULL;
}

int ptap_events_append(struct ptap_events *events, const struct event_entry *model,
                       struct ptap_error *error)
{
    if (events->entries.count >= LIMIT_EVENTS)
        return fail_limit(error, "a list holds at most %d events", LIMIT_EVENTS);
    if (!array_reserve(&events->entries, events->entries.count + 1))
        return fail_memory(error);
    struct event_entry *entry = copy_entry(model);
    if (!entry)
        return fail_memory(error);
    entry->spec.leader = events->entries.count;
    entry->spec.counter = events->counter_count++;
    events->entries.items[events->entries.count++] = entry;
    return 0;
}

void ptap_events_remove(struct ptap_events *events, size_t first, size_t count)
{
    struct event_entry **entries = events->entries.items;
    for (size_t i = first; i < first + count; i++)
        free_entry(entries[i]);
    events->entries.count -= count;
    for (size_t i = first; i < events->entries.count; i++)
        entries[i] = entries[i + count];
}

void ptap_events_drop_last(struct ptap_events *events)
{
    ptap_events_remove(events, events->entries.count - 1, 1);
    events->counter_count--;
}

void ptap_events_share_counter(struct ptap_events *events, size_t first)
{
    for (size_t i = first; i < events->entries.count; i++) {
        events->entries.items[i]->spec.counter = events->entries.items[first]->spec.counter;
        events->counter_count = events->entries.items[first]->spec.counter + 1;
    }
}

int ptap_entry_set(struct event_entry *entry, enum ptap_attr_field field, uint64_t value,
                   struct ptap_error *error)
{
    const int result = ptap_attr_set(&entry->attr.attr, field, value, error);
    if (result == 0 && field == PTAP_ATTR_INHERIT)
        entry->forbids_inherit = !value;
    return result;
}

int ptap_entry_set_text(const char **owned, const char *text, size_t length,
                        struct ptap_error *error)
{
    char *copy = text ? strndup(text, length) : NULL;
    if (text && !copy)
        return fail_memory(error);
    free((void *)*owned);
    *owned = copy;
    return 0;
}

void ptap_events_close(struct ptap_events *events)
{
    if (!events)
        return;
    ptap_events_remove(events, 0, events->entries.count);
    free(events->entries.items);
    free(events);
}

void ptap_events_set_finder(struct ptap_events *events, ptap_function_finder *finder)
{
    events->finder = finder;
}

int ptap_events_add(struct ptap_events *events, const struct perf_event_attr *attr,
                    const char *name, uint32_t flags, struct ptap_error *error)
{
    const size_t index = events->entries.count;
    int result = ptap_options_check_flags(flags, PTAP_ADD_TO_GROUP, "flags", error);
    if (result < 0)
        return result;
    if (!attr)
        return fail_invalid(error, "attr is NULL");
    if (flags & PTAP_ADD_TO_GROUP && index == 0)
        return fail_invalid(error, "the first event of a list has no group to join");

    char numbers[sizeof "type=4294967295,config=0xffffffffffffffff"];
    struct event_entry model = {.spec.name = name ? name : numbers};
    if ((result = attr_copy(&model.attr, attr, error)) < 0)
        return result;
    snprintf(numbers, sizeof numbers, "type=%" PRIu32 ",config=%#" PRIx64, model.attr.attr.type,
             (uint64_t)model.attr.attr.config);
    if ((result = ptap_events_append(events, &model, error)) < 0)
        return result;
    if (flags & PTAP_ADD_TO_GROUP)
        events->entries.items[index]->spec.leader = events->entries.items[index - 1]->spec.leader;
    return (int)index;
}

size_t ptap_events_count(const struct ptap_events *events)
{
    return events->entries.count;
}

const struct ptap_event_spec *ptap_events_at(const struct ptap_events *events, size_t index)
{
    return index < events->entries.count ? &events->entries.items[index]->spec : NULL;
}

struct perf_event_attr *ptap_events_attr(struct ptap_events *events, size_t index)
{
    return &events->entries.items[index]->attr.attr;
}

bool ptap_events_forbids_inherit(const struct ptap_events *events, size_t index)
{
    return events->entries.items[index]->forbids_inherit;
}

bool ptap_events_forbids_branches(const struct ptap_events *events, size_t index)
{
    return events->entries.items[index]->forbids_branches;
}

bool ptap_events_borrows_cpus(const struct ptap_events *events, size_t index)
{
    const struct event_entry *entry = events->entries.items[index];
    return entry->placement == PLACEMENT_ANY && entry->spec.cpus;
}

int ptap_events_rename(struct ptap_events *events, size_t index, const char *name,
                       struct ptap_error *error)
{
    return ptap_entry_set_text(&events->entries.items[index]->spec.name, name, strlen(name), error);
}

/* Turns an index, which may be PTAP_ALL_EVENTS, into the range from `*index` to `*end`. */
static int select_range(const struct ptap_events *events, size_t *index, size_t *end,
                        struct ptap_error *error)
{
    const bool all = *index == PTAP_ALL_EVENTS;
    *end = all ? events->entries.count : *index + 1;
    *index = all ? 0 : *index;
    if (*end > events->entries.count)
        return fail_invalid(error, "there is no event %zu in a list of %zu", *index,
                            events->entries.count);
    return 0;
}

int ptap_events_set(struct ptap_events *events, size_t index, enum ptap_attr_field field,
                    uint64_t value, struct ptap_error *error)
{
    size_t end;
    int result = select_range(events, &index, &end, error);
    for (; result >= 0 && index < end; index++)
        result = ptap_entry_set(events->entries.items[index], field, value, error);
    return result;
}

int ptap_events_set_filter(struct ptap_events *events, size_t index, const char *filter,
                           struct ptap_error *error)
{
    size_t end;
    int result = select_range(events, &index, &end, error);
    for (; result >= 0 && index < end; index++)
        result = ptap_entry_set_text(&events->entries.items[index]->spec.filter, filter,
                                     filter ? strlen(filter) : 0, error);
    return result;
}
