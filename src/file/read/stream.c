#include "file/read/stream.h"
#include "base/cursor.h"
#include "base/error.h"

#include <inttypes.h>
#include <perftap/record.h>

enum {
    LARGEST_USUAL_TYPE = UINT16_MAX, /* Every known tool's types are below this. */
    /* After damage, so many known records in a row are taken as the way on. */
    CONVINCING_RECORDS = 3,
    /* What a step gives when it has made progress, but has no record yet. */
    GO_ON = 2,
};

void ptap_file_stream_init(struct file_stream *stream, struct block_pool *pool,
                           struct findings *findings)
{
    const struct input empty = {.pool = pool, .name = findings->name, .limit = UINT64_MAX};
    *stream = (struct file_stream){
        .current = &stream->nowhere, .file = empty, .inflater.output = empty, .findings = findings};
}

void ptap_file_stream_free(struct file_stream *stream)
{
    ptap_inflater_end(&stream->inflater);
    input_seek(&stream->file, 0);
}

void ptap_file_stream_start(struct file_stream *stream, int fd, uint64_t offset, uint64_t end)
{
    const bool swapped = stream->swapped;
    ptap_file_stream_free(stream);
    ptap_file_stream_init(stream, stream->file.pool, stream->findings);
    stream->swapped = swapped;
    stream->promised_end = end;
    stream->file.fd = fd;
    stream->file.seekable = true;
    stream->file.end_offset = offset;
    stream->file.limit = end ? end : INT64_MAX;
}

static int cut_short(struct file_stream *stream, uint64_t offset, struct ptap_error *error)
{
    stream->ended = true;
    return ptap_findings_damage(stream->findings, offset, error,
                                "the recording is cut short; the records before this are whole");
}

int ptap_file_stream_payload(struct file_stream *stream, const void **bytes, size_t *size,
                             struct ptap_error *error)
{
    struct input *file = &stream->file;
    if (stream->payload_left == 0)
        return 0;
    const int result = ptap_input_need(file, 1, error);
    if (result < 0)
        return result;
    if (result == 0) {
        stream->payload_left = 0;
        return cut_short(stream, stream->payload_offset, error);
    }
    *bytes = file->at;
    *size = (size_t)MIN(input_left(file), stream->payload_left);
    file->at += *size;
    stream->payload_left -= *size;
    return 1;
}

static int skip_payload(struct file_stream *stream, struct ptap_error *error)
{
    struct input *file = &stream->file;
    /* It seeks to the last byte, whose reading shows whether the payload is whole. */
    if (file->seekable && stream->payload_left - 1 > input_left(file)) {
        const uint64_t offset = input_offset(file);
        input_seek(file, offset + MIN(stream->payload_left - 1, file->limit - offset));
        stream->payload_left = 1;
    }
    const void *bytes;
    size_t size;
    const int result = ptap_file_stream_payload(stream, &bytes, &size, error);
    return result < 0 ? result : GO_ON;
}

/* Returns 1 if known records start `ahead` bytes on: `count` of them, or all up to the end. */
static int records_follow(struct file_stream *stream, size_t ahead, int count,
                          struct ptap_error *error)
{
    struct input *file = &stream->file;
    for (; count > 0; count--) {
        const int result = ptap_input_need(file, ahead + RECORD_HEADER_SIZE, error);
        if (result <= 0)
            return result < 0 ? result : ahead > 0 && input_left(file) == ahead;
        const struct perf_event_header header = record_header(file->at + ahead, stream->swapped);
        if (header.size < RECORD_HEADER_SIZE || !ptap_record_type_name(header.type))
            return 0;
        ahead += header.size;
    }
    return 1;
}

static int lose_the_way(struct file_stream *stream, uint64_t offset)
{
    stream->lost_offset = offset + 1;
    stream->file.at++;
    return GO_ON;
}

/* Tries each byte, since some records' sizes are odd, and the damage may have shifted the rest. */
static int search(struct file_stream *stream, struct ptap_error *error)
{
    struct input *file = &stream->file;
    const uint64_t start = stream->lost_offset - 1;
    const char *what = "are not records and were skipped";
    int result;
    while ((result = records_follow(stream, 0, CONVINCING_RECORDS, error)) == 0 &&
           input_left(file) > 0)
        file->at++;
    if (result < 0)
        return result;
    stream->lost_offset = 0;
    if (result == 0) {
        stream->ended = true;
        what = "at the end are not a whole record: the recording is cut short or damaged";
    }
    result = ptap_findings_damage(stream->findings, start, error, "%" PRIu64 " bytes %s",
                                  input_offset(file) - start, what);
    return result < 0 ? result : GO_ON;
}

static int stop_inflating(struct file_stream *stream, const char *cause, struct ptap_error *error)
{
    const int result = ptap_findings_damage(
        stream->findings, stream->compressed_offset, error,
        "the compressed data is damaged (%s); what is compressed after it cannot be read", cause);
    ptap_inflater_end(&stream->inflater);
    stream->cannot_inflate = true;
    return result < 0 ? result : GO_ON;
}

static int take(struct file_stream *stream, struct input *input, struct raw_record *raw)
{
    const struct perf_event_header header = record_header(input->at, stream->swapped);
    *raw = (struct raw_record){.bytes = input->at, .type = header.type, .size = header.size};
    input->at += header.size;
    stream->current = input;
    raw->offset = stream_offset(stream, header.size);
    return 1;
}

/* Returns 0 if the next record is not in the compressed data so far. */
static int next_inflated(struct file_stream *stream, struct raw_record *raw,
                         struct ptap_error *error)
{
    struct input *output = &stream->inflater.output;
    size_t size = RECORD_HEADER_SIZE;
    if (input_left(output) >= size) {
        size = record_header(output->at, stream->swapped).size;
        if (size < RECORD_HEADER_SIZE)
            return stop_inflating(stream, "a record has no size", error);
        if (input_left(output) >= size && payload_size(output->at, stream->swapped) > 0)
            return stop_inflating(stream, "a record within it has a payload", error);
        if (input_left(output) >= size)
            return take(stream, output, raw);
    }
    if (!stream->inflater.has_more)
        return 0;
    const char *damage;
    const int result = ptap_inflater_run(&stream->inflater, size, &damage, error);
    if (result < 0)
        return result;
    return damage ? stop_inflating(stream, damage, error) : GO_ON;
}

static int open_compressed(struct file_stream *stream, const struct raw_record *raw,
                           struct ptap_error *error)
{
    *stream->findings->flags |= PTAP_RECORDING_COMPRESSED;
    if (stream->cannot_inflate)
        return GO_ON;
    stream->compressed_offset = raw->offset;
    struct cursor body = cursor_over(raw->bytes + RECORD_HEADER_SIZE,
                                     raw->size - RECORD_HEADER_SIZE, stream->swapped);
    const uint64_t size =
        raw->type == PTAP_RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
    const void *bytes = cursor_bytes(&body, size);
    if (body.failed)
        return stop_inflating(stream, "it is longer than its record", error);
    const int result = ptap_inflater_feed(&stream->inflater, bytes, (size_t)size, error);
    return result < 0 ? result : GO_ON;
}

static int reach_end(struct file_stream *stream, struct ptap_error *error)
{
    const uint64_t offset = input_offset(&stream->file);
    if (input_left(&stream->file) > 0 || offset < stream->promised_end)
        return cut_short(stream, offset, error);
    if (input_left(&stream->inflater.output) > 0)
        return cut_short(stream, stream->compressed_offset, error);
    stream->ended = true;
    return 0;
}

static int next_in_file(struct file_stream *stream, struct raw_record *raw,
                        struct ptap_error *error)
{
    struct input *file = &stream->file;
    int result = ptap_input_need(file, RECORD_HEADER_SIZE, error);
    if (result <= 0)
        return result < 0 ? result : reach_end(stream, error);
    const struct perf_event_header header = record_header(file->at, stream->swapped);
    result = header.size < RECORD_HEADER_SIZE ? 0 : ptap_input_need(file, header.size, error);
    if (result > 0 && (header.type == 0 || header.type > LARGEST_USUAL_TYPE))
        result = records_follow(stream, header.size, 1, error);
    if (result <= 0)
        return result < 0 ? result : lose_the_way(stream, input_offset(file));

    take(stream, file, raw);
    stream->payload_left = payload_size(raw->bytes, stream->swapped);
    stream->payload_offset = raw->offset;
    const bool compressed =
        raw->type == PTAP_RECORD_COMPRESSED || raw->type == PTAP_RECORD_COMPRESSED2;
    if (compressed || stream->payload_left > 0)
        stream->current = &stream->nowhere;
    return compressed ? open_compressed(stream, raw, error) : 1;
}

int ptap_file_stream_next(struct file_stream *stream, struct raw_record *raw,
                          struct ptap_error *error)
{
    int result = GO_ON;
    stream->current = &stream->nowhere;
    while (result == GO_ON) {
        if (stream->ended)
            result = 0;
        else if (stream->payload_left > 0)
            result = skip_payload(stream, error);
        else if (stream->lost_offset > 0)
            result = search(stream, error);
        else if ((result = next_inflated(stream, raw, error)) == 0)
            result = next_in_file(stream, raw, error);
    }
    return result;
}
