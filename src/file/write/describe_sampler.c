#include "file/write/writer.h"

#include <perftap/sampler.h>
#include <stdio.h>

/* On a hybrid CPU, one name makes an event for each type of core. */
static bool shares_name(const struct ptap_events *events, const struct ptap_event_spec *spec)
{
    const struct ptap_event_spec *other;
    for (size_t i = 0; spec->pmu && (other = ptap_events_at(events, i)); i++)
        if (other != spec && other->counter == spec->counter)
            return true;
    return false;
}

static int add_spec(struct ptap_writer *writer, const struct ptap_events *events, size_t index,
                    struct ptap_error *error)
{
    const struct ptap_event_spec *spec = ptap_events_at(events, index);
    const char *name = spec->name;
    char with_pmu[512];
    if (shares_name(events, spec) && !strchr(name, '/')) {
        const int length = (int)strcspn(name, ":");
        snprintf(with_pmu, sizeof with_pmu, "%s/%.*s/%s", spec->pmu, length, name,
                 name + length + (name[length] == ':'));
        name = with_pmu;
    }
    return ptap_writer_add_event(writer, spec->attr, name, NULL, 0,
                                 spec->leader == index ? 0 : PTAP_ADD_TO_GROUP, error);
}

int ptap_writer_add_sampler(struct ptap_writer *writer, struct ptap_sampler *sampler,
                            struct ptap_error *error)
{
    const size_t first = writer->header.events.count;
    const struct ptap_events *events = ptap_sampler_events(sampler);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < ptap_events_count(events); i++)
        result = add_spec(writer, events, i, error);
    const struct ptap_event *event;
    for (size_t i = 0; result >= 0 && (event = ptap_sampler_event(sampler, i)); i++) {
        const struct ptap_event_info *info = ptap_event_describe(event);
        result = ptap_header_add_ids(&writer->header, first + info->index, &info->id, 1, error);
    }
    return MIN(result, 0);
}
