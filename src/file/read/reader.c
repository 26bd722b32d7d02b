#include "file/read/reader.h"
#include "base/attr.h"
#include "base/limits.h"
#include "base/sample_format.h"
#include "file/tracepoints/tracepoints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const struct ptap_metadata no_metadata = {
    .cpus_available = PTAP_UNKNOWN,
    .cpus_online = PTAP_UNKNOWN,
    .total_memory = PTAP_UNKNOWN,
    .first_sample_time = PTAP_UNKNOWN,
    .last_sample_time = PTAP_UNKNOWN,
    .clockid = PTAP_UNKNOWN,
    .clock_time = PTAP_UNKNOWN,
    .wall_clock_time = PTAP_UNKNOWN,
};

static const struct perf_event_attr *recorded_member(const void *header, size_t leader,
                                                     size_t index)
{
    const struct ptap_recorded_event *event = header_event(header, index);
    return event && event->leader == leader ? event->attr : NULL;
}

int ptap_reader_teach_ids(struct ptap_reader *reader, size_t index, struct ptap_error *error)
{
    struct header_event *event = reader->header.events.items[index];
    int result = 0;
    /* As in evlist__event2evsel(): what perf makes up has the id 0 and the first event's layout. */
    if (index == 0 && event->ids_decodable == 0)
        result = ptap_decoder_add_id(reader->decoder, 0, 0, error);
    while (result >= 0 && event->ids_decodable < event->view.id_count) {
        const uint64_t id = event->ids[event->ids_decodable++];
        result = id ? ptap_decoder_add_id(reader->decoder, index, id, error) : 0;
    }
    return result;
}

int ptap_reader_teach_events(struct ptap_reader *reader, struct ptap_error *error)
{
    uint64_t shared_branch_type = 0;
    for (; reader->events_decodable < reader->header.events.count; reader->events_decodable++) {
        const size_t index = reader->events_decodable;
        const struct ptap_recorded_event *event = header_event(&reader->header, index);
        /* What a newer kernel has beyond the decoder's room cannot change a record's layout. */
        union attr copy;
        memcpy(&copy, event->attr, sizeof copy);
        copy.attr.size = MIN(copy.attr.size, sizeof copy);
        if (event->leader == index)
            shared_branch_type = group_branch_type(recorded_member, &reader->header, index);
        copy.attr.branch_sample_type |= shared_branch_type;
        const size_t time_at = sample_head_offset(event->attr->sample_type, PERF_SAMPLE_TIME);
        reader->order.sample_time_at =
            index == 0 || time_at == reader->order.sample_time_at ? time_at : 0;
        struct ptap_error cause;
        if (ptap_decoder_add(reader->decoder, &copy.attr, &cause) < 0)
            return fail(error, -cause.code, (enum ptap_reason)cause.reason,
                        "cannot read the event %s of %s: %s", event->name, reader->source.path,
                        cause.message);
        const int result = ptap_reader_teach_ids(reader, index, error);
        if (result < 0)
            return result;
    }
    return 0;
}

static int open_decoder(const struct ptap_reader *reader, struct ptap_decoder **decoder,
                        struct ptap_error *error)
{
    const struct ptap_decoder_options options = {
        .size = sizeof options, .flags = reader->stream.swapped ? PTAP_DECODER_SWAPPED : 0};
    return ptap_decoder_open(decoder, &options, error);
}

static int start(struct ptap_reader *reader, const char *path,
                 const struct ptap_reader_options *options, struct ptap_error *error)
{
    int fd = options->flags & PTAP_READER_USE_FD ? options->fd : -1;
    if (fd < 0 && options->flags & PTAP_READER_USE_FD)
        return fail_invalid(error, "options.fd is %d, which is no descriptor", fd);
    if (fd < 0 && !path)
        return fail_invalid(error, "the path of the recording is NULL");
    if (fd < 0 && strcmp(path, "-") == 0) {
        fd = STDIN_FILENO;
        path = "standard input";
    }
    int result;
    if ((result = ptap_tracepoints_open(&reader->tracepoints, NULL, error)) < 0 ||
        (result = ptap_source_open(reader, path ? path : "the recording", fd, error)) < 0 ||
        (result = ptap_reader_read_header(reader, error)) < 0 ||
        (result = open_decoder(reader, &reader->decoder, error)) < 0)
        return result;
    const uint32_t memory = options->order_memory ? options->order_memory : LIMIT_ORDER_MEMORY;
    enum { BLOCKS_IN_TRANSIT = 3 }; /* The file's, the inflater's, and the last record's. */
    reader->by_time = options->flags & PTAP_READER_TIME_ORDER;
    reader->order.decoder = reader->decoder;
    reader->order.swapped = reader->stream.swapped;
    reader->order.block_budget = memory / BLOCK_SIZE + BLOCKS_IN_TRANSIT;
    reader->opened = true;
    reader->stream.file.waits = !(options->flags & PTAP_READER_USE_FD);
    return ptap_reader_teach_events(reader, error);
}

int ptap_reader_open(struct ptap_reader **reader, const char *path,
                     const struct ptap_reader_options *options, struct ptap_error *error)
{
    const uint32_t known_flags = PTAP_READER_TIME_ORDER | PTAP_READER_USE_FD;
    struct ptap_reader_options own;
    int result;
    *reader = NULL;
    if ((result = ptap_options_copy(&own, sizeof own, options, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own.flags, known_flags, "options.flags", error)) < 0)
        return result;
    struct ptap_reader *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(error);
    made->metadata = no_metadata;
    made->findings.flags = &made->metadata.flags;
    if ((result = start(made, path, &own, error)) < 0) {
        ptap_reader_close(made);
        return result;
    }
    *reader = made;
    return 0;
}

void ptap_reader_close(struct ptap_reader *reader)
{
    if (!reader)
        return;
    ptap_order_free(&reader->order);
    ptap_file_stream_free(&reader->stream);
    ptap_block_pool_free(&reader->pool);
    ptap_source_close(&reader->source);
    ptap_decoder_close(reader->decoder);
    ptap_decoder_close(reader->bare_decoder);
    ptap_tracepoints_close(reader->tracepoints);
    ptap_header_free(&reader->header);
    ptap_notes_free(&reader->findings.notes);
    ptap_map_free(&reader->first_ids);
    free(reader->build_ids.items);
    free(reader->preamble.items);
    free(reader->turned.items);
    free(reader->split.items);
    free(reader);
}

size_t ptap_reader_memory(const struct ptap_reader *reader)
{
    /* What the decoder keeps for an event, and libtraceevent for a byte of a format. */
    enum { LAYOUT_MEMORY = 1536, FORMAT_GROWTH = 5 };
    const struct header *header = &reader->header;
    return header->allocated + header->events.count * LAYOUT_MEMORY +
           header->id_count * MAP_MEMORY_PER_KEY + reader->split.capacity +
           reader->tracepoints->parsed_size * FORMAT_GROWTH + reader->pool.used * BLOCK_SIZE +
           ZSTD_sizeof_DCtx(reader->stream.inflater.context);
}

/* The notes that sum up, once the last record has been given. */
static int conclude(struct ptap_reader *reader, struct ptap_error *error)
{
    ptap_block_pool_free(&reader->pool); /* What the caller does next may need the memory. */
    if (reader->order.late_count > 0) {
        struct ptap_error note;
        ptap_error_set(&note, ERANGE, PTAP_REASON_OUT_OF_ORDER, reader->order.late_offset,
                       "%s: %" PRIu64 " records are out of time order, since they were stored "
                       "later than the recording's round markers allow",
                       reader->source.path, reader->order.late_count);
        const int result = ptap_notes_add(&reader->findings.notes, &note, error);
        if (result < 0)
            return result;
    }
    return ptap_findings_conclude(&reader->findings, error);
}

/* Returns 1 for the next record to give, by either order and from any part. */
static int next_raw(struct ptap_reader *reader, struct raw_record *raw, struct ptap_error *error)
{
    reader->payload_is_tracing_data = false;
    reader->gave_preamble = reader->preamble_given < reader->preamble.count;
    if (reader->gave_preamble) {
        *raw = reader->preamble.items[reader->preamble_given++];
        reader->payload_is_tracing_data = raw->type == PTAP_RECORD_HEADER_TRACING_DATA &&
                                          payload_size(raw->bytes, reader->stream.swapped) > 0;
        return 1;
    }
    int result;
    while ((result = ptap_order_take(&reader->order, raw, error)) == 0 && !reader->ended) {
        result = reader->by_time ? ptap_order_fill(&reader->order, &reader->stream, raw, error)
                                 : ptap_file_stream_next(&reader->stream, raw, error);
        if (result > 0)
            break;
        if (result < 0 || (result = ptap_source_next_part(reader, error)) < 0)
            return result;
        if ((reader->ended = result == 0))
            order_release_all(&reader->order);
    }
    if (result <= 0 || raw->type < PTAP_RECORD_USER_TYPE_START)
        return result == 0 ? conclude(reader, error) : result;
    /* The files of a directory were written side by side, so a round in one says nothing. */
    if (raw->type == PTAP_RECORD_FINISHED_ROUND && reader->source.parts.count == 0)
        order_end_round(&reader->order);
    return (result = ptap_reader_absorb(reader, raw, error)) < 0 ? result : 1;
}

/* perf reads a body without regard to the sample_id after it, so tools get by without one. */
static int decode_bare(struct ptap_reader *reader, const struct raw_record *raw,
                       const struct ptap_record **record, struct ptap_error *error)
{
    if (raw->type == PERF_RECORD_SAMPLE || raw->type == PERF_RECORD_READ)
        return 0;
    const int result =
        reader->bare_decoder ? 0 : open_decoder(reader, &reader->bare_decoder, error);
    if (result < 0)
        return result;
    return ptap_decoder_decode(reader->bare_decoder, raw->bytes, raw->size, record, NULL) >= 0;
}

/* Notes a record that does not decode. Returns 1 if it can be given in part, and 0 to skip it. */
static int salvage(struct ptap_reader *reader, const struct raw_record *raw,
                   const struct ptap_record **record, struct ptap_error *error)
{
    if (ptap_decoder_decode(reader->decoder, raw->bytes, raw->size, record, error) != -EBADMSG)
        return error->code < 0 ? error->code : fail_memory(error);
    const int kept = decode_bare(reader, raw, record, error);
    if (kept < 0)
        return kept;
    const int result =
        kept ? ptap_findings_damage(&reader->findings, raw->offset, error,
                                    "a %s record lacks its sample_id, and so has no time or event",
                                    ptap_record_type_name(raw->type))
             : ptap_findings_damage(&reader->findings, raw->offset, error,
                                    "a damaged record was skipped: %s", error->message);
    return result < 0 ? result : kept;
}

/* `failed` is a record that the fast path could not decode, or NULL. */
__attribute__((noinline)) static int next_slowly(struct ptap_reader *reader, const uint8_t *failed,
                                                 uint32_t size, const struct ptap_record **record,
                                                 struct ptap_error *error)
{
    struct ptap_error *failure = &reader->failure;
    int result = failure->code;
    if (result == 0 && failed) {
        const struct raw_record raw = {
            .bytes = failed,
            .type = record_header(failed, reader->stream.swapped).type,
            .size = size,
            .offset = reader->by_time ? order_offset(&reader->order, size)
                                      : stream_offset(&reader->stream, size),
        };
        result = salvage(reader, &raw, record, failure);
    }
    while (result == 0) {
        struct raw_record raw;
        if ((result = next_raw(reader, &raw, failure)) <= 0)
            break;
        if (ptap_decoder_decode(reader->decoder, raw.bytes, raw.size, record, NULL) < 0)
            result = salvage(reader, &raw, record, failure);
    }
    if (result < 0 && error)
        *error = *failure;
    if (result >= 0 || result == -EINTR || result == -EAGAIN)
        failure->code = 0;
    reader->path = failure->code < 0 || reader->payload_is_tracing_data || reader->gave_preamble
                       ? SLOW_PATH
                   : reader->by_time ? ORDER_PATH
                                     : STREAM_PATH;
    return result;
}

static inline bool take_quickly(struct ptap_reader *reader, struct raw_record *raw)
{
    if (reader->path == STREAM_PATH)
        return stream_take(&reader->stream, raw);
    return reader->path == ORDER_PATH &&
           (likely(reader->order.ready.at != reader->order.ready.end) ||
            ptap_order_make_ready(&reader->order)) &&
           order_take_ready(&reader->order, raw);
}

int ptap_reader_next(struct ptap_reader *reader, const struct ptap_record **record,
                     struct ptap_error *error)
{
    struct raw_record raw;
    if (unlikely(!take_quickly(reader, &raw)))
        return next_slowly(reader, NULL, 0, record, error);
    if (unlikely(ptap_decoder_decode(reader->decoder, raw.bytes, raw.size, record, NULL) < 0))
        return next_slowly(reader, raw.bytes, raw.size, record, error);
    return 1;
}

/* Decodes the samples that start at `*at`, and moves past them. */
static int take_samples(struct ptap_reader *reader, const uint8_t **at, const uint8_t *end,
                        const struct ptap_record **records, size_t capacity)
{
    const size_t count =
        ptap_decoder_decode_samples(reader->decoder, *at, (size_t)(end - *at), records, capacity);
    if (count > 0)
        *at = (const uint8_t *)records[count - 1]->bytes + records[count - 1]->size;
    return (int)count;
}

int ptap_reader_next_batch(struct ptap_reader *reader, const struct ptap_record **records,
                           size_t capacity, struct ptap_error *error)
{
    if (capacity == 0)
        return fail_invalid(error, "a batch needs room for at least one record");
    struct order_run *ready = &reader->order.ready;
    struct input *input = reader->stream.current;
    int count = 0;
    if (reader->path == STREAM_PATH)
        count = take_samples(reader, &input->at, input->end, records, capacity);
    else if (reader->path == ORDER_PATH &&
             (ready->at != ready->end || ptap_order_make_ready(&reader->order)))
        count = take_samples(reader, &ready->at, ready->end, records, capacity);
    return count > 0 ? count : ptap_reader_next(reader, records, error);
}

int ptap_reader_payload(struct ptap_reader *reader, const void **bytes, size_t *size,
                        struct ptap_error *error)
{
    const struct header_feature *tracing_data = &reader->header.features[PTAP_FEATURE_TRACING_DATA];
    if (!reader->payload_is_tracing_data || !tracing_data->present)
        return ptap_file_stream_payload(&reader->stream, bytes, size, error);
    reader->payload_is_tracing_data = false;
    return ptap_reader_feature(reader, PTAP_FEATURE_TRACING_DATA, bytes, size, error) == 0;
}
