/* From a reader to a writer. */
#include "base/own_records.h"
#include "file/layouts.h"
#include "file/read/reader.h"
#include "file/write/writer.h"

/* Brings the writer's events up to the reader's, which in pipe mode may come at any time. */
static int copy_events(struct ptap_writer *writer, const struct ptap_reader *reader,
                       struct ptap_error *error)
{
    struct header *header = &writer->header;
    const struct ptap_recorded_event *event;
    for (size_t i = header->events.count; (event = ptap_reader_event(reader, i)); i++) {
        const bool late = writer->stage != DESCRIBING;
        int result;
        if ((late && (result = ptap_writer_prepare(writer, error)) < 0) ||
            (result = ptap_header_add_event(header, event->attr, event->attr->size, error)) < 0 ||
            (result = ptap_header_add_ids(header, i, event->ids, event->id_count, error)) < 0 ||
            (reader->header.events.items[i]->named &&
             (result = ptap_header_name_event(header, i, event->name, strlen(event->name), error)) <
                 0))
            return result;
        struct ptap_recorded_event *copy = &header->events.items[i]->view;
        copy->leader = event->leader;
        if (event->group_name &&
            (result = ptap_header_keep(header, event->group_name, strlen(event->group_name),
                                       &copy->group_name, error)) < 0)
            return result;
        writer->events_changed = true;
        if (late && writer->pipe && (result = ptap_writer_put_attr_record(writer, i, error)) < 0)
            return result;
    }
    return 0;
}

static int copy_feature(struct ptap_writer *writer, struct ptap_reader *reader, uint64_t feature,
                        struct ptap_error *error)
{
    if (feature == 0 || feature >= PTAP_FEATURE_LIMIT || !reader->header.features[feature].present)
        return 0;
    const uint32_t number = (uint32_t)feature;
    /* perf would misread one of its own that is still in the other byte order. */
    const bool garbled =
        reader->stream.swapped && ptap_feature_name(number) && !ptap_can_turn_feature(number);
    if (garbled || ptap_feature_is_derived(number))
        return 0;
    const void *bytes;
    size_t size;
    const int result = ptap_reader_feature(reader, number, &bytes, &size, error);
    return result < 0 ? result : ptap_writer_set_feature(writer, number, bytes, size, error);
}

int ptap_writer_copy_header(struct ptap_writer *writer, struct ptap_reader *reader,
                            struct ptap_error *error)
{
    int result = ptap_writer_check(writer, error);
    if (result == 0 && writer->header.events.count > 0)
        return fail_invalid(error, "%s has events already, so it cannot take another's header",
                            writer->destination.name);
    writer->events_copied = true;
    if (result == 0)
        result = copy_events(writer, reader, error);
    for (uint32_t feature = 0; result == 0 && feature < PTAP_FEATURE_LIMIT; feature++)
        result = copy_feature(writer, reader, feature, error);
    for (size_t i = 0; result == 0 && i < reader->build_ids.count; i++)
        result = ptap_writer_keep_build_id(writer, reader->build_ids.items[i], error);
    return result;
}

static int copy_payload(struct ptap_writer *writer, struct ptap_reader *reader,
                        struct ptap_error *error)
{
    const void *bytes;
    size_t size;
    int result = 0;
    while (writer->payload_left > 0 &&
           ((result = ptap_reader_payload(reader, &bytes, &size, error)) > 0 || result == -EINTR))
        if (result > 0 && (result = ptap_writer_write_payload(writer, bytes, size, error)) < 0)
            return result;
    /* The recording ended within it. The copy ends there too, and reads as cut short. */
    if (result == 0)
        writer->payload_left = 0;
    return MIN(result, 0);
}

int ptap_writer_copy_record(struct ptap_writer *writer, struct ptap_reader *reader,
                            const struct ptap_record *record, struct ptap_error *error)
{
    if (!writer->events_copied)
        return fail_invalid(error, "copy the header to %s before any record",
                            writer->destination.name);
    const bool is_pipe = reader->metadata.flags & PTAP_RECORDING_PIPE;
    if (reader->gave_preamble && record->type != PTAP_RECORD_EVENT_UPDATE &&
        !is_own_record(record->bytes, record->type, record->size))
        return 0;
    if (record->type == PTAP_RECORD_HEADER_ATTR)
        return copy_events(writer, reader, error);
    if (record->type == PTAP_RECORD_HEADER_TRACING_DATA)
        return copy_feature(writer, reader, PTAP_FEATURE_TRACING_DATA, error);
    if (record->type == PTAP_RECORD_HEADER_FEATURE && is_pipe &&
        record->size >= 2 * sizeof(uint64_t))
        return copy_feature(writer, reader, ((const uint64_t *)record->bytes)[1], error);
    const int result = ptap_writer_write(writer, record->bytes, error);
    return result < 0 ? result : copy_payload(writer, reader, error);
}
