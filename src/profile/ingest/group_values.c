#include "profile/ingest/group_values.h"

#include <errno.h>

static bool map_event_ids(struct group_values *values, const struct header *header)
{
    const struct ptap_recorded_event *event;
    while ((event = header_event(header, values->events_mapped))) {
        values->events_mapped++;
        for (size_t i = 0; i < event->id_count; i++)
            if (!ptap_map_put(&values->event_of_id, event->ids[i], values->events_mapped))
                return false;
    }
    return true;
}

int ptap_group_value_moved(struct group_values *values, const struct header *header,
                           const struct ptap_record *record, const struct ptap_read_value *member,
                           uint32_t *event, uint64_t *period)
{
    if (!map_event_ids(values, header))
        return -ENOMEM;
    const uint64_t known = map_get(&values->event_of_id, member->id);
    /* An inherited event has a value for each thread. */
    const uint64_t counter =
        record->attr->inherit ? hash_mix(member->id) ^ record->tid : member->id;
    const uint64_t last = MAX(map_get(&values->last_values, counter), 1) - 1;
    if (known == 0 || member->value == last || member->value == UINT64_MAX)
        return 0;
    *event = (uint32_t)(known - 1);
    *period = member->value > last ? member->value - last : member->value;
    return ptap_map_put(&values->last_values, counter, member->value + 1) ? 1 : -ENOMEM;
}

void ptap_group_values_free(struct group_values *values)
{
    ptap_map_free(&values->event_of_id);
    ptap_map_free(&values->last_values);
}
