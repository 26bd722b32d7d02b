/* Cuts one file's data into records: it opens compressed ones, and finds its way past damage. */
#ifndef FILE_READ_STREAM_H
#define FILE_READ_STREAM_H

#include "file/format.h"
#include "file/read/findings.h"
#include "file/read/inflater.h"

/* A whole record, in the file's byte order and at any alignment. */
struct raw_record {
    const uint8_t *bytes;
    uint64_t offset; /* In the file: its own, or that of the compressed record around it. */
    uint32_t type;
    uint32_t size;
};

struct file_stream {
    /* Where the next record is: `file`, the inflater's output, or `nowhere` if work comes first. */
    struct input *current;
    struct input file, nowhere;
    struct inflater inflater;
    struct findings *findings;
    uint64_t promised_end;      /* Where the header says that the data ends, or 0. */
    uint64_t compressed_offset; /* Of the last compressed record. */
    uint64_t payload_left, payload_offset;
    uint64_t lost_offset; /* Where the damage began, while it searches for a record, or 0. */
    bool swapped;
    bool cannot_inflate; /* After damage, the rest of a zstd stream is of no use. */
    bool ended;
};

void ptap_file_stream_init(struct file_stream *stream, struct block_pool *pool,
                           struct findings *findings);

/* Turns to a part of a seekable file. An `end` of 0 is the end of the file. */
void ptap_file_stream_start(struct file_stream *stream, int fd, uint64_t offset, uint64_t end);

/* Returns 1 for a record, which lasts until the next call, and 0 at the end. */
int ptap_file_stream_next(struct file_stream *stream, struct raw_record *raw,
                          struct ptap_error *error);

/* Returns 1 for a piece of the last record's payload, and 0 at its end. */
int ptap_file_stream_payload(struct file_stream *stream, const void **bytes, size_t *size,
                             struct ptap_error *error);

void ptap_file_stream_free(struct file_stream *stream);

/* The offset of the record of `size` bytes that was just taken. */
static inline uint64_t stream_offset(const struct file_stream *stream, size_t size)
{
    return stream->current == &stream->inflater.output ? stream->compressed_offset
                                                       : input_offset(&stream->file) - size;
}

/* The fast path: takes the next record if it is the kernel's and in view, without its `offset`. */
static inline bool stream_take(struct file_stream *stream, struct raw_record *raw)
{
    struct input *input = stream->current;
    const size_t left = input_left(input);
    if (unlikely(left < RECORD_HEADER_SIZE))
        return false;
    const struct perf_event_header header = record_header(input->at, stream->swapped);
    if (unlikely(header.type - 1 >= PTAP_RECORD_USER_TYPE_START - 1 ||
                 header.size < RECORD_HEADER_SIZE || header.size > left))
        return false;
    raw->bytes = input->at;
    raw->type = header.type;
    raw->size = header.size;
    input->at += header.size;
    return true;
}

#endif
