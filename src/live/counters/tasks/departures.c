#include "live/counters/tasks/departures.h"
#include "base/limits.h"
#include "events/list.h"
#include "live/open/event.h"
#include "record/read.h"

#include <stdlib.h>
#include <sys/resource.h>

/* A record of one value takes 48 bytes. */
enum { ALL_DEPARTURE_RINGS = 1024 * KIB, LARGEST_DEPARTURE_RING = 64 * KIB };

void ptap_departures_request(struct event_set_request *request)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    request->by_cpu_up_to = (size_t)MIN(limit.rlim_cur / 4, (rlim_t)LIMIT_DEPARTURE_RINGS);
    request->with_anchors = true;
    for (size_t i = 0; i < ptap_events_count(request->events); i++) {
        struct perf_event_attr *attr = ptap_events_attr(request->events, i);
        attr->inherit_stat = 1;
        attr->read_format |= PERF_FORMAT_ID;
    }
}

/* Other records would be written from several CPUs at once. */
static bool writes_only_departures(const struct perf_event_attr *attr)
{
    return attr->inherit && !attr->sample_period && !attr->task && !attr->comm && !attr->mmap &&
           !attr->mmap2 && !attr->mmap_data && !attr->context_switch;
}

int ptap_departures_open(struct departures *departures, const struct event_set *set,
                         struct ptap_error *error)
{
    const size_t count =
        set->cpus.count ? MIN(set->events.count, (size_t)LIMIT_DEPARTURE_RINGS) : 0;
    if (!array_reserve(&departures->rings, count))
        return fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct ptap_ring_options options = {
            .size = sizeof options,
            .ring_size = MIN(ALL_DEPARTURE_RINGS / count, (size_t)LARGEST_DEPARTURE_RING)};
        struct ptap_event *event = set->events.items[i];
        struct ptap_ring *ring = NULL;
        if (writes_only_departures(event->info.attr) &&
            ptap_ring_open(&ring, event, &options, NULL) < 0)
            break;
        departures->rings.items[departures->rings.count++] = ring;
    }
    return 0;
}

void ptap_departures_close(struct departures *departures)
{
    for (size_t i = 0; i < departures->rings.count; i++)
        ptap_ring_close(departures->rings.items[i]);
    free(departures->rings.items);
    free(departures->list.items);
}

/* A member's record has what is left of its group, among which its id tells its own value. */
static bool decode_departure(struct departure *departure, const struct ptap_event *event,
                             const struct perf_event_header *header)
{
    struct cursor cursor = cursor_over(header + 1, header->size - sizeof *header, false);
    struct ptap_read read;
    struct ptap_read_value value;
    cursor_u32(&cursor);
    departure->tid = (pid_t)cursor_u32(&cursor);
    if (header->type != PERF_RECORD_READ ||
        !ptap_read_decode(&read, &cursor, event->info.attr->read_format))
        return false;
    for (size_t i = 0; ptap_read_get(&read, i, &value) == 0; i++) {
        departure->reading =
            (struct count_reading){value.value, read.time_enabled, read.time_running};
        if (value.id == event->info.id)
            return true;
    }
    return false;
}

int ptap_departures_collect(struct departures *departures, const struct event_set *set,
                            struct ptap_error *error)
{
    int result = 0;
    departures->list.count = 0;
    for (size_t i = 0; result == 0 && i < departures->rings.count; i++) {
        struct ptap_ring *ring = departures->rings.items[i];
        struct departure departure = {.event = i};
        const struct perf_event_header *header;
        while (ring && (result = ptap_ring_next(ring, &header, error)) > 0)
            if (decode_departure(&departure, set->events.items[i], header) &&
                !array_push(&departures->list, departure))
                return fail_memory(error);
    }
    return result;
}
