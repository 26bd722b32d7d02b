/**
 * Writing perf.data, in the oldest form that holds the data, so that old versions of perf read it.
 *
 * Describe the events and the machine, write records, and call ptap_writer_finish(). Once a write
 * has failed, each later call gives that failure again, and what was written before still opens.
 */
#ifndef PERFTAP_WRITER_H
#define PERFTAP_WRITER_H

#include <perftap/reader.h>

PTAP_BEGIN_DECLS

struct ptap_sampler;
struct ptap_writer;

/** Flags for `struct ptap_writer_options`. */
enum ptap_writer_flag {
    /** Pipe mode, which is implied for "-" and for anything that is not a regular file. */
    PTAP_WRITER_PIPE = 1 << 0,
    /** Writes to `fd`, which stays the caller's. The path then only names it in messages. */
    PTAP_WRITER_USE_FD = 1 << 1,
    /** Compresses records with zstd, which takes perf 5.2 to read. */
    PTAP_WRITER_COMPRESS = 1 << 2,
    /**
     * The records come in time order, as a sampler gives them. The writer then marks rounds, which
     * lets perf and perftap read them by time without holding them all back.
     */
    PTAP_WRITER_SORTED = 1 << 3,
    /** A file at the path, unless it is empty, is kept with ".old" added to its name. */
    PTAP_WRITER_KEEP_OLD = 1 << 4,
};

/** How to write. */
struct ptap_writer_options {
    uint32_t size;
    uint32_t flags; /**< `enum ptap_writer_flag` */
    int32_t fd;     /**< With PTAP_WRITER_USE_FD. */
    uint32_t level; /**< With PTAP_WRITER_COMPRESS: zstd's level, from 1 to 22. The default is 3. */
};

/**
 * Starts a recording that only its owner can read. "-" is standard output.
 *
 * A file at `path` stays as it is until the first ptap_writer_flush() or ptap_writer_finish().
 */
int ptap_writer_open(struct ptap_writer **writer, const char *path,
                     const struct ptap_writer_options *options, struct ptap_error *error);

/** Closes a writer without writing. One that was never flushed or finished leaves no file. */
void ptap_writer_close(struct ptap_writer *writer);

/**
 * Adds an event with the kernel's ids for it, and returns its index. `name` may be NULL, and
 * `flags` is `enum ptap_add_flag`. A tracepoint's format is stored too, if tracefs has it.
 */
int ptap_writer_add_event(struct ptap_writer *writer, const struct perf_event_attr *attr,
                          const char *name, const uint64_t *ids, size_t id_count, uint32_t flags,
                          struct ptap_error *error);

/** Adds all of a sampler's events, in its order and with their names, groups and ids. */
int ptap_writer_add_sampler(struct ptap_writer *writer, struct ptap_sampler *sampler,
                            struct ptap_error *error);

/**
 * Sets a member of the attr at `index`, or of PTAP_ALL_EVENTS, before the first record. This is
 * for records that are stored with other fields than they were sampled with.
 */
int ptap_writer_set_attr(struct ptap_writer *writer, size_t index, enum ptap_attr_field field,
                         uint64_t value, struct ptap_error *error);

/** Returns the event at `index`, whose attr suits ptap_record_encode(), or NULL past the last. */
const struct ptap_recorded_event *ptap_writer_event(const struct ptap_writer *writer, size_t index);

/**
 * Describes this machine: names, CPUs, memory, topology, PMUs, and the clock of the events added so
 * far. `command_line` is the recorder's arguments up to a NULL, and may be NULL.
 */
int ptap_writer_describe_machine(struct ptap_writer *writer, const char *const *command_line,
                                 struct ptap_error *error);

/** Sets a feature that is one string: HOSTNAME, OSRELEASE, VERSION, ARCH, CPUDESC or CPUID. */
int ptap_writer_set_text(struct ptap_writer *writer, uint32_t feature, const char *text,
                         struct ptap_error *error);

/** Sets any feature to a copy of `bytes`, but for those that the writer derives from the rest. */
int ptap_writer_set_feature(struct ptap_writer *writer, uint32_t feature, const void *bytes,
                            size_t size, struct ptap_error *error);

/**
 * Adds a binary's build id, at any time before the finish. `cpumode` is PERF_RECORD_MISC_USER or
 * PERF_RECORD_MISC_KERNEL. The format keeps the first 20 bytes of a longer id.
 */
int ptap_writer_add_build_id(struct ptap_writer *writer, const char *filename, const void *bytes,
                             size_t size, uint32_t cpumode, struct ptap_error *error);

/** Writes a record, given from its header on: a record's `bytes`, or ptap_record_encode()'s. */
int ptap_writer_write(struct ptap_writer *writer, const void *bytes, struct ptap_error *error);

/** Writes a piece of the trace that an AUXTRACE record has announced. All must come next. */
int ptap_writer_write_payload(struct ptap_writer *writer, const void *bytes, size_t size,
                              struct ptap_error *error);

/** Takes a reader's events and features, unknown ones too, in place of describing them. */
int ptap_writer_copy_header(struct ptap_writer *writer, struct ptap_reader *reader,
                            struct ptap_error *error);

/**
 * Writes the record that `reader` last gave, with its payload, after ptap_writer_copy_header().
 * Records that stand for the header in pipe mode go to the header.
 */
int ptap_writer_copy_record(struct ptap_writer *writer, struct ptap_reader *reader,
                            const struct ptap_record *record, struct ptap_error *error);

/** Hands all so far to the kernel: if the process is then killed, the recording opens with it. */
int ptap_writer_flush(struct ptap_writer *writer, struct ptap_error *error);

/** Completes the recording. Only ptap_writer_close() and ptap_writer_size() may follow. */
int ptap_writer_finish(struct ptap_writer *writer, struct ptap_error *error);

/** Returns the bytes that have been handed to the kernel. */
uint64_t ptap_writer_size(const struct ptap_writer *writer);

PTAP_END_DECLS

#endif
