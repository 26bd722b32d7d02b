#include "profile/ingest/reading.h"
#include "base/options.h"
#include "base/own_records.h"
#include "file/read/reader.h"
#include "stacks/stacks.h"

#include <sys/stat.h>

enum { RECORDS_PER_PROGRESS = 4096 };

static inline int read_record(struct reading *reading, const struct ptap_record **record,
                              struct ptap_error *error)
{
    int result;
    while (unlikely((result = ptap_reader_next(reading->reader, record, error)) == -EINTR))
        continue;
    return result;
}

/* A pipe tells of its events and its machine in records of perf's own, which come first. */
static int read_header(struct reading *reading, struct ptap_error *error)
{
    if (!(ptap_reader_metadata(reading->reader)->flags & PTAP_RECORDING_PIPE))
        return 0;
    const struct ptap_record *record;
    int result;
    while ((result = read_record(reading, &record, error)) > 0 &&
           record->type >= PTAP_RECORD_USER_TYPE_START &&
           !is_own_record(record->bytes, record->type, record->size))
        continue;
    reading->pending = result > 0 ? record : NULL;
    return result;
}

/* A pipe may bring more build ids at any point, and its header may grow. */
static int follow_header(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    const struct ptap_metadata *metadata = ptap_reader_metadata(reading->reader);
    if (metadata->wall_clock_time != PTAP_UNKNOWN)
        ingest->model->traits.time_to_1970 = metadata->wall_clock_time - metadata->clock_time;
    ingest->source_memory = ptap_reader_memory(reading->reader);
    ingest->tracepoints = ptap_reader_tracepoints(reading->reader);
    const struct ptap_recorded_build_id *id;
    int result = 0;
    while (result >= 0 && (id = ptap_reader_build_id(reading->reader, reading->build_ids_given))) {
        reading->build_ids_given++;
        result = ingest->sink.add_build_id(&ingest->sink, id, error);
    }
    return result;
}

static int open_ingest(struct reading *reading, struct ingest *ingest, struct model *model,
                       const char *path, const struct ptap_profile_options *options,
                       struct ptap_error *error)
{
    struct ptap_stacks_options stacks;
    const int result =
        ptap_options_copy(&stacks, sizeof stacks, options->stacks, "options.stacks", error);
    if (result < 0)
        return result;
    const struct ptap_metadata *metadata = ptap_reader_metadata(reading->reader);
    struct stat status;
    stacks.arch = stacks.arch ? stacks.arch : metadata->arch;
    stacks.os_release = stacks.os_release ? stacks.os_release : metadata->os_release;
    if (stacks.uid == 0 && reading->owns_reader && strcmp(path, "-") != 0 &&
        stat(path, &status) == 0)
        stacks.uid = status.st_uid;
    return ptap_ingest_open(ingest, model, options, &stacks, error);
}

/* A file that changed after its code was sampled must not lend it names. */
static struct recording_dates dates_of(const struct ptap_reader *reader)
{
    const struct ptap_metadata *metadata = ptap_reader_metadata(reader);
    struct recording_dates dates = {0};
    struct stat status;
    if (metadata->wall_clock_time != PTAP_UNKNOWN) {
        dates.start = metadata->wall_clock_time;
        dates.clock_at_start = metadata->clock_time;
    }
    if (fstat(reader->source.fd, &status) == 0 && S_ISREG(status.st_mode))
        dates.written = nanoseconds_of(status.st_mtim);
    return dates;
}

/* With these at hand from the start, no sample is named by code that had been replaced. */
static int read_late_names(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    const void *bytes;
    size_t size;
    if (ptap_reader_feature(reading->reader, FEATURE_LATE_NAMES, &bytes, &size, NULL) < 0)
        return 0;
    return ptap_kept_read(ingest->stacks, cursor_over(bytes, size, false)) < 0 ? fail_memory(error)
                                                                               : 0;
}

int ptap_reading_open(struct reading *reading, struct ingest *ingest, struct model *model,
                      const char *path, const struct ptap_profile_options *options,
                      struct ptap_error *error)
{
    reading->progress = options->progress;
    reading->context = options->context;
    reading->reader = options->reader;
    reading->owns_reader = !options->reader;
    const struct ptap_reader_options ordered = {sizeof ordered, .flags = PTAP_READER_TIME_ORDER};
    int result;
    if ((reading->owns_reader &&
         (result = ptap_reader_open(&reading->reader, path, &ordered, error)) < 0) ||
        (result = read_header(reading, error)) < 0 ||
        (result = open_ingest(reading, ingest, model, path, options, error)) < 0 ||
        (result = ingest->sink.start(&ingest->sink, &reading->reader->header, error)) < 0 ||
        (result = follow_header(reading, ingest, error)) < 0)
        return result;
    ingest->stacks->dates = dates_of(reading->reader);
    return read_late_names(reading, ingest, error);
}

static int tell_progress(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    uint64_t done, size;
    ptap_reader_progress(reading->reader, &done, &size);
    if (reading->progress && reading->progress(done, size, reading->context) != 0)
        return fail(error, ECANCELED, PTAP_REASON_NONE,
                    "the reading of the recording was cancelled");
    ingest->source_memory = ptap_reader_memory(reading->reader);
    return ingest->sink.flush(&ingest->sink, error);
}

int ptap_reading_run(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    struct sink *sink = &ingest->sink;
    const struct ptap_record *record = reading->pending;
    int result = record ? 1 : read_record(reading, &record, error);
    for (size_t count = 1; result > 0; result = read_record(reading, &record, error), count++) {
        if ((unlikely(record->type >= PTAP_RECORD_USER_TYPE_START) &&
             (result = follow_header(reading, ingest, error)) < 0) ||
            (result = sink->take(sink, record, error)) < 0 ||
            (unlikely(count % RECORDS_PER_PROGRESS == 0) &&
             (result = tell_progress(reading, ingest, error)) < 0))
            return result;
    }
    return result < 0 ? result : sink->finish(sink, error);
}

void ptap_reading_close(struct reading *reading)
{
    if (reading->owns_reader)
        ptap_reader_close(reading->reader);
}
