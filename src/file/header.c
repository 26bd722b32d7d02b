#include "file/header.h"
#include "base/attr.h"
#include "base/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALLOCATION_OVERHEAD = 32 };

int ptap_header_allocate(struct header *header, uint64_t size, void *pointer,
                         struct ptap_error *error)
{
    if (size > LIMIT_HEADER_SIZE || header->allocated + size > LIMIT_HEADER_SIZE)
        return fail_limit(error, "the recording's header takes more than the limit of %d MiB",
                          LIMIT_HEADER_SIZE >> 20);
    void *memory = calloc(MAX((size_t)size, 1), 1);
    if (!memory || !array_push(&header->allocations, memory)) {
        free(memory);
        return fail_memory(error);
    }
    header->allocated += (size_t)size + ALLOCATION_OVERHEAD;
    memcpy(pointer, &memory, sizeof memory);
    return 0;
}

int ptap_header_keep(struct header *header, const void *bytes, size_t size, void *pointer,
                     struct ptap_error *error)
{
    void *copy;
    const int result = ptap_header_allocate(header, (uint64_t)size + 1, &copy, error);
    if (result < 0)
        return result;
    if (size > 0)
        memcpy(copy, bytes, size);
    memcpy(pointer, &copy, sizeof copy);
    return 0;
}

/* Old and cut recordings have no names. These are perf's, in the order of their `config`. */
static void name_from_attr(const struct perf_event_attr *attr, char *name, size_t capacity)
{
    static const char *const names[][12] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy", "bpf-output",
                                "cgroup-switches"},
    };
    const uint64_t config = attr->config;
    if (attr->type < COUNT_OF(names) && config < COUNT_OF(names[0]) && names[attr->type][config])
        snprintf(name, capacity, "%s", names[attr->type][config]);
    else if (attr->type == PERF_TYPE_RAW)
        snprintf(name, capacity, "r%" PRIx64, config);
    else
        snprintf(name, capacity, "type=%" PRIu32 "/config=%#" PRIx64 "/", attr->type, config);
}

int ptap_header_add_event(struct header *header, const void *attr, size_t size,
                          struct ptap_error *error)
{
    const size_t index = header->events.count;
    if (index == LIMIT_EVENTS)
        return fail_limit(error, "a recording can have at most %d events", LIMIT_EVENTS);
    struct header_event *event;
    int result;
    if ((result = ptap_header_allocate(header, sizeof *event, &event, error)) < 0 ||
        (result = ptap_header_allocate(header, MAX(size, ATTR_CAPACITY), &event->attr, error)) < 0)
        return result;
    /* simpleperf stores more of the struct than the attr's `size` claims. */
    const uint32_t claimed = load_u32((const char *)attr + offsetof(struct perf_event_attr, size));
    size = MIN(size, MAX(claimed, PERF_ATTR_SIZE_VER0));
    memcpy(event->attr, attr, size);
    event->attr->size = (uint32_t)size;
    event->view = (struct ptap_recorded_event){.attr = event->attr, .leader = index};

    char name[64];
    name_from_attr(event->attr, name, sizeof name);
    if ((result = ptap_header_keep(header, name, strlen(name), &event->view.name, error)) < 0)
        return result;
    return array_push(&header->events, event) ? (int)index : fail_memory(error);
}

int ptap_header_add_ids(struct header *header, size_t index, const void *ids, size_t count,
                        struct ptap_error *error)
{
    struct header_event *event = header->events.items[index];
    const size_t had = event->view.id_count;
    if (count == 0)
        return 0;
    if (count > LIMIT_IDS - header->id_count)
        return fail_limit(error, "a recording can have at most %d event ids", LIMIT_IDS);
    if (had + count > event->id_capacity) {
        const size_t capacity = MAX(had + count, 2 * had);
        const int result =
            ptap_header_allocate(header, capacity * sizeof(uint64_t), &event->ids, error);
        if (result < 0)
            return result;
        if (had > 0)
            memcpy(event->ids, event->view.ids, had * sizeof(uint64_t));
        event->view.ids = event->ids;
        event->id_capacity = capacity;
    }
    memcpy(event->ids + had, ids, count * sizeof(uint64_t));
    event->view.id_count += count;
    header->id_count += count;
    return 0;
}

int ptap_header_name_event(struct header *header, size_t index, const char *name, size_t size,
                           struct ptap_error *error)
{
    struct header_event *event = header->events.items[index];
    const size_t length = strnlen(name, size);
    if (length == 0)
        return 0;
    event->named = true;
    return ptap_header_keep(header, name, length, &event->view.name, error);
}

int ptap_header_set_feature(struct header *header, uint32_t number, const void *bytes, size_t size,
                            struct ptap_error *error)
{
    struct header_feature feature = {.place.size = size, .present = true};
    const int result = ptap_header_keep(header, bytes, size, &feature.bytes, error);
    if (result == 0)
        header->features[number] = feature;
    return result;
}

void ptap_header_free(struct header *header)
{
    for (size_t i = 0; i < header->allocations.count; i++)
        free(header->allocations.items[i]);
    free(header->allocations.items);
    free(header->events.items);
}
