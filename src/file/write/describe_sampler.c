/* A sampler's events as a recording has them: with their names, groups and ids. */
#include "base/attr.h"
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

static int add_spec(struct header *header, const struct ptap_events *events, size_t index,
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
    const int result = ptap_header_add_event(header, spec->attr, attr_size(spec->attr), error);
    if (result < 0)
        return result;
    struct header_event *event = header->events.items[index];
    event->attr->size = MAX(event->attr->size, ATTR_KNOWN_SIZE);
    event->view.leader = spec->leader;
    return ptap_header_name_event(header, index, name, strlen(name), error);
}

int ptap_header_describe_sampler(struct header *header, struct ptap_sampler *sampler,
                                 struct ptap_error *error)
{
    const struct ptap_events *events = ptap_sampler_events(sampler);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < ptap_events_count(events); i++)
        result = add_spec(header, events, i, error);
    const struct ptap_event *event;
    for (size_t i = 0; result >= 0 && (event = ptap_sampler_event(sampler, i)); i++) {
        const struct ptap_event_info *info = ptap_event_describe(event);
        result = ptap_header_add_ids(header, info->index, &info->id, 1, error);
    }
    return MIN(result, 0);
}

int ptap_writer_add_events(struct ptap_writer *writer, const struct header *header,
                           struct ptap_error *error)
{
    int result = 0;
    const struct ptap_recorded_event *event;
    for (size_t i = 0; result >= 0 && (event = header_event(header, i)); i++)
        result =
            ptap_writer_add_event(writer, event->attr, event->name, event->ids, event->id_count,
                                  event->leader == i ? 0 : PTAP_ADD_TO_GROUP, error);
    return MIN(result, 0);
}

int ptap_writer_add_sampler(struct ptap_writer *writer, struct ptap_sampler *sampler,
                            struct ptap_error *error)
{
    struct header header = {0};
    int result = ptap_header_describe_sampler(&header, sampler, error);
    if (result >= 0)
        result = ptap_writer_add_events(writer, &header, error);
    ptap_header_free(&header);
    return result;
}
