/*
 * A file is laid out as: header, ids, attrs, features, their table, data, table, features. Until
 * the finish, both tables point to the first copy of the features. perf reads the one after the
 * data. perftap reads the one before it, since each batch of records starts by overwriting the
 * other.
 */
#include "file/write/writer.h"

#include <stdlib.h>

/* `base` is where in the file the buffer starts. */
static void put_events(struct ptap_writer *writer, uint64_t base, struct file_header *file)
{
    struct buffer *buffer = &writer->unwritten;
    const size_t attr_size = ptap_writer_attr_size(writer);
    struct file_section ids = {.offset = base + buffer->count};
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = header_event(&writer->header, i)); i++)
        put_bytes(buffer, event->ids, event->id_count * sizeof *event->ids);
    file->attr_size = attr_size + sizeof ids;
    file->attrs.offset = base + buffer->count;
    file->attrs.size = file->attr_size * writer->header.events.count;
    for (size_t i = 0; (event = header_event(&writer->header, i)); i++) {
        ids = (struct file_section){ids.offset + ids.size, event->id_count * sizeof *event->ids};
        ptap_put_attr(buffer, event->attr, attr_size);
        put_bytes(buffer, &ids, sizeof ids);
    }
    writer->events_changed = false;
}

/* Other tools' features can be megabytes, which an unfinished recording does without. */
static bool waits_for_end(const struct ptap_writer *writer, uint32_t feature)
{
    return writer->stage != FINISHED && feature != PTAP_FEATURE_TRACING_DATA &&
           writer->header.features[feature].place.size > PIECE_SIZE;
}

/* Puts the features into `bytes`, and their places, as if those began at `base`, into `table`. */
static void put_features(struct ptap_writer *writer, struct buffer *bytes, uint64_t base,
                         struct file_header *file)
{
    writer->table.count = 0;
    memset(file->features, 0, sizeof file->features);
    for (uint32_t feature = 0; feature < PTAP_FEATURE_LIMIT; feature++) {
        const size_t start = bytes->count;
        if (waits_for_end(writer, feature) || !ptap_writer_put_feature(writer, feature, bytes))
            continue;
        file->features[feature / 64] |= UINT64_C(1) << feature % 64;
        const struct file_section place = {base + start, bytes->count - start};
        put_bytes(&writer->table, &place, sizeof place);
    }
    put_bytes(bytes, NULL, (size_t) - (base + bytes->count) % sizeof(uint64_t));
    bytes->failed |= writer->table.failed;
}

void ptap_writer_put_file_start(struct ptap_writer *writer)
{
    struct buffer *buffer = &writer->unwritten;
    writer->file = (struct file_header){.magic = FILE_MAGIC, .size = sizeof writer->file};
    put_bytes(buffer, NULL, sizeof writer->file);
    put_events(writer, 0, &writer->file);
    put_features(writer, buffer, 0, &writer->file);
    put_bytes(buffer, writer->table.items, writer->table.count);
    writer->file.data.offset = buffer->count;
}

void ptap_writer_put_file_end(struct ptap_writer *writer, struct file_header *file)
{
    struct buffer *buffer = &writer->unwritten, features = {0};
    const uint64_t base = file->data.offset + file->data.size;
    /* The first pass tells how long the table is, and so where the features start. */
    put_features(writer, &features, 0, file);
    features.count = 0;
    put_features(writer, &features, base + writer->table.count, file);
    put_bytes(buffer, writer->table.items, writer->table.count);
    put_bytes(buffer, features.items, features.count);
    buffer->failed |= features.failed;
    free(features.items);
    if (writer->events_changed)
        put_events(writer, base, file);
}

int ptap_writer_put_attr_record(struct ptap_writer *writer, size_t index, struct ptap_error *error)
{
    /* perf before 6.6 takes a piped attr to be as long as its own, which from 5.13 on is this. */
    enum { USUAL_ATTR_SIZE = 128 };
    const struct ptap_recorded_event *event = header_event(&writer->header, index);
    const size_t attr_size = MAX(event->attr->size, USUAL_ATTR_SIZE);
    const size_t ids_size = event->id_count * sizeof *event->ids;
    size_t used = attr_size;
    while (used > USUAL_ATTR_SIZE && ((const uint8_t *)event->attr)[used - 1] == 0)
        used--;
    used = (size_t)align_up(used, sizeof(uint64_t));
    if (RECORD_HEADER_SIZE + used + ids_size > LARGEST_RECORD)
        return fail_limit(error,
                          "%s is open %zu times, which is more ids than pipe mode can hold; "
                          "record to a file",
                          event->name, event->id_count);
    put_record_header(&writer->unwritten, PTAP_RECORD_HEADER_ATTR,
                      RECORD_HEADER_SIZE + used + ids_size);
    ptap_put_attr(&writer->unwritten, event->attr, used);
    put_bytes(&writer->unwritten, event->ids, ids_size);
    return 0;
}

static void put_name_record(struct ptap_writer *writer, const struct ptap_recorded_event *event)
{
    const size_t size = RECORD_HEADER_SIZE + 2 * sizeof(uint64_t) + padded_length(event->name);
    if (event->id_count == 0 || size > LARGEST_RECORD)
        return;
    put_record_header(&writer->unwritten, PTAP_RECORD_EVENT_UPDATE, size);
    put_u64(&writer->unwritten, EVENT_UPDATE_NAME);
    put_u64(&writer->unwritten, event->ids[0]);
    put_padded(&writer->unwritten, event->name, padded_length(event->name));
}

static void put_tracing_data_record(struct buffer *buffer, const struct buffer *data)
{
    const size_t padded = (size_t)align_up(data->count, sizeof(uint64_t));
    put_record_header(buffer, PTAP_RECORD_HEADER_TRACING_DATA,
                      RECORD_HEADER_SIZE + sizeof(uint64_t));
    put_u32(buffer, padded);
    put_u32(buffer, 0);
    put_bytes(buffer, data->items, data->count);
    put_bytes(buffer, NULL, padded - data->count);
}

int ptap_writer_put_feature_record(struct ptap_writer *writer, uint32_t feature,
                                   struct ptap_error *error)
{
    struct buffer *buffer = &writer->unwritten, bytes = {0};
    const bool present = ptap_writer_put_feature(writer, feature, &bytes) && bytes.count > 0;
    const size_t size = RECORD_HEADER_SIZE + sizeof(uint64_t) + bytes.count;
    int result = 0;
    if (present && feature == PTAP_FEATURE_TRACING_DATA) {
        put_tracing_data_record(buffer, &bytes);
    } else if (present && size <= LARGEST_RECORD) {
        put_record_header(buffer, PTAP_RECORD_HEADER_FEATURE, size);
        put_u64(buffer, feature);
        put_bytes(buffer, bytes.items, bytes.count);
    } else if (present && feature != PTAP_FEATURE_EVENT_DESC) {
        result = fail_limit(error,
                            "the header's feature %u takes %zu bytes, which is more than pipe mode "
                            "can hold; write to a file",
                            feature, bytes.count);
    }
    buffer->failed |= bytes.failed;
    free(bytes.items);
    return result;
}

int ptap_writer_put_pipe_start(struct ptap_writer *writer, struct ptap_error *error)
{
    put_u64(&writer->unwritten, FILE_MAGIC);
    put_u64(&writer->unwritten, PIPE_HEADER_SIZE);
    int result = 0;
    for (size_t i = 0; result == 0 && i < writer->header.events.count; i++)
        result = ptap_writer_put_attr_record(writer, i, error);
    for (uint32_t feature = 0; result == 0 && feature < PTAP_FEATURE_LIMIT; feature++)
        if (feature != PTAP_FEATURE_TRACING_DATA)
            result = ptap_writer_put_feature_record(writer, feature, error);
    /* perf report waits for this to put the events in a group, and to end --header-only. */
    put_record_header(&writer->unwritten, PTAP_RECORD_HEADER_FEATURE,
                      RECORD_HEADER_SIZE + sizeof(uint64_t));
    put_u64(&writer->unwritten, FEATURE_END_MARK);
    /* perf names a pipe's events by these, and so does perftap if EVENT_DESC did not fit. */
    for (size_t i = 0; i < writer->header.events.count; i++)
        if (writer->header.events.items[i]->named)
            put_name_record(writer, header_event(&writer->header, i));
    if (result == 0)
        result = ptap_writer_put_feature_record(writer, PTAP_FEATURE_TRACING_DATA, error);
    return result;
}
