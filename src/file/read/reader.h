/* A reader's state, for the files that make up the reader. */
#ifndef FILE_READ_READER_H
#define FILE_READ_READER_H

#include "base/cursor.h"
#include "base/map.h"
#include "file/buffer.h"
#include "file/header.h"
#include "file/read/order.h"

#include <perftap/reader.h>

/* The files of a recording. Only a directory has more than the first. */
struct recording_files {
    char *path; /* Of the first, which has the header. */
    int fd;
    bool owns_fd;
    uint64_t size; /* PTAP_UNKNOWN for a pipe. */
    ARRAY(char *) parts;
    size_t parts_started;
    int part_fd;
    uint64_t total_size, size_done;
};

struct ptap_reader {
    struct file_stream stream;
    struct ptap_decoder *decoder;
    struct ptap_decoder *bare_decoder; /* It knows no event. NULL until it is needed. */
    enum { SLOW_PATH, STREAM_PATH, ORDER_PATH } path; /* Where a record may be ready to take. */
    bool by_time, ended;
    struct order order;
    struct recording_files source;
    struct block_pool pool;
    struct findings findings;
    struct ptap_error failure; /* What ended the reading, if its code is set. */

    struct header header;
    size_t events_decodable;
    size_t next_event_type; /* The first event that the old table of names may still name. */
    struct map first_ids;   /* By which EVENT_UPDATE names an event, to its index plus 1. */
    struct ptap_metadata metadata;
    ARRAY(struct ptap_recorded_build_id *) build_ids;
    bool build_ids_lack_pid;
    struct {
        struct ptap_recorded_cpu *cpus;
        struct ptap_recorded_node *nodes;
        struct ptap_recorded_pmu *pmus;
        size_t cpu_count, node_count, pmu_count;
    } machine;
    struct ptap_tracepoints *tracepoints;

    /* In pipe mode, the header's records are read at the open, and given again from here. */
    ARRAY(struct raw_record) preamble;
    size_t preamble_given;
    bool gave_preamble; /* The last record was one of those. */
    bool opened;
    uint64_t feature_records;
    bool payload_is_tracing_data;
    struct buffer turned; /* One of perf's own records, in this machine's byte order. */
    struct buffer split;  /* The parts of a long record of simpleperf's. */
};

/* source.c. `fd` is -1 to open `path`. */
int ptap_source_open(struct ptap_reader *reader, const char *path, int fd,
                     struct ptap_error *error);
/* Makes a source that cannot seek into one that can, by storing the rest of it. */
int ptap_source_store(struct ptap_reader *reader, struct ptap_error *error);
/* Turns the stream to a directory's next file. Returns 0 if there is none. */
int ptap_source_next_part(struct ptap_reader *reader, struct ptap_error *error);
/* Starts or ends a thread that reads the file ahead, where that pays. End it before returning to
 * the host. */
void ptap_reader_read_ahead(struct ptap_reader *reader, bool is_wanted);
void ptap_source_close(struct recording_files *source);

/* header.c: up to the first record, in either mode. */
int ptap_reader_read_header(struct ptap_reader *reader, struct ptap_error *error);

/* features.c. A feature that makes no sense gives a note about `offset`. */
bool ptap_feature_is_typed(uint32_t feature);
int ptap_reader_parse_feature(struct ptap_reader *reader, uint32_t number, uint64_t offset,
                              struct ptap_error *error);
/* One entry of the feature, which is also a record. `cursor` fails if it is malformed. */
int ptap_reader_parse_build_id(struct ptap_reader *reader, struct cursor *cursor,
                               struct ptap_error *error);

/* pipe.c */
int ptap_reader_read_preamble(struct ptap_reader *reader, struct ptap_error *error);
/* Takes what one of perf's own records adds to the header. It may point `raw` at a turned copy. */
int ptap_reader_absorb(struct ptap_reader *reader, struct raw_record *raw,
                       struct ptap_error *error);
/* An entry of the old table of names, which is also a record. */
int ptap_reader_parse_event_type(struct ptap_reader *reader, struct cursor *cursor,
                                 struct ptap_error *error);

/* reader.c: tells the decoder of the events that it does not know yet, and of an event's new ids.
 */
int ptap_reader_teach_events(struct ptap_reader *reader, struct ptap_error *error);
int ptap_reader_teach_ids(struct ptap_reader *reader, size_t index, struct ptap_error *error);

/* reader.c: about how many bytes it holds. */
size_t ptap_reader_memory(const struct ptap_reader *reader);

#endif
