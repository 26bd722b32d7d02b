#include "run/analysis.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NOTES = 8, PROGRESS_DELAY_NS = 400000000, PROGRESS_INTERVAL_NS = 100000000 };

struct reading_progress {
    uint64_t next_time;
    bool shown;
};

static int show_progress(uint64_t done, uint64_t size, void *context)
{
    struct reading_progress *progress = context;
    const uint64_t now = now_ns();
    if (now < progress->next_time)
        return 0;
    *progress = (struct reading_progress){now + PROGRESS_INTERVAL_NS, .shown = true};
    fprintf(stderr, "\rperftap: read %s MiB", GROUPED(done >> 20));
    if (size != PTAP_UNKNOWN && size > 0)
        fprintf(stderr, " of %s (%.0f%%)", GROUPED(size >> 20),
                100.0 * (double)done / (double)size);
    return 0;
}

static void clear_progress(struct reading_progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}

static int open_profile(struct ptap_profile **profile, const struct analysis *analysis,
                        const char *path, struct reading_progress *progress)
{
    const bool is_streamed = ptap_profile_format_traits(analysis->format) & PTAP_TRAIT_STREAMED;
    const bool fills_terminal =
        is_streamed && is_standard_output(analysis->output) && isatty(STDOUT_FILENO);
    struct analysis ranged = *analysis;
    char *bare_path = analysis->recordings ? NULL : split_range(path, &ranged.time);
    const char *const alone[] = {bare_path ? bare_path : path, NULL};
    const char *const *paths = analysis->recordings ? analysis->recordings : alone;
    *profile = NULL;
    if (resolve_range(&ranged.time, paths) != 0) {
        free(bare_path);
        return failure_status();
    }
    struct profile_request request;
    describe_profile(&request, &ranged);
    request.options.progress = isatty(STDERR_FILENO) && !fills_terminal ? show_progress : NULL;
    request.options.context = progress;
    *progress = (struct reading_progress){now_ns() + PROGRESS_DELAY_NS};
    struct ptap_error error;
    int result = ptap_profile_open_all(profile, paths, &request.options, &error);

    const struct ptap_profiled_totals *totals;
    if (result >= 0 && !is_streamed)
        result = ptap_profile_totals(*profile, &totals, &error);
    clear_progress(progress);
    const int status = result < 0 ? report_unread(&error, alone[0]) : 0;
    free(bare_path);
    return status;
}

int read_profile(struct ptap_profile **profile, const struct analysis *analysis, const char *path)
{
    struct reading_progress progress;
    return open_profile(profile, analysis, path, &progress);
}

/* A recording that was just made has had its own summary, and its own notes. */
static bool was_said(const struct ptap_recorder *recorder, const struct ptap_error *note)
{
    const struct ptap_error *said;
    for (size_t i = 0; recorder && (said = ptap_recorder_note(recorder, i)); i++)
        if (strcmp(said->message, note->message) == 0)
            return true;
    return recorder &&
           (note->reason == PTAP_REASON_CUT_STACKS || note->reason == PTAP_REASON_MISSED_SAMPLES ||
            note->reason == PTAP_REASON_NO_SAMPLES || note->reason == PTAP_REASON_DETACHED ||
            note->reason == PTAP_REASON_UNSAMPLED_TIME ||
            note->reason == PTAP_REASON_BRIEF_THREADS ||
            note->reason == PTAP_REASON_UNREADABLE_THREADS);
}

/* The library names a remedy, and these are the flags that apply it. */
static const char *flags_for(const struct ptap_error *note, const struct analysis *analysis)
{
    switch (note->reason) {
    case PTAP_REASON_OTHER_WEIGHT:
        return "; see --weight wait";
    case PTAP_REASON_IDLE_THREADS:
        return analysis->hide_idle ? "" : "; --hide-idle leaves them out";
    case PTAP_REASON_UNDESCRIBED_CODE:
        return " (record with --runtimes, which does that for you)";
    case PTAP_REASON_NOT_FETCHED:
        return note->code == -ETIMEDOUT ? " (see --fetch-limit)" : "";
    default:
        return "";
    }
}

void say_profile_notes(const struct ptap_profile *profile, const struct analysis *analysis,
                       const struct ptap_recorder *recorder)
{
    const struct ptap_error *note;
    size_t count = 0;
    bool lacks_files = false;
    for (size_t i = 0; (note = ptap_profile_note(profile, i)); i++) {
        lacks_files |= note->code != 0 && (note->reason == PTAP_REASON_NO_SYMBOLS ||
                                           note->reason == PTAP_REASON_WRONG_BINARY);
        const bool can_choose =
            note->reason == PTAP_REASON_OTHER_EVENTS && !recorder && !analysis->event;
        const bool may_mean_start = note->reason == PTAP_REASON_NO_SAMPLES &&
                                    analysis->time.end > 0 && !analysis->time.is_of_dates &&
                                    analysis->time.base == RANGE_ABSOLUTE;
        if (!was_said(recorder, note) && (count++ < MOST_NOTES || analysis->verbose))
            say("%s%s%s", analysis->side ? analysis->side : "", note->message,
                can_choose       ? "; choose with -e"
                : may_mean_start ? "; seconds from the start are written as in +1,+3"
                                 : flags_for(note, analysis));
    }
    if (count > MOST_NOTES && !analysis->verbose)
        say("--verbose shows the other warnings (%zu)", count - MOST_NOTES);
    static bool has_named_flags;
    if (lacks_files && !has_named_flags)
        say("give a sysroot with --sysroot, a debug folder with --debug-dir, and the kernel's "
            "symbols with --kallsyms");
    has_named_flags |= lacks_files;
}

FILE *open_result(const struct analysis *analysis, struct ptap_profile_style *style)
{
    static char buffer[64 << 10];
    *style = analysis->style;
    style->size = sizeof *style;
    check_ending(analysis->output, content_of(ptap_profile_format_name(analysis->format)));
    FILE *file = open_output(analysis->output, stdout);
    if (file)
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
    return file;
}

int close_result(FILE *file, const struct analysis *analysis, const struct ptap_error *error)
{
    /* close_output() tells of a failure to write, unless the reader has merely left. */
    const bool unwritten = ferror(file);
    const int status = close_output(file, analysis->output);
    return !error || unwritten ? status : report_analysis_error(error, analysis);
}

int report_analysis_error(const struct ptap_error *error, const struct analysis *analysis)
{
    const bool wants_waits =
        analysis->weight == PTAP_WEIGHT_WAIT || analysis->weight == PTAP_WEIGHT_WALL;
    return error->reason == PTAP_REASON_NO_WEIGHT && wants_waits
               ? failure("%s; record with --wall", error->message)
               : report_error(error);
}

static int write_output(struct ptap_profile *profile, const struct analysis *analysis,
                        const struct ptap_recorder *recorder, struct reading_progress *progress)
{
    struct ptap_profile_style style;
    FILE *file = open_result(analysis, &style);
    if (!file)
        return STATUS_FAILURE;
    struct ptap_error error;
    const int result = ptap_profile_write(profile, analysis->format, file, &style, &error);
    clear_progress(progress);
    const bool is_written = result >= 0 && !ferror(file);
    const int status = close_result(file, analysis, result < 0 ? &error : NULL);
    if (is_written)
        say_profile_notes(profile, analysis, recorder);
    return status;
}

int write_profile(struct ptap_profile *profile, const struct analysis *analysis,
                  const struct ptap_recorder *recorder)
{
    return write_output(profile, analysis, recorder, &(struct reading_progress){0});
}

int run_analysis(const struct analysis *analysis, const char *path)
{
    struct reading_progress progress = {0};
    struct ptap_profile *profile;
    int status = open_profile(&profile, analysis, path, &progress);
    if (status == 0)
        status = write_output(profile, analysis, NULL, &progress);
    ptap_profile_close(profile);
    return status;
}
