/* A writer's state, for the files that make up the writer. */
#ifndef FILE_WRITE_WRITER_H
#define FILE_WRITE_WRITER_H

#include "base/error.h"
#include "file/buffer.h"
#include "file/header.h"
#include "file/write/destination.h"

#include <perftap/writer.h>
#include <zstd.h>

/* Records are compressed in pieces that fit one record even if they grow. */
enum { PIECE_SIZE = 60 << 10 };

struct ptap_writer {
    struct destination destination;
    bool pipe, sorted;
    enum { DESCRIBING, WRITING, FINISHED } stage;
    struct ptap_error failure; /* Of a write, if its code is set. */

    struct header header;
    bool events_copied;      /* They are another recording's, so tracefs knows nothing of them. */
    bool events_changed;     /* Since they were written. */
    struct buffer build_ids; /* As the feature has them. */
    struct buffer aux_index; /* Where each AUXTRACE record is. */

    struct buffer unwritten; /* It goes at `size`, or in file mode at the end of the data. */
    struct buffer unpacked;  /* Records that are yet to be compressed. */
    size_t unmarked;         /* Bytes of records since the last round marker. */
    uint64_t payload_left;
    size_t sample_time_at; /* Where every event's samples have their time, or 0. */
    uint64_t first_sample_time, last_sample_time;
    uint64_t size;
    struct file_header file; /* As last written. */
    struct buffer table;     /* The table of features that follows the data meanwhile. */
    ZSTD_CCtx *compressor;
    uint32_t level;
    uint64_t unpacked_total, packed_total;
};

/* Gives the writer's earlier failure, or refuses a finished writer. */
int ptap_writer_check(const struct ptap_writer *writer, struct ptap_error *error);

/* header.c. These put bytes into `unwritten`. */
void ptap_writer_put_file_start(struct ptap_writer *writer);
void ptap_writer_put_file_end(struct ptap_writer *writer, struct file_header *file);
int ptap_writer_put_pipe_start(struct ptap_writer *writer, struct ptap_error *error);
int ptap_writer_put_attr_record(struct ptap_writer *writer, size_t index, struct ptap_error *error);
int ptap_writer_put_feature_record(struct ptap_writer *writer, uint32_t feature,
                                   struct ptap_error *error);

/* features.c */
size_t ptap_writer_sample_time_at(const struct ptap_writer *writer);
bool ptap_feature_is_derived(uint32_t feature);
/* Appends a feature's bytes, or returns false if the recording has no such feature. */
bool ptap_writer_put_feature(struct ptap_writer *writer, uint32_t number, struct buffer *buffer);
/* The smallest size of an attr that a version of the kernel has had, and that holds every event's.
 */
size_t ptap_writer_attr_size(const struct ptap_writer *writer);
void ptap_put_attr(struct buffer *buffer, const struct perf_event_attr *attr, size_t size);

/* describe.c */
int ptap_writer_store_tracing_data(struct ptap_writer *writer, struct ptap_error *error);
/* Sets a feature to the bytes of `buffer`, and frees that. */
int ptap_writer_take_feature(struct ptap_writer *writer, uint32_t feature, struct buffer *buffer,
                             struct ptap_error *error);
int ptap_writer_keep_build_id(struct ptap_writer *writer, const struct ptap_recorded_build_id *id,
                              struct ptap_error *error);

/* describe_sampler.c: adds all the events of `header`. */
int ptap_writer_add_events(struct ptap_writer *writer, const struct header *header,
                           struct ptap_error *error);

/* writer.c: makes `unwritten` ready for a record that is not compressed. */
int ptap_writer_prepare(struct ptap_writer *writer, struct ptap_error *error);

static inline void put_record_header(struct buffer *buffer, uint32_t type, size_t size)
{
    const struct perf_event_header header = {.type = type, .size = (uint16_t)size};
    put_bytes(buffer, &header, sizeof header);
}

#endif
