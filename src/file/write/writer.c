/* The flow of records: in batches, through the compressor, to the destination. */
#include "file/write/writer.h"
#include "base/options.h"
#include "base/own_records.h"
#include "file/descriptor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd_errors.h>

enum {
    KNOWN_FLAGS = PTAP_WRITER_PIPE | PTAP_WRITER_USE_FD | PTAP_WRITER_COMPRESS |
                  PTAP_WRITER_SORTED | PTAP_WRITER_KEEP_OLD,
    DEFAULT_LEVEL = 3,
    HIGHEST_LEVEL = 22,
};

static int set_up(struct ptap_writer *writer, const char *path,
                  const struct ptap_writer_options *options, struct ptap_error *error)
{
    int fd = options->flags & PTAP_WRITER_USE_FD ? options->fd : -1;
    if (fd < 0 && options->flags & PTAP_WRITER_USE_FD)
        return fail_invalid(error, "options.fd is %d, which is no descriptor", fd);
    if (fd < 0 && !path)
        return fail_invalid(error, "the path of the recording is NULL");
    if (options->level > HIGHEST_LEVEL)
        return fail_invalid(error, "the compression level is %" PRIu32 "; choose from 1 to %d",
                            options->level, HIGHEST_LEVEL);
    writer->pipe = options->flags & PTAP_WRITER_PIPE;
    writer->destination.keeps_old = options->flags & PTAP_WRITER_KEEP_OLD;
    writer->sorted = options->flags & PTAP_WRITER_SORTED;
    if (fd < 0 && strcmp(path, "-") == 0) {
        fd = STDOUT_FILENO;
        path = "standard output";
        writer->pipe = true;
    }
    if (options->flags & PTAP_WRITER_COMPRESS) {
        if (!(writer->compressor = ZSTD_createCCtx()))
            return fail_memory(error);
        writer->level = options->level ? options->level : DEFAULT_LEVEL;
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, (int)writer->level);
    }
    const int result =
        ptap_destination_open(&writer->destination, path ? path : "the recording", fd, error);
    writer->pipe |= !writer->destination.seekable;
    return result;
}

int ptap_writer_open(struct ptap_writer **writer, const char *path,
                     const struct ptap_writer_options *options, struct ptap_error *error)
{
    struct ptap_writer_options own;
    int result;
    *writer = NULL;
    if ((result = ptap_options_copy(&own, sizeof own, options, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own.flags, KNOWN_FLAGS, "options.flags", error)) < 0)
        return result;
    if (!(*writer = calloc(1, sizeof **writer)))
        return fail_memory(error);
    if ((result = set_up(*writer, path, &own, error)) < 0) {
        ptap_writer_close(*writer);
        *writer = NULL;
    }
    return result;
}

void ptap_writer_close(struct ptap_writer *writer)
{
    if (!writer)
        return;
    ptap_destination_close(&writer->destination);
    ptap_header_free(&writer->header);
    ZSTD_freeCCtx(writer->compressor);
    free(writer->build_ids.items);
    free(writer->aux_index.items);
    free(writer->unwritten.items);
    free(writer->unpacked.items);
    free(writer->table.items);
    free(writer);
}

/* Passes on the result of a step that was given `writer->failure` as its error. */
static int outcome(const struct ptap_writer *writer, struct ptap_error *error)
{
    if (writer->failure.code < 0 && error)
        *error = writer->failure;
    return writer->failure.code;
}

int ptap_writer_check(const struct ptap_writer *writer, struct ptap_error *error)
{
    if (writer->failure.code == 0 && writer->stage == FINISHED)
        return fail_invalid(error, "%s is finished already", writer->destination.name);
    return outcome(writer, error);
}

static int write_at(struct ptap_writer *writer, const void *bytes, size_t size, uint64_t offset)
{
    if (ptap_write_fully(writer->destination.fd, bytes, size, offset) < 0)
        return fail_errno(&writer->failure, "cannot write to %s", writer->destination.name);
    return 0;
}

/*
 * Writes `unwritten` over the table that ends the file, and then `header`. If that fails, it puts
 * the table back where it was, on blocks that the file has already, so the file is as before.
 */
static int commit(struct ptap_writer *writer, const struct file_header *header,
                  const struct buffer *old_table)
{
    struct buffer *bytes = &writer->unwritten;
    const int fd = writer->destination.fd;
    const uint64_t offset = writer->size ? writer->file.data.offset + writer->file.data.size : 0;
    if (bytes->failed)
        return fail_memory(&writer->failure);
    if (write_at(writer, bytes->items, bytes->count, offset) < 0 ||
        write_at(writer, header, sizeof *header, 0) < 0) {
        if (ftruncate(fd, (off_t)writer->size) == 0 && writer->size > 0)
            ptap_write_fully(fd, old_table->items, old_table->count, offset);
        return writer->failure.code;
    }
    writer->file = *header;
    writer->size = offset + bytes->count;
    bytes->count = 0;
    return 0;
}

static int write_out(struct ptap_writer *writer)
{
    struct buffer *bytes = &writer->unwritten;
    if (bytes->failed)
        return fail_memory(&writer->failure);
    if (bytes->count == 0)
        return 0;
    if (!writer->pipe) {
        struct file_header header = writer->file;
        header.data.size += writer->size ? bytes->count : 0;
        put_bytes(bytes, writer->table.items, writer->table.count);
        return commit(writer, &header, &writer->table);
    }
    const int result = write_at(writer, bytes->items, bytes->count, AT_CURRENT_OFFSET);
    writer->size += result == 0 ? bytes->count : 0;
    bytes->count = 0;
    return result;
}

/* perf fails on a record that gives no output, so each ends at the end of a zstd block. */
static int pack_piece(struct ptap_writer *writer, const uint8_t *bytes, size_t size)
{
    struct buffer *buffer = &writer->unwritten;
    if (!array_reserve(buffer, buffer->count + LARGEST_RECORD))
        return fail_memory(&writer->failure);
    ZSTD_inBuffer source = {.src = bytes, .size = size};
    ZSTD_outBuffer room = {buffer->items + buffer->count, LARGEST_RECORD, RECORD_HEADER_SIZE};
    const size_t status = ZSTD_compressStream2(writer->compressor, &room, &source, ZSTD_e_flush);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return fail_memory(&writer->failure);
    if (status != 0)
        return fail(&writer->failure, EIO, PTAP_REASON_SYSTEM, "cannot compress %s: %s",
                    writer->destination.name, ZSTD_getErrorName(status));
    put_record_header(buffer, PTAP_RECORD_COMPRESSED, room.pos);
    buffer->count += room.pos - RECORD_HEADER_SIZE;
    writer->unpacked_total += size;
    writer->packed_total += room.pos;
    return 0;
}

static int pack(struct ptap_writer *writer)
{
    struct buffer *records = &writer->unpacked;
    int result = records->failed ? fail_memory(&writer->failure) : 0;
    for (size_t at = 0; result == 0 && at < records->count; at += PIECE_SIZE)
        result = pack_piece(writer, records->items + at, MIN(records->count - at, PIECE_SIZE));
    records->count = 0;
    return result;
}

static int end_batch(struct ptap_writer *writer)
{
    const int result = pack(writer);
    if (writer->sorted && writer->unmarked > 0 && writer->payload_left == 0)
        put_record_header(&writer->unwritten, PTAP_RECORD_FINISHED_ROUND, RECORD_HEADER_SIZE);
    writer->unmarked = 0;
    return result < 0 ? result : write_out(writer);
}

static int start(struct ptap_writer *writer, struct ptap_error *error)
{
    const int result = ptap_writer_check(writer, error);
    if (result < 0 || writer->stage != DESCRIBING)
        return result;
    if (writer->header.events.count == 0)
        return fail_invalid(error, "%s has no events; add them before its records",
                            writer->destination.name);
    writer->stage = WRITING;
    writer->sample_time_at = ptap_writer_sample_time_at(writer);
    if (ptap_writer_store_tracing_data(writer, &writer->failure) < 0)
        return outcome(writer, error);
    if (writer->pipe) {
        ptap_writer_put_pipe_start(writer, &writer->failure);
    } else {
        ptap_writer_put_file_start(writer);
        write_out(writer);
    }
    return outcome(writer, error);
}

static int fail_payload(const struct ptap_writer *writer, struct ptap_error *error)
{
    return fail_invalid(error, "the last record still has %" PRIu64 " bytes of payload to come",
                        writer->payload_left);
}

int ptap_writer_prepare(struct ptap_writer *writer, struct ptap_error *error)
{
    const int result = start(writer, error);
    if (result < 0)
        return result;
    if (writer->payload_left > 0)
        return fail_payload(writer, error);
    pack(writer);
    return outcome(writer, error);
}

static void note_sample_time(struct ptap_writer *writer, const uint8_t *sample, size_t size)
{
    const size_t at = writer->sample_time_at;
    const uint64_t time = at > 0 && at + sizeof time <= size ? load_u64(sample + at) : 0;
    if (time > 0 && (writer->last_sample_time == 0 || time < writer->first_sample_time))
        writer->first_sample_time = time;
    writer->last_sample_time = MAX(writer->last_sample_time, time);
}

int ptap_writer_write(struct ptap_writer *writer, const void *bytes, struct ptap_error *error)
{
    const struct perf_event_header header = record_header(bytes, false);
    if (header.size < RECORD_HEADER_SIZE || header.type == PTAP_RECORD_COMPRESSED ||
        header.type == PTAP_RECORD_COMPRESSED2)
        return fail_invalid(error, "cannot write a record of type %" PRIu32 " and %d bytes",
                            header.type, header.size);
    /* perf looks for its own records, and for their payloads, outside the compressed ones. */
    const bool is_perfs = header.type >= PTAP_RECORD_USER_TYPE_START &&
                          !is_own_record(bytes, header.type, header.size);
    const int result = is_perfs || writer->payload_left > 0 ? ptap_writer_prepare(writer, error)
                                                            : start(writer, error);
    if (result < 0)
        return result;
    if (writer->unmarked + header.size > PIECE_SIZE && end_batch(writer) < 0)
        return outcome(writer, error);
    if (header.type == PERF_RECORD_SAMPLE)
        note_sample_time(writer, bytes, header.size);
    if (header.type == PTAP_RECORD_AUXTRACE && !writer->pipe) {
        const struct file_section *data = &writer->file.data;
        put_u64(&writer->aux_index, data->offset + data->size + writer->unwritten.count);
        put_u64(&writer->aux_index, header.size);
    }
    struct buffer *buffer =
        writer->compressor && !is_perfs ? &writer->unpacked : &writer->unwritten;
    put_bytes(buffer, bytes, header.size);
    writer->unmarked += header.size;
    writer->payload_left = payload_size(bytes, false);
    if (buffer->failed || writer->aux_index.failed)
        (void)fail_memory(&writer->failure);
    return outcome(writer, error);
}

int ptap_writer_write_payload(struct ptap_writer *writer, const void *bytes, size_t size,
                              struct ptap_error *error)
{
    const int result = ptap_writer_check(writer, error);
    if (result < 0)
        return result;
    if (size > writer->payload_left)
        return fail_payload(writer, error);
    for (size_t at = 0; at < size && writer->failure.code == 0; at += PIECE_SIZE) {
        put_bytes(&writer->unwritten, (const uint8_t *)bytes + at, MIN(size - at, PIECE_SIZE));
        if (writer->unwritten.count >= PIECE_SIZE || writer->unwritten.failed)
            write_out(writer);
    }
    writer->payload_left -= size;
    return outcome(writer, error);
}

/* After a failed write too, since the records before it are worth more than an older recording. */
static int publish(struct ptap_writer *writer, struct ptap_error *error)
{
    const bool failed = writer->failure.code < 0;
    if (!failed || (writer->pipe ? writer->size : writer->file.data.size) > 0)
        ptap_destination_publish(&writer->destination, failed ? NULL : &writer->failure);
    return outcome(writer, error);
}

/* In pipe mode, build ids are records. */
static int end_records(struct ptap_writer *writer)
{
    struct buffer *ids = &writer->build_ids;
    if (writer->pipe && writer->payload_left == 0 && ids->count > 0 && pack(writer) == 0) {
        put_bytes(&writer->unwritten, ids->items, ids->count);
        ids->count = 0;
    }
    return writer->failure.code < 0 ? writer->failure.code : end_batch(writer);
}

int ptap_writer_flush(struct ptap_writer *writer, struct ptap_error *error)
{
    const int result = start(writer, error);
    if (result < 0 && writer->failure.code == 0)
        return result;
    if (result == 0)
        end_records(writer);
    return publish(writer, error);
}

static int end_file(struct ptap_writer *writer)
{
    struct buffer old_table = writer->table;
    struct file_header header = writer->file;
    writer->table = (struct buffer){0};
    ptap_writer_put_file_end(writer, &header);
    int result = commit(writer, &header, &old_table);
    free(old_table.items);
    /* A descriptor of the caller's may be of a file that was longer. */
    if (result == 0 && !writer->destination.owns_fd &&
        ftruncate(writer->destination.fd, (off_t)writer->size) < 0)
        result = fail_errno(&writer->failure, "cannot write to %s", writer->destination.name);
    return result;
}

int ptap_writer_finish(struct ptap_writer *writer, struct ptap_error *error)
{
    const int result = ptap_writer_prepare(writer, error);
    if (result < 0 && writer->failure.code == 0)
        return result;
    if (result == 0 && end_records(writer) == 0) {
        writer->stage = FINISHED;
        if (writer->pipe || end_file(writer) == 0)
            ptap_destination_finish(&writer->destination, &writer->failure);
    }
    return publish(writer, error);
}

uint64_t ptap_writer_size(const struct ptap_writer *writer)
{
    return writer->size;
}
