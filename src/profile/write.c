/* The table of formats, and what each is given. */
#include "base/options.h"
#include "base/stack_room.h"
#include "profile/formats/format.h"
#include "profile/profile.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    STREAMED = PTAP_TRAIT_STREAMED,
    BINARY = PTAP_TRAIT_BINARY,
    TIMELINE = PTAP_TRAIT_TIMELINE,
    FOR_PEOPLE = 1 << 30, /* Its default weight is CPU time. Callers do not see this trait. */
};

static const struct profile_format {
    const char *name;
    format_writer *write;
    uint32_t traits;
    bool has_every_node; /* It also shows stacks that weigh nothing in the view. */
} formats[] = {
    [PTAP_PROFILE_FLAMEGRAPH] = {"flamegraph", ptap_write_flamegraph, FOR_PEOPLE, true},
    [PTAP_PROFILE_REPORT] = {"report", ptap_write_report, FOR_PEOPLE},
    [PTAP_PROFILE_FOLDED] = {"folded", ptap_write_folded},
    [PTAP_PROFILE_PPROF] = {"pprof", ptap_write_pprof, BINARY},
    [PTAP_PROFILE_TRACE_EVENTS] = {"trace-events", ptap_write_trace_events, STREAMED},
    [PTAP_PROFILE_CSV] = {"csv", ptap_write_csv, STREAMED},
    [PTAP_PROFILE_SCRIPT] = {"script", ptap_write_script, STREAMED},
    [PTAP_PROFILE_PAGE] = {"page", ptap_write_page, FOR_PEOPLE | TIMELINE, true},
    [PTAP_PROFILE_FUNCTIONS] = {"functions", ptap_write_functions},
    [PTAP_PROFILE_ANNOTATION] = {"annotation", ptap_write_annotation, FOR_PEOPLE},
    [PTAP_PROFILE_FIREFOX] = {"firefox", ptap_write_firefox, TIMELINE, true},
};

const char *ptap_profile_format_name(enum ptap_profile_format format)
{
    return (size_t)format < COUNT_OF(formats) ? formats[format].name : NULL;
}

uint32_t ptap_profile_format_traits(enum ptap_profile_format format)
{
    return (size_t)format < COUNT_OF(formats) ? formats[format].traits & ~(uint32_t)FOR_PEOPLE : 0;
}

int ptap_flush_output(FILE *file, int result, struct ptap_error *error)
{
    return result >= 0 && (ferror_unlocked(file) || fflush_unlocked(file) != 0)
               ? fail_errno(error, "cannot write the profile")
               : result;
}

static int write_and_flush(const struct profile_format *format, struct output *output,
                           struct ptap_error *error)
{
    flockfile(output->file);
    const int result = ptap_flush_output(output->file, format->write(output, error), error);
    funlockfile(output->file);
    return result;
}

/* An output whose format is given each sample. */
struct sample_output {
    struct output output;
    struct ptap_profile *profile;
    struct frames frames;
    ARRAY(uint32_t) ids;
    sample_writer *write;
    void *context;
};

static bool list_frames(struct sample_output *stream, const struct located_sample *located)
{
    const struct frames *frames = &stream->frames;
    stream->ids.count = 0;
    if (!array_push(&stream->ids, frames->of_thread.items[located->sample->thread]))
        return false;
    for (size_t i = 0; i < located->depth; i++) {
        const struct model_location *location =
            &frames->model->locations.items[located->locations[i]];
        const uint32_t *ids = frames_of_location(frames, location);
        for (uint32_t k = 0; k < location->line_count; k++)
            if (!frame_repeats(frames, stream->ids.items[stream->ids.count - 1], ids[k]) &&
                !array_push(&stream->ids, ids[k]))
                return false;
    }
    return true;
}

/* Two events that measure time would count it twice, so the first to come is the only one. */
static bool adds_time(struct sample_output *stream, const struct sample *sample)
{
    struct view *view = &stream->output.view;
    if (weights_get(&sample->weights, view->weight) == 0)
        return false;
    if (sample->record && view->event == NO_ROW)
        view->event = sample->event;
    return !sample->record || sample->event == view->event;
}

static int write_sample(const struct located_sample *located, void *context,
                        struct ptap_error *error)
{
    struct sample_output *stream = context;
    if (ferror_unlocked(stream->output.file))
        return fail_errno(error, "cannot write the profile");
    struct view *view = &stream->output.view;
    if (view->weight == PTAP_WEIGHT_DEFAULT)
        view->weight =
            stream->output.model->traits.is_wall_clock ? PTAP_WEIGHT_WALL : PTAP_WEIGHT_SAMPLES;
    if (is_time_weight(view->weight) ? !adds_time(stream, located->sample)
                                     : !located->sample->record)
        return 0;
    const size_t memory = ptap_frames_memory(&stream->frames) + stream->output.memory;
    int result;
    if ((result = ptap_ingest_check_memory(&stream->profile->ingest, memory, error)) < 0 ||
        (result = ptap_frames_extend(&stream->frames, located->locations, located->depth, error)) <
            0)
        return result;
    if (!list_frames(stream, located))
        return fail_memory(error);
    const struct stack stack = {
        .view.depth = stream->ids.count, .ids = stream->ids.items, .frames = &stream->frames};
    return stream->write(located, &stack, stream->context, error);
}

static int write_each_sample(struct output *output, sample_writer *write, void *context,
                             struct ptap_error *error)
{
    struct sample_output *stream = (struct sample_output *)output;
    stream->write = write;
    stream->context = context;
    return ptap_profile_stream(stream->profile, write_sample, stream, error);
}

static int write_samples(struct ptap_profile *profile, const struct profile_format *format,
                         const struct output *output, struct ptap_error *error)
{
    int result = ptap_profile_check_streamable(profile, error);
    if (result < 0)
        return result;
    struct sample_output stream = {
        *output, profile, .frames = {&profile->model, profile->view.detail, profile->view.threads}};
    stream.output.each_sample = write_each_sample;
    stream.output.view = profile->view;
    stream.output.view.event = NO_ROW;
    struct ptap_error failure;
    result = write_and_flush(format, &stream.output, &failure);
    ptap_frames_free(&stream.frames);
    free(stream.ids.items);
    result = ptap_profile_end_stream(profile, stream.output.view.event,
                                     result < 0 ? &failure : NULL, error);
    /* Only now is it known whether the recording has the weight. */
    struct view view;
    return result < 0 ? result : ptap_profile_view(profile, false, &view, error);
}

int ptap_profile_show(struct ptap_profile *profile, struct output *output, struct tally *tally,
                      struct ptap_error *error)
{
    output->model = &profile->model;
    output->tally = tally;
    output->totals = &profile->totals;
    output->notes = &profile->notes;
    output->stacks = profile->ingest.stacks;
    if (ptap_tally_change_view(tally, &output->view))
        return 0;
    ptap_tally_free(&profile->written);
    const int result = ptap_tally_make(tally, &profile->model, &output->view, error);
    if (result < 0)
        ptap_tally_free(tally);
    return result;
}

static int tell_of_empty_focus(struct ptap_profile *profile, const struct output *output,
                               struct ptap_error *error)
{
    if (!output->view.focus || output_weight(output) > 0 || profile->model.entries.count == 0)
        return 0;
    struct ptap_error note;
    ptap_error_set(
        &note, ENOENT, PTAP_REASON_NO_SAMPLES, 0,
        "no stack has a function that matches the focus \"%.100s\"; one that was inlined "
        "counts as a part of its caller",
        output->view.focus);
    return ptap_notes_add(&profile->notes, &note, error);
}

static int write_stacks(struct ptap_profile *profile, const struct profile_format *format,
                        struct output *output, struct ptap_error *error)
{
    /* Nothing of a recording has been read yet, so it is not too late to keep the times. */
    if (format->traits & TIMELINE && profile->state == PROFILE_FILLING && profile->reading.reader)
        profile->model.traits.has_timeline = profile->model.traits.has_thread_ids = true;
    int result;
    if ((result = ptap_profile_complete(profile, error)) < 0 ||
        (result = ptap_profile_view(profile, format->traits & FOR_PEOPLE, &output->view, error)) <
            0)
        return result;
    output->view.has_every_node = format->has_every_node;
    output->view.splits_by_labels = format == &formats[PTAP_PROFILE_PPROF];
    if ((result = ptap_profile_show(profile, output, &profile->written, error)) < 0 ||
        (result = tell_of_empty_focus(profile, output, error)) < 0)
        return result;
    return write_and_flush(format, output, error);
}

int ptap_check_output(enum ptap_profile_format format, const FILE *file,
                      struct ptap_profile_style *copy, const struct ptap_profile_style *style,
                      struct ptap_error *error)
{
    if (!ptap_profile_format_name(format))
        return fail_invalid(error, "format %d is not an enum ptap_profile_format", (int)format);
    if (!file)
        return fail_invalid(error, "the file to write the profile to is NULL");
    const uint32_t known = PTAP_STYLE_INVERTED | PTAP_STYLE_BY_TOTAL | PTAP_STYLE_THREADS |
                           PTAP_STYLE_NO_SOURCE | PTAP_STYLE_ALL_CODE | PTAP_STYLE_EVERY_MATCH;
    int result;
    if ((result = ptap_options_copy(copy, sizeof *copy, style, "style", error)) < 0 ||
        (result = ptap_options_check_flags(copy->flags, known, "style.flags", error)) < 0)
        return result;
    return ptap_options_check_flags(copy->reserved | copy->reserved_word, 0, "style.reserved",
                                    error);
}

struct write_call {
    struct ptap_profile *profile;
    enum ptap_profile_format format;
    struct output output;
};

static int make_write_call(void *context, struct ptap_error *error)
{
    struct write_call *call = context;
    const struct profile_format *format = &formats[call->format];
    return format->traits & STREAMED ? write_samples(call->profile, format, &call->output, error)
                                     : write_stacks(call->profile, format, &call->output, error);
}

int ptap_profile_write(struct ptap_profile *profile, enum ptap_profile_format format, FILE *file,
                       const struct ptap_profile_style *style, struct ptap_error *error)
{
    struct write_call call = {profile, format, {.file = file, .model = &profile->model}};
    const int result = ptap_check_output(format, file, &call.output.style, style, error);
    return result < 0 ? result : ptap_run_with_stack_room(make_write_call, &call, error);
}

static int write_and_close(struct ptap_profile *profile, enum ptap_profile_format format,
                           FILE *file, const struct ptap_profile_style *style,
                           struct ptap_error *error)
{
    const int result = ptap_profile_write(profile, format, file, style, error);
    return fclose(file) != 0 && result >= 0 ? fail_errno(error, "cannot write the profile")
                                            : result;
}

int ptap_profile_write_fd(struct ptap_profile *profile, enum ptap_profile_format format, int fd,
                          const struct ptap_profile_style *style, struct ptap_error *error)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "w");
    if (file)
        return write_and_close(profile, format, file, style, error);
    const int result = fail_errno(error, "cannot write the profile to descriptor %d", fd);
    if (copy >= 0)
        close(copy);
    return result;
}

int ptap_profile_write_buffer(struct ptap_profile *profile, enum ptap_profile_format format,
                              char **bytes, size_t *size, const struct ptap_profile_style *style,
                              struct ptap_error *error)
{
    *bytes = NULL;
    FILE *file = open_memstream(bytes, size);
    int result = file ? write_and_close(profile, format, file, style, error) : fail_memory(error);
    if (result >= 0 && !*bytes)
        result = fail_memory(error);
    if (result < 0) {
        free(*bytes);
        *bytes = NULL;
        *size = 0;
    }
    return result;
}
