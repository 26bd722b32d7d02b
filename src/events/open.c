/* Making a list, from text or as a copy of another. */
#include "events/entry.h"
#include "events/list.h"

#include <stdlib.h>

int ptap_events_open(struct ptap_events **events, const char *text, struct ptap_error *error)
{
    if (!(*events = calloc(1, sizeof **events)))
        return fail_memory(error);
    const int result = text ? ptap_events_parse(*events, text, error) : 0;
    if (result < 0) {
        ptap_events_close(*events);
        *events = NULL;
    }
    return result;
}

static int copy_list(struct ptap_events *copy, const struct ptap_events *given,
                     struct ptap_error *error)
{
    for (size_t i = 0; i < given->entries.count; i++) {
        const struct event_entry *model = given->entries.items[i];
        const int result = ptap_events_append(copy, model, error);
        if (result < 0)
            return result;
        copy->entries.items[i]->spec.leader = model->spec.leader;
        copy->entries.items[i]->spec.counter = model->spec.counter;
    }
    copy->counter_count = given->counter_count;
    return 0;
}

int ptap_events_take(struct ptap_events **events, const char *text, const struct ptap_events *given,
                     struct ptap_error *error)
{
    *events = NULL;
    if (text && given)
        return fail_invalid(error, "give event text or a list of events, not both");
    if (!text && (!given || given->entries.count == 0))
        return fail_invalid(error, "no events were given; name one, such as task-clock");
    int result = ptap_events_open(events, text, error);
    if (result >= 0 && given && (result = copy_list(*events, given, error)) < 0) {
        ptap_events_close(*events);
        *events = NULL;
    }
    return result;
}
