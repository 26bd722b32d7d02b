/* With `{a,b}:S` only the leader samples. Each member's period is how far its value has moved. */
#ifndef PROFILE_INGEST_GROUP_VALUES_H
#define PROFILE_INGEST_GROUP_VALUES_H

#include "base/map.h"
#include "file/header.h"

#include <perftap/record.h>

/* It starts zeroed. */
struct group_values {
    struct map event_of_id; /* To an event's index + 1. */
    size_t events_mapped;
    struct map last_values; /* From a counter to its value + 1. */
};

/*
 * Looks at one member of a sample's group. Returns 1 with the member's event and period, or 0 if it
 * has not moved, or -ENOMEM.
 */
int ptap_group_value_moved(struct group_values *values, const struct header *header,
                           const struct ptap_record *record, const struct ptap_read_value *member,
                           uint32_t *event, uint64_t *period);

static inline size_t group_values_memory(const struct group_values *values)
{
    return map_memory(&values->event_of_id) + map_memory(&values->last_values);
}

void ptap_group_values_free(struct group_values *values);

#endif
