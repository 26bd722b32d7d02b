#include "file/writer.h"

#include <perftap/sampler.h>

int ptap_writer_add_sampler(struct ptap_writer *writer, struct ptap_sampler *sampler,
                            struct ptap_error *error)
{
    const size_t first = writer->header.events.count;
    const struct ptap_events *events = ptap_sampler_events(sampler);
    int result = 0;
    const struct ptap_event_spec *spec;
    for (size_t i = 0; result >= 0 && (spec = ptap_events_at(events, i)); i++)
        result = ptap_writer_add_event(writer, spec->attr, spec->name, NULL, 0,
                                       spec->leader == i ? 0 : PTAP_ADD_TO_GROUP, error);
    const struct ptap_event *event;
    for (size_t i = 0; result >= 0 && (event = ptap_sampler_event(sampler, i)); i++) {
        const struct ptap_event_info *info = ptap_event_info(event);
        result = ptap_header_add_ids(&writer->header, first + info->index, &info->id, 1, error);
    }
    return MIN(result, 0);
}
