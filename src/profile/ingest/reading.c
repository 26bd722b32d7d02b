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
    ingest->source_memory = ptap_reader_memory(reading->reader);
    ingest->tracepoints = ptap_reader_tracepoints(reading->reader);
    const struct ptap_recorded_event *first = ptap_reader_event(reading->reader, 0);
    ingest->model->facts.only_counts = first && first->attr->sample_period == 0;
    const struct ptap_recorded_build_id *id;
    int result = 0;
    while (result >= 0 && (id = ptap_reader_build_id(reading->reader, reading->build_ids_given))) {
        reading->build_ids_given++;
        result = ingest->sink.add_build_id(&ingest->sink, id, error);
    }
    return result;
}

/* `path` is NULL for the caller's reader. */
static struct ptap_stacks_options stacks_for(const struct reading *reading, const char *path)
{
    struct ptap_stacks_options stacks = reading->sequel.stacks;
    const struct ptap_metadata *metadata = ptap_reader_metadata(reading->reader);
    struct stat status;
    stacks.arch = stacks.arch ? stacks.arch : metadata->arch;
    stacks.os_release = stacks.os_release ? stacks.os_release : metadata->os_release;
    if (stacks.uid == 0 && path && strcmp(path, "-") != 0 && stat(path, &status) == 0)
        stacks.uid = status.st_uid;
    return stacks;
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

/* Takes an ingest that has just been opened up to the recording's first record. */
static int begin(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    struct ptap_reader *reader = reading->reader;
    reading->build_ids_given = 0;
    if (reading->series && ptap_series_at(reading->series, 1))
        ingest->namer.places = &reading->sequel.places;
    int result;
    if ((result = ptap_sequel_begin(&reading->sequel, ingest, ptap_reader_metadata(reader),
                                    reader->source.path, error)) < 0 ||
        (result = ingest->sink.start(&ingest->sink, &reader->header, error)) < 0 ||
        (result = follow_header(reading, ingest, error)) < 0)
        return result;
    ingest->stacks->dates = dates_of(reader);
    return read_late_names(reading, ingest, error);
}

/*
 * Opens the next member, and returns 0 if there is none. A folder's files may be removed at any
 * moment, and one that is no recording must not bar the rest, so those only get a note.
 */
static int open_member(struct reading *reading, struct ptap_reader **reader, const char **path,
                       struct ptap_error *error)
{
    const struct ptap_reader_options ordered = {sizeof ordered, .flags = PTAP_READER_TIME_ORDER};
    for (const struct ptap_series_member *member;
         (member = ptap_series_at(reading->series, reading->next_member));) {
        struct ptap_error cause, note;
        reading->next_member++;
        if (ptap_reader_open(reader, *path = member->path, &ordered, &cause) == 0)
            return 1;
        const bool has_others =
            reading->reader || ptap_series_at(reading->series, reading->next_member);
        if (!member->in_folder || !has_others || cause.code == -ENOMEM) {
            if (error)
                *error = cause;
            return as_failure(-cause.code);
        }
        ptap_error_set(&note, -cause.code, cause.reason, 0, "a file is left out: %s",
                       cause.message);
        const int result = ptap_notes_add(&reading->notes, &note, error);
        if (result < 0)
            return result;
    }
    return 0;
}

static int open_series(struct reading *reading, const char *const *paths, const char **first,
                       const struct ptap_profile_options *options, struct ptap_error *error)
{
    const bool by_dates = options->flags & PTAP_PROFILE_DATES;
    const int result = ptap_series_open(&reading->series, paths, by_dates ? options->start_time : 0,
                                        by_dates ? options->end_time : 0, error);
    if (result < 0)
        return result;
    const struct ptap_series_member *member;
    for (size_t i = 0; (member = ptap_series_at(reading->series, i)); i++)
        reading->size += MIN(member->size, PTAP_UNKNOWN - reading->size);
    return open_member(reading, &reading->reader, first, error);
}

int ptap_reading_open(struct reading *reading, struct ingest *ingest, struct model *model,
                      const char *const *paths, const struct ptap_profile_options *options,
                      struct ptap_error *error)
{
    reading->progress = options->progress;
    reading->context = options->context;
    reading->reader = options->reader;
    const char *path = NULL;
    int result;
    if ((!options->reader && (result = open_series(reading, paths, &path, options, error)) < 0) ||
        (result = ptap_sequel_open(&reading->sequel, options, error)) < 0 ||
        (result = read_header(reading, error)) < 0)
        return result;
    const struct ptap_stacks_options stacks = stacks_for(reading, path);
    result = ptap_ingest_open(ingest, model, options, &stacks, error);
    return result < 0 ? result : begin(reading, ingest, error);
}

static int keep_notes(struct reading *reading, const struct ingest *ingest,
                      struct ptap_error *error)
{
    const struct ptap_error *note;
    int result = ptap_detachments_tell(&ingest->detachments, &reading->notes, error);
    for (size_t i = 0; result >= 0 && (note = ptap_reader_note(reading->reader, i)); i++)
        result = ptap_notes_add(&reading->notes, note, error);
    for (size_t i = 0; result >= 0 && (note = ptap_stacks_note(ingest->stacks, i)); i++)
        result = ptap_notes_add(&reading->notes, note, error);
    return result;
}

/* Returns 1 once it has begun the next recording, or 0 if there is none. */
static int turn_over(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    struct ptap_reader *next, *earlier = reading->reader;
    const char *path;
    int result = reading->series ? open_member(reading, &next, &path, error) : 0;
    if (result <= 0)
        return result;
    uint64_t done, size;
    ptap_reader_progress(earlier, &done, &size);
    reading->size_done += done;
    result = keep_notes(reading, ingest, error);
    reading->reader = next;
    reading->pending = NULL;
    if (result >= 0 && (result = read_header(reading, error)) >= 0) {
        const struct ptap_stacks_options stacks = stacks_for(reading, path);
        if ((result = ptap_sequel_renew(&reading->sequel, ingest, &stacks, error)) >= 0)
            result = begin(reading, ingest, error);
    }
    ptap_reader_close(earlier);
    return result < 0 ? result : 1;
}

static int tell_progress(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    uint64_t done, size;
    ptap_reader_progress(reading->reader, &done, &size);
    if (ingest->namer.places) {
        done += reading->size_done;
        size = MAX(reading->size, done);
    }
    if (reading->progress && reading->progress(done, size, reading->context) != 0)
        return fail(error, ECANCELED, PTAP_REASON_NONE,
                    "the reading of the recording was cancelled");
    ingest->source_memory = ptap_reader_memory(reading->reader);
    return ingest->sink.flush(&ingest->sink, error);
}

static int follow_own(struct reading *reading, struct ingest *ingest,
                      const struct ptap_record *record, struct ptap_error *error)
{
    ptap_sequel_follow(&reading->sequel, record);
    return follow_header(reading, ingest, error);
}

static int take_batch(struct reading *reading, struct ingest *ingest,
                      const struct ptap_record *const *records, size_t count,
                      struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0, end; result >= 0 && i < count; i = MAX(end, i + 1)) {
        for (end = i; end < count && records[end]->type == PERF_RECORD_SAMPLE;)
            end++;
        if (end > i)
            result = ptap_ingest_take_samples(ingest, records + i, end - i, error);
        else if (records[i]->type < PTAP_RECORD_USER_TYPE_START ||
                 (result = follow_own(reading, ingest, records[i], error)) >= 0)
            result = ingest->sink.take(&ingest->sink, records[i], error);
    }
    return result;
}

static int take_records(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    const struct ptap_record *records[MOST_SAMPLES_AT_ONCE];
    int result = reading->pending ? take_batch(reading, ingest, &reading->pending, 1, error) : 0;
    for (size_t untold = 0; result >= 0;) {
        const int count =
            ptap_reader_next_batch(reading->reader, records, MOST_SAMPLES_AT_ONCE, error);
        if (count == -EINTR)
            continue;
        if (count <= 0)
            return count;
        result = take_batch(reading, ingest, records, (size_t)count, error);
        if (result >= 0 && (untold += (size_t)count) >= RECORDS_PER_PROGRESS) {
            untold = 0;
            result = tell_progress(reading, ingest, error);
        }
    }
    return result;
}

static int read_recording(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    ptap_reader_read_ahead(reading->reader, true);
    const int result = take_records(reading, ingest, error);
    ptap_reader_read_ahead(reading->reader, false);
    return result < 0 ? result : ingest->sink.finish(&ingest->sink, error);
}

int ptap_reading_run(struct reading *reading, struct ingest *ingest, struct ptap_error *error)
{
    int result;
    while ((result = read_recording(reading, ingest, error)) >= 0) {
        ptap_sequel_end(&reading->sequel, ingest);
        if ((result = turn_over(reading, ingest, error)) <= 0 ||
            (result = tell_progress(reading, ingest, error)) < 0)
            break;
    }
    return result < 0 ? result
                      : ptap_sequel_finish(&reading->sequel, ingest->model, &reading->notes, error);
}

void ptap_reading_close(struct reading *reading)
{
    if (reading->series)
        ptap_reader_close(reading->reader);
    ptap_series_close(reading->series);
    ptap_sequel_close(&reading->sequel);
    ptap_notes_free(&reading->notes);
}
