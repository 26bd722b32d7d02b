#include "events/list.h"
#include "live/counters/counters.h"
#include "live/open/event.h"

#include <stdlib.h>

int ptap_yardsticks_request(struct event_set_request *request, struct ptap_error *error)
{
    struct ptap_target target;
    if (ptap_options_copy(&target, sizeof target, request->target, "target", NULL) < 0)
        return 0;
    const bool leaves_out_cpus = target.scope < PTAP_SCOPE_CPUS && target.cpu_count > 0;
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(request->events, i)); i++)
        request->has_yardstick |=
            spec_is_hardware(spec) &&
            (leaves_out_cpus || ptap_events_at(request->events, spec->leader)->attr->pinned);
    if (!request->has_yardstick)
        return 0;
    struct opening dummy = ptap_event_dummy("");
    dummy.attr.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const int result = ptap_events_add(request->events, &dummy.attr.attr, "dummy:u", 0, error);
    return MIN(result, 0);
}

int ptap_yardsticks_adopt(struct ptap_counters *counters, struct ptap_error *error)
{
    struct yardsticks *yardsticks = &counters->yardsticks;
    struct event_set *set = &counters->set;
    struct ptap_events *events = counters->events;
    if (!array_reserve(&yardsticks->list, set->events.count))
        return fail_memory(error);
    size_t kept = 0;
    for (size_t i = 0; i < set->events.count; i++) {
        struct ptap_event *event = set->events.items[i];
        if (event->info.index + 1 < ptap_events_count(events)) {
            set->events.items[kept++] = event;
            continue;
        }
        yardsticks->list.items[yardsticks->list.count++] = (struct yardstick){event, kept};
    }
    set->events.count = kept;
    ptap_events_drop_last(events);
    return 0;
}

void ptap_yardsticks_close(struct yardsticks *yardsticks)
{
    for (size_t i = 0; i < yardsticks->list.count; i++)
        ptap_event_close(yardsticks->list.items[i].event);
    free(yardsticks->list.items);
}

int ptap_yardsticks_read(struct yardsticks *yardsticks, struct ptap_error *error)
{
    for (size_t i = 0; i < yardsticks->list.count; i++) {
        const struct ptap_read *read;
        const int result = ptap_event_read(yardsticks->list.items[i].event, &read, error);
        if (result < 0)
            return result;
        yardsticks->list.items[i].now =
            (struct count_reading){0, read->time_enabled, read->time_running};
    }
    return 0;
}

/* Whether a time is too far below a yardstick's to be the difference between their clocks. */
static bool is_long_gap(uint64_t gap, uint64_t whole)
{
    enum { TOLERANCE = 100 }; /* Before Linux 6.2, hardware events have a clock of their own. */
    return gap > whole / TOLERANCE;
}

/* The time that a pinned event has missed counts as enabled from now on, by moving its zero. */
static void measure_piece(struct ptap_counters *counters, size_t index,
                          const struct yardstick *yardstick)
{
    const struct ptap_event *event = counters->set.events.items[index];
    struct piece *piece = &counters->pieces[index];
    struct piece_reader *source = &counters->sources[index];
    if (piece->is_absent || event->info.attr->inherit != yardstick->event->info.attr->inherit)
        return;
    const uint64_t running = source->zero.running + piece->reading.running;
    piece->is_unshared =
        counters->set.leaves_out_cpus && !counters->direct_reader &&
        !(source->was_shared |=
          is_long_gap(subtract_counted(yardstick->now.running, running), yardstick->now.running));
    const uint64_t enabled = source->zero.enabled + piece->reading.enabled;
    const uint64_t gap = subtract_counted(yardstick->now.enabled, enabled + source->lag);
    source->lag += gap;
    if (event->leader->info.attr->pinned &&
        is_long_gap(gap, yardstick->now.enabled - yardstick->before.enabled)) {
        source->zero.enabled -= gap;
        piece->reading.enabled += gap;
        piece->was_displaced = true;
    }
}

void ptap_yardsticks_apply(struct ptap_counters *counters)
{
    for (size_t i = 0, index = 0; i < counters->yardsticks.list.count; i++) {
        struct yardstick *yardstick = &counters->yardsticks.list.items[i];
        for (; index < yardstick->end; index++)
            measure_piece(counters, index, yardstick);
        yardstick->before = yardstick->now;
    }
}
