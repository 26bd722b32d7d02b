/* When a series of recordings starts and ends. */
#include "base/array.h"
#include "base/error.h"
#include "base/own_records.h"

#include <perftap/reader.h>
#include <perftap/series.h>
#include <sys/stat.h>

struct series_span {
    uint64_t first, last;
    uint64_t to_1970; /* Of the earliest recording that has a date, or 0. */
};

static void include(struct series_span *span, uint64_t time, uint64_t shift)
{
    if (time == 0 || time == UINT64_MAX)
        return;
    span->first = MIN(span->first, time + shift);
    span->last = MAX(span->last, time + shift);
}

static int include_recording(struct series_span *span, const char *path, struct ptap_error *error)
{
    struct ptap_reader *reader;
    int result = ptap_reader_open(&reader, path, NULL, error);
    if (result < 0)
        return result;
    const struct ptap_metadata *metadata = ptap_reader_metadata(reader);
    const struct ptap_record *record;
    while ((result = ptap_reader_next(reader, &record, error)) > 0 || result == -EINTR) {
        if (result < 0)
            continue;
        const bool has_date = metadata->wall_clock_time != PTAP_UNKNOWN;
        const uint64_t to_1970 = has_date ? metadata->wall_clock_time - metadata->clock_time : 0;
        span->to_1970 = span->to_1970 ? span->to_1970 : to_1970;
        const uint64_t shift = has_date ? to_1970 - span->to_1970 : 0;
        struct cursor window;
        if (own_record_body(record->bytes, record->type, record->size, OWN_KIND_WINDOW, &window)) {
            include(span, cursor_u64(&window), shift);
            include(span, cursor_u64(&window), shift);
        } else if (record->fields & PERF_SAMPLE_TIME) {
            include(span, record->time, shift);
        }
    }
    ptap_reader_close(reader);
    return result;
}

/* Windows follow each other, so those in the middle of a run need not be read. */
static bool is_between_windows(const struct ptap_series *series, size_t index)
{
    const struct ptap_series_member *next = ptap_series_at(series, index + 1);
    return index > 0 && ptap_series_at(series, index - 1)->window &&
           ptap_series_at(series, index)->window && next && next->window;
}

int ptap_series_span(const struct ptap_series *series, uint64_t *first, uint64_t *last,
                     struct ptap_error *error)
{
    struct series_span span = {UINT64_MAX};
    const struct ptap_series_member *member;
    for (size_t i = 0; (member = ptap_series_at(series, i)); i++) {
        struct stat status;
        if (strcmp(member->path, "-") == 0 ||
            (stat(member->path, &status) == 0 && !S_ISREG(status.st_mode) &&
             !S_ISDIR(status.st_mode)))
            return fail(
                error, ESPIPE, PTAP_REASON_INVALID_ARGUMENT,
                "a recording in a pipe cannot be read twice to find its start and end; save "
                "it to a file");
        const int result =
            is_between_windows(series, i) ? 0 : include_recording(&span, member->path, error);
        if (result < 0 && (!member->in_folder || result == -ENOMEM))
            return result;
    }
    *first = span.first;
    *last = span.last;
    return span.last > 0 ? 0
                         : fail(error, ENODATA, PTAP_REASON_NO_SAMPLES,
                                "no record of %s has a time", ptap_series_at(series, 0)->path);
}
