/** Reading perf.data, from any version of perf and any machine, in bounded memory. */
#ifndef PERFTAP_READER_H
#define PERFTAP_READER_H

#include <perftap/metadata.h>
#include <perftap/tracepoints.h>

PTAP_BEGIN_DECLS

struct ptap_reader;

/** Flags for `struct ptap_reader_options`. */
enum ptap_reader_flag {
    /**
     * Gives records by time, and those of one time in file order. perf's own records, and those
     * with a time of 0, come as soon as they are read. If more must be held back than
     * `order_memory`, the rest waits in a nameless file under $TMPDIR, or else /var/tmp.
     */
    PTAP_READER_TIME_ORDER = 1 << 0,
    /** Reads `fd`, which stays the caller's. The path then only names it in messages. */
    PTAP_READER_USE_FD = 1 << 1,
};

/** How to read. */
struct ptap_reader_options {
    uint32_t size;
    uint32_t flags;        /**< `enum ptap_reader_flag` */
    int32_t fd;            /**< With PTAP_READER_USE_FD. */
    uint32_t order_memory; /**< Bytes for records held back by time order. The default is 24 MiB. */
};

/**
 * Opens a file, a pipe or a directory recording, and reads its header. "-" is standard input.
 *
 * Damage is a failure only if it leaves no way to read records. Otherwise it gives a note.
 */
int ptap_reader_open(struct ptap_reader **reader, const char *path,
                     const struct ptap_reader_options *options, struct ptap_error *error);

/** Closes a reader, which ends the life of all that it gave. */
void ptap_reader_close(struct ptap_reader *reader);

/**
 * Gives the next record. Returns 1 for a record and 0 at the end, also of a damaged recording.
 *
 * Compressed records are given as the records inside them. perf's other types, from 64 up, come as
 * bytes. On a pipe it may give `-EINTR` as read(2) does, or `-EAGAIN` with PTAP_READER_USE_FD,
 * and can be called again.
 */
int ptap_reader_next(struct ptap_reader *reader, const struct ptap_record **record,
                     struct ptap_error *error);

/**
 * As ptap_reader_next(), but stores up to `capacity` records in order, and returns how many. They
 * all last until the next call for a record. It may give fewer than there are, and a record with a
 * payload comes alone.
 */
int ptap_reader_next_batch(struct ptap_reader *reader, const struct ptap_record **records,
                           size_t capacity, struct ptap_error *error);

/**
 * Gives the next piece of the data that follows the last record, such as an AUXTRACE's trace.
 * Returns 1 for a piece, which lasts until the next piece or record, and 0 when there is no more.
 */
int ptap_reader_payload(struct ptap_reader *reader, const void **bytes, size_t *size,
                        struct ptap_error *error);

/**
 * Calls `visit` for each fixed field of one of perf's own records, which ptap_record_visit() gives
 * only as bytes. Returns 0 or what ended the walk. Any other record has no fields here.
 */
int ptap_reader_visit(const struct ptap_record *record, ptap_field_visitor *visit, void *context);

/** Gives the bytes read so far, and their total, which is PTAP_UNKNOWN for a pipe. */
void ptap_reader_progress(const struct ptap_reader *reader, uint64_t *done, uint64_t *total);

/** Returns a warning about what has been read so far, or NULL past the last. */
const struct ptap_error *ptap_reader_note(const struct ptap_reader *reader, size_t index);

/** Returns the metadata. In pipe mode, later records may add to this and to the lists below. */
const struct ptap_metadata *ptap_reader_metadata(const struct ptap_reader *reader);

/** Returns the event at `index`, or NULL past the last. */
const struct ptap_recorded_event *ptap_reader_event(const struct ptap_reader *reader, size_t index);

/** Returns the build id at `index`, or NULL past the last. */
const struct ptap_recorded_build_id *ptap_reader_build_id(const struct ptap_reader *reader,
                                                          size_t index);

/** Returns the place of CPU number `index`, or NULL past the last. */
const struct ptap_recorded_cpu *ptap_reader_cpu(const struct ptap_reader *reader, size_t index);

/** Returns the NUMA node at `index`, or NULL past the last. */
const struct ptap_recorded_node *ptap_reader_node(const struct ptap_reader *reader, size_t index);

/** Returns the PMU at `index`, or NULL past the last. */
const struct ptap_recorded_pmu *ptap_reader_pmu(const struct ptap_reader *reader, size_t index);

/**
 * Gives any feature's bytes, which last as long as the reader, or `-ENOENT`. One that has a name is
 * in this machine's byte order, but for TRACING_DATA, BPF_PROG_INFO and CPU_DOMAIN_INFO.
 */
int ptap_reader_feature(struct ptap_reader *reader, uint32_t number, const void **bytes,
                        size_t *size, struct ptap_error *error);

/** Lends the formats in the recording's tracing data. There may be none, but it is not NULL. */
struct ptap_tracepoints *ptap_reader_tracepoints(struct ptap_reader *reader);

PTAP_END_DECLS

#endif
