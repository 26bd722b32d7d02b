/* The records that stand for a header in pipe mode. Some tools put them in files as well. */
#include "base/error.h"
#include "base/limits.h"
#include "base/own_records.h"
#include "file/layouts.h"
#include "file/read/reader.h"

#include <stdlib.h>

/* Like a feature's parser: it fails `body` for what makes no sense. */
typedef int record_absorber(struct ptap_reader *reader, const struct raw_record *raw,
                            struct cursor *body, struct ptap_error *error);

static int absorb_attr(struct ptap_reader *reader,
                       __attribute__((unused)) const struct raw_record *raw, struct cursor *body,
                       struct ptap_error *error)
{
    struct cursor start = *body;
    cursor_u32(&start);
    const uint32_t claimed = cursor_u32(&start), size = MAX(claimed, PERF_ATTR_SIZE_VER0);
    const void *attr = cursor_bytes(body, size);
    if (body->failed)
        return 0;
    const int index = ptap_header_add_event(&reader->header, attr, size, error);
    if (index < 0)
        return index;
    const size_t id_count = cursor_left(body) / sizeof(uint64_t);
    if (id_count > 0 && !ptap_map_put(&reader->first_ids, load_u64(body->at), (uint64_t)index + 1))
        return fail_memory(error);
    const int result =
        ptap_header_add_ids(&reader->header, (size_t)index, body->at, id_count, error);
    return result < 0 || !reader->opened ? result : ptap_reader_teach_events(reader, error);
}

/* The entries come in the order of the events, but have only a `config` to say whose they are. */
int ptap_reader_parse_event_type(struct ptap_reader *reader, struct cursor *cursor,
                                 struct ptap_error *error)
{
    const uint64_t config = cursor_u64(cursor);
    for (size_t *next = &reader->next_event_type; *next < reader->header.events.count; ++*next) {
        const struct header_event *event = reader->header.events.items[*next];
        if (event->attr->config == config && !event->named)
            return ptap_header_name_event(&reader->header, (*next)++, (const char *)cursor->at,
                                          cursor_left(cursor), error);
    }
    return 0;
}

static int absorb_event_type(struct ptap_reader *reader, const struct raw_record *raw,
                             struct cursor *body, struct ptap_error *error)
{
    return is_own_record(raw->bytes, raw->type, raw->size)
               ? 0
               : ptap_reader_parse_event_type(reader, body, error);
}

static int set_feature(struct ptap_reader *reader, uint32_t number, const void *bytes, size_t size,
                       uint64_t offset, struct ptap_error *error)
{
    /* One can take as long as there are events, however short it is. */
    if (++reader->feature_records > LIMIT_FEATURE_RECORDS)
        return reader->feature_records > LIMIT_FEATURE_RECORDS + 1
                   ? 0
                   : ptap_findings_limit(&reader->findings, offset, error,
                                         "features past the limit of %d are left out",
                                         LIMIT_FEATURE_RECORDS);
    const int result = ptap_header_set_feature(&reader->header, number, bytes, size, error);
    if (result < 0)
        return result;
    reader->header.features[number].place.offset = offset;
    /* The features of events may come before the events, so the preamble's wait for its end. */
    const bool waits = !reader->opened && number != PTAP_FEATURE_NRCPUS;
    return waits ? 0 : ptap_reader_parse_feature(reader, number, offset, error);
}

static int absorb_feature(struct ptap_reader *reader, const struct raw_record *raw,
                          struct cursor *body, struct ptap_error *error)
{
    const uint64_t number = cursor_u64(body);
    /* An empty one is perf's mark after the last. */
    if (number >= PTAP_FEATURE_LIMIT || cursor_left(body) == 0)
        return 0;
    return set_feature(reader, (uint32_t)number, body->at, cursor_left(body), raw->offset, error);
}

static int absorb_tracing_data(struct ptap_reader *reader, const struct raw_record *raw,
                               struct cursor *body, struct ptap_error *error)
{
    const uint32_t size = cursor_u32(body);
    if (size > LIMIT_TRACING_DATA && raw->type != RECORD_SIMPLEPERF_TRACING_DATA)
        return ptap_findings_limit(&reader->findings, raw->offset, error,
                                   "the tracing data is past the limit of %d MiB, so tracepoints "
                                   "lack their fields",
                                   LIMIT_TRACING_DATA >> 20);
    if (body->failed)
        return 0;
    if (reader->stream.payload_left == 0) {
        const void *bytes = cursor_bytes(body, size);
        return bytes
                   ? set_feature(reader, PTAP_FEATURE_TRACING_DATA, bytes, size, raw->offset, error)
                   : 0;
    }
    struct buffer data = {0};
    const void *piece;
    size_t piece_size;
    int result;
    /* What has been read of the data cannot be put back. */
    const bool waited = reader->stream.file.waits;
    reader->stream.file.waits = true;
    while ((result = ptap_file_stream_payload(&reader->stream, &piece, &piece_size, error)) > 0 ||
           result == -EINTR)
        put_bytes(&data, piece, result > 0 ? piece_size : 0);
    reader->stream.file.waits = waited;
    if (result == 0 && data.failed)
        result = fail_memory(error);
    if (result == 0 && data.count == size) {
        result =
            set_feature(reader, PTAP_FEATURE_TRACING_DATA, data.items, size, raw->offset, error);
        reader->payload_is_tracing_data = reader->feature_records <= LIMIT_FEATURE_RECORDS;
    }
    free(data.items);
    return result;
}

static int absorb_build_id(struct ptap_reader *reader, const struct raw_record *raw,
                           struct cursor *body, struct ptap_error *error)
{
    /* The header is still in the file's order. */
    const struct perf_event_header header = record_header(raw->bytes, reader->stream.swapped);
    uint8_t *bytes = reader->turned.items;
    uint8_t stored[sizeof header];
    memcpy(stored, bytes, sizeof header);
    memcpy(bytes, &header, sizeof header);
    *body = cursor_over(bytes, raw->size, false);
    const int result = ptap_reader_parse_build_id(reader, body, error);
    memcpy(bytes, stored, sizeof header);
    return result;
}

static int absorb_event_update(struct ptap_reader *reader,
                               __attribute__((unused)) const struct raw_record *raw,
                               struct cursor *body, struct ptap_error *error)
{
    const uint64_t kind = cursor_u64(body), event = map_get(&reader->first_ids, cursor_u64(body));
    if (kind != EVENT_UPDATE_NAME || event == 0)
        return 0;
    return ptap_header_name_event(&reader->header, (size_t)event - 1, (const char *)body->at,
                                  cursor_left(body), error);
}

static int absorb_simpleperf_ids(struct ptap_reader *reader,
                                 __attribute__((unused)) const struct raw_record *raw,
                                 struct cursor *body, struct ptap_error *error)
{
    int result = 0;
    for (uint64_t count = cursor_u64(body); result >= 0 && count > 0; count--) {
        const uint64_t event = cursor_u64(body), id = cursor_u64(body);
        if (body->failed || event >= reader->events_decodable)
            break;
        if ((result = ptap_header_add_ids(&reader->header, (size_t)event, &id, 1, error)) == 0)
            result = ptap_reader_teach_ids(reader, (size_t)event, error);
    }
    return result;
}

/* Of the records that simpleperf splits, only the tracing data is of use here. */
static int absorb_simpleperf_split(struct ptap_reader *reader, const struct raw_record *raw,
                                   struct cursor *body, struct ptap_error *error)
{
    struct buffer *split = &reader->split;
    struct cursor whole = cursor_over(split->items, split->count, false);
    const uint32_t type = cursor_u32(&whole);
    const bool wanted =
        type == RECORD_SIMPLEPERF_TRACING_DATA || type == PTAP_RECORD_HEADER_TRACING_DATA;
    if (raw->type == RECORD_SIMPLEPERF_SPLIT) {
        if ((wanted || whole.failed) && split->count < LIMIT_TRACING_DATA + LARGEST_RECORD)
            put_bytes(split, body->at, cursor_left(body));
        return split->failed ? fail_memory(error) : 0;
    }
    split->count = 0;
    cursor_u32(&whole);
    return wanted ? absorb_tracing_data(reader, raw, &whole, error) : 0;
}

static const struct absorber {
    uint32_t type;
    bool in_preamble;
    record_absorber *absorb;
} absorbers[] = {
    {PTAP_RECORD_HEADER_ATTR, true, absorb_attr},
    {PTAP_RECORD_HEADER_EVENT_TYPE, true, absorb_event_type},
    {PTAP_RECORD_HEADER_TRACING_DATA, true, absorb_tracing_data},
    {PTAP_RECORD_HEADER_BUILD_ID, true, absorb_build_id},
    {PTAP_RECORD_EVENT_UPDATE, true, absorb_event_update},
    {PTAP_RECORD_HEADER_FEATURE, true, absorb_feature},
    {RECORD_SIMPLEPERF_SPLIT, false, absorb_simpleperf_split},
    {RECORD_SIMPLEPERF_SPLIT_END, false, absorb_simpleperf_split},
    {RECORD_SIMPLEPERF_EVENT_ID, false, absorb_simpleperf_ids},
    {RECORD_SIMPLEPERF_TRACING_DATA, false, absorb_tracing_data},
};

static const struct absorber *find_absorber(uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(absorbers); i++)
        if (absorbers[i].type == type)
            return &absorbers[i];
    return NULL;
}

int ptap_reader_absorb(struct ptap_reader *reader, struct raw_record *raw, struct ptap_error *error)
{
    /* The copy is also what keeps the record while its payload is read. */
    struct buffer *turned = &reader->turned;
    turned->count = 0;
    put_bytes(turned, raw->bytes, raw->size);
    if (turned->failed)
        return fail_memory(error);
    raw->bytes = turned->items;
    struct cursor body = cursor_over(turned->items, raw->size, false);
    cursor_bytes(&body, RECORD_HEADER_SIZE);
    if (reader->stream.swapped)
        ptap_turn_own_record(raw->type, turned->items + RECORD_HEADER_SIZE, cursor_left(&body),
                             reader->metadata.cpus_available);
    const struct absorber *absorber = find_absorber(raw->type);
    const int result = absorber ? absorber->absorb(reader, raw, &body, error) : 0;
    /* Another tool may use simpleperf's numbers for something else. */
    if (result < 0 || !body.failed || !absorber || !absorber->in_preamble)
        return result;
    return ptap_findings_damage(&reader->findings, raw->offset, error,
                                "a record of type %s is damaged", ptap_record_type_name(raw->type));
}

/* Returns 1 if it has read and kept one of the header's records. */
static int read_preamble_record(struct ptap_reader *reader, struct ptap_error *error)
{
    struct input *file = &reader->stream.file;
    int result = ptap_input_need(file, RECORD_HEADER_SIZE, error);
    if (result <= 0 || reader->stream.payload_left > 0)
        return MIN(result, 0);
    const struct perf_event_header header = record_header(file->at, reader->stream.swapped);
    const struct absorber *absorber = find_absorber(header.type);
    if (!absorber || !absorber->in_preamble || header.size < RECORD_HEADER_SIZE)
        return 0;
    struct raw_record raw;
    if ((result = ptap_input_need(file, header.size, error)) <= 0 ||
        (result = ptap_file_stream_next(&reader->stream, &raw, error)) <= 0 ||
        (result = ptap_reader_absorb(reader, &raw, error)) < 0 ||
        (result = ptap_header_keep(&reader->header, raw.bytes, raw.size, &raw.bytes, error)) < 0)
        return result;
    return array_push(&reader->preamble, raw) ? 1 : fail_memory(error);
}

int ptap_reader_read_preamble(struct ptap_reader *reader, struct ptap_error *error)
{
    int result = 1;
    while (result > 0 && reader->preamble.count < 4 * (size_t)LIMIT_EVENTS)
        result = read_preamble_record(reader, error);
    reader->stream.current = &reader->stream.nowhere;
    for (uint32_t number = 0; result >= 0 && number < PTAP_FEATURE_LIMIT; number++)
        if (reader->header.features[number].present)
            result = ptap_reader_parse_feature(reader, number,
                                               reader->header.features[number].place.offset, error);
    return result;
}
