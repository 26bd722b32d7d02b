#include "base/options.h"
#include "profile/formats/format.h"
#include "profile/ingest/collect.h"
#include "profile/views/caveats.h"

#include <stdlib.h>

static const struct format {
    const char *name;
    format_writer *write;
    bool of_samples;
} formats[] = {
    [PTAP_PROFILE_FLAMEGRAPH] = {"flamegraph", ptap_write_flamegraph},
    [PTAP_PROFILE_REPORT] = {"report", ptap_write_report},
    [PTAP_PROFILE_FOLDED] = {"folded", ptap_write_folded},
    [PTAP_PROFILE_PPROF] = {"pprof", ptap_write_pprof},
    [PTAP_PROFILE_TRACE_EVENTS] = {"trace-events", ptap_write_trace_events, .of_samples = true},
    [PTAP_PROFILE_CSV] = {"csv", ptap_write_csv, .of_samples = true},
    [PTAP_PROFILE_SCRIPT] = {"script", ptap_write_script, .of_samples = true},
};

enum state { UNREAD, TALLIED, STREAMED, FAILED };

struct ptap_profile {
    enum state state;
    struct samples samples;
    struct tally tally;
    const struct sampled_event *event; /* That of the totals, or NULL if no sample was taken. */
    struct ptap_profiled_totals totals;
    struct notes notes;
    struct ptap_error failure;
};

static int check_options(const struct ptap_profile_options *options, const char *path,
                         struct ptap_error *error)
{
    if (!path && !options->reader)
        return fail_invalid(error, "a profile needs a path or options.reader");
    if (options->detail > PTAP_BY_ADDRESS)
        return fail_invalid(error, "options.detail is not an enum ptap_profile_detail");
    if (options->threads > PTAP_THREADS_APART)
        return fail_invalid(error, "options.threads is not an enum ptap_profile_threads");
    if ((options->pid_count > 0 && !options->pids) || (options->tid_count > 0 && !options->tids))
        return fail_invalid(error, "options.pids or options.tids is NULL, but its count is not 0");
    if (options->end_time != 0 && options->end_time < options->start_time)
        return fail_invalid(error, "the range of time ends before it starts");
    if (options->reserved)
        return fail_invalid(error, "options.reserved must be NULL");
    const uint32_t known = PTAP_PROFILE_INLINES | PTAP_PROFILE_NO_KERNEL | PTAP_PROFILE_PERIODS;
    return ptap_options_check_flags(options->flags, known, "options.flags", error);
}

int ptap_profile_open(struct ptap_profile **profile, const char *path,
                      const struct ptap_profile_options *options, struct ptap_error *error)
{
    *profile = NULL;
    struct ptap_profile_options copy;
    int result;
    if ((result = ptap_options_copy(&copy, sizeof copy, options, "options", error)) < 0 ||
        (result = check_options(&copy, path, error)) < 0)
        return result;
    struct ptap_profile *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_memory(error);
    opened->tally.frames = &opened->samples.frames;
    opened->tally.keys.budget = &opened->samples.hits.budget;
    opened->tally.by_period = copy.flags & PTAP_PROFILE_PERIODS;
    if ((result = ptap_samples_open(&opened->samples, path, &copy, error)) < 0) {
        ptap_profile_close(opened);
        return result;
    }
    *profile = opened;
    return 0;
}

void ptap_profile_close(struct ptap_profile *profile)
{
    if (!profile)
        return;
    ptap_notes_free(&profile->notes);
    ptap_tally_free(&profile->tally);
    ptap_samples_close(&profile->samples);
    free(profile);
}

/* Without samples, the totals still name the event that was asked for or comes first. */
static int name_empty_event(struct ptap_profile *profile, struct ptap_error *error)
{
    const struct ptap_recorded_event *first = ptap_reader_event(profile->samples.hits.reader, 0);
    const char *name = profile->samples.selection.event_name;
    if (!name)
        name = first ? first->name : "";
    return ptap_frames_keep(&profile->samples.frames, &profile->totals.event, name, error);
}

/* Sets the totals and notes. `shown` is as for ptap_caveats_note(). */
static int conclude(struct ptap_profile *profile, const struct sampled_event *shown,
                    struct ptap_error *error)
{
    profile->event = shown ? shown : ptap_selection_choose(&profile->samples.selection);
    if (profile->event)
        profile->totals = profile->event->totals;
    profile->totals.lost = hits_lost(&profile->samples.hits);
    const int result = profile->event ? 0 : name_empty_event(profile, error);
    return result < 0 ? result
                      : ptap_caveats_note(&profile->notes, &profile->samples, shown, error);
}

static int read_stacks(struct ptap_profile *profile, struct ptap_error *error)
{
    const struct selection *selection = &profile->samples.selection;
    int result;
    if ((result = ptap_collect(&profile->samples, &profile->tally, error)) < 0 ||
        (result = conclude(profile, ptap_selection_choose(selection), error)) < 0 ||
        !profile->event)
        return result;
    const uint32_t place = (uint32_t)(profile->event - selection->events.items);
    return ptap_tally_finish(&profile->tally, place, error);
}

/* Fails as the reading did, or if it was for another purpose than `wanted`. */
static int check_state(const struct ptap_profile *profile, enum state wanted,
                       struct ptap_error *error)
{
    if (profile->state == FAILED) {
        if (error)
            *error = profile->failure;
        return as_failure(-profile->failure.code);
    }
    if (profile->state != wanted)
        return fail(error, EALREADY, PTAP_REASON_INVALID_ARGUMENT,
                    "a format of single samples must be a profile's only use; open another");
    return 0;
}

static int need_stacks(struct ptap_profile *profile, struct ptap_error *error)
{
    if (profile->state == UNREAD)
        profile->state = read_stacks(profile, &profile->failure) < 0 ? FAILED : TALLIED;
    return check_state(profile, TALLIED, error);
}

static int write_and_flush(const struct format *format, struct output *output,
                           struct ptap_error *error)
{
    flockfile(output->file);
    int result = format->write(output, error);
    if (result >= 0 && (ferror_unlocked(output->file) || fflush_unlocked(output->file) != 0))
        result = fail_errno(error, "cannot write the profile");
    funlockfile(output->file);
    return result;
}

static int write_samples(struct ptap_profile *profile, const struct format *format,
                         struct output *output, struct ptap_error *error)
{
    const int result = check_state(profile, UNREAD, error);
    if (result < 0)
        return result;
    const bool failed = write_and_flush(format, output, &profile->failure) < 0 ||
                        conclude(profile, output->event, &profile->failure) < 0;
    profile->state = failed ? FAILED : STREAMED;
    return check_state(profile, STREAMED, error);
}

int ptap_profile_write(struct ptap_profile *profile, enum ptap_profile_format format, FILE *file,
                       const struct ptap_profile_style *style, struct ptap_error *error)
{
    if (!ptap_profile_format_name(format))
        return fail_invalid(error, "format %d is not an enum ptap_profile_format", (int)format);
    if (!file)
        return fail_invalid(error, "the file to write the profile to is NULL");
    struct output output = {.file = file, .samples = &profile->samples};
    const uint32_t known = PTAP_STYLE_INVERTED | PTAP_STYLE_BY_TOTAL;
    int result;
    if ((result = ptap_options_copy(&output.style, sizeof output.style, style, "style", error)) <
            0 ||
        (result = ptap_options_check_flags(output.style.flags, known, "style.flags", error)) < 0 ||
        (result = ptap_options_check_flags(output.style.reserved, 0, "style.reserved", error)) < 0)
        return result;
    if (formats[format].of_samples)
        return write_samples(profile, &formats[format], &output, error);
    if ((result = need_stacks(profile, error)) < 0)
        return result;
    output.tally = &profile->tally;
    output.totals = &profile->totals;
    output.event = profile->event;
    return write_and_flush(&formats[format], &output, error);
}

const char *ptap_profile_format_name(enum ptap_profile_format format)
{
    return (size_t)format < COUNT_OF(formats) ? formats[format].name : NULL;
}

int ptap_profile_totals(struct ptap_profile *profile, const struct ptap_profiled_totals **totals,
                        struct ptap_error *error)
{
    const int result = profile->state == STREAMED ? 0 : need_stacks(profile, error);
    *totals = result < 0 ? NULL : &profile->totals;
    return result;
}

int ptap_profile_stack(struct ptap_profile *profile, size_t index,
                       const struct ptap_profiled_stack **stack, struct ptap_error *error)
{
    *stack = NULL;
    const int result = need_stacks(profile, error);
    if (result < 0 || index >= profile->tally.stacks.count)
        return result;
    *stack = &profile->tally.stacks.items[index].view;
    return 1;
}

const struct ptap_profiled_frame *ptap_profile_frame(const struct ptap_profiled_stack *stack,
                                                     size_t index)
{
    return index < stack->depth ? &stack_frame((const struct stack *)stack, index)->view : NULL;
}

const struct ptap_error *ptap_profile_note(const struct ptap_profile *profile, size_t index)
{
    return ptap_notes_at(&profile->notes, index);
}
