/* A profile's life: opening it on a source, completing it, snapshots, and closing it. */
#include "profile/profile.h"
#include "base/options.h"
#include "base/stack_room.h"
#include "profile/views/caveats.h"
#include "profile/views/idle.h"
#include "stacks/stacks.h"

static int check_options(const struct ptap_profile_options *options, struct ptap_error *error)
{
    if (options->detail > PTAP_BY_DATA_SYMBOL)
        return fail_invalid(error, "options.detail is not an enum ptap_profile_detail");
    if (options->threads > PTAP_THREADS_BY_PROCESS)
        return fail_invalid(error, "options.threads is not an enum ptap_profile_threads");
    if (options->weight > PTAP_WEIGHT_WALL)
        return fail_invalid(error, "options.weight is not an enum ptap_profile_weight");
    if (options->flags & PTAP_PROFILE_PERIODS && options->weight != PTAP_WEIGHT_DEFAULT &&
        options->weight != PTAP_WEIGHT_PERIOD)
        return fail_invalid(error, "a sample cannot weigh both its period and something else");
    if ((options->pid_count > 0 && !options->pids) || (options->tid_count > 0 && !options->tids))
        return fail_invalid(error, "options.pids or options.tids is NULL, but its count is not 0");
    if (options->end_time != 0 && options->end_time < options->start_time)
        return fail_invalid(error, "the range of time ends before it starts");
    if (options->reserved || options->reserved_pointer || options->reserved_word)
        return fail_invalid(
            error,
            "options.reserved must be NULL, as must reserved_pointer, and options.reserved_word 0");
    const uint32_t known = PTAP_PROFILE_NO_IDLE | PTAP_PROFILE_INLINES | PTAP_PROFILE_NO_KERNEL |
                           PTAP_PROFILE_PERIODS | PTAP_PROFILE_TIMELINE | PTAP_PROFILE_DATES;
    return ptap_options_check_flags(options->flags, known, "options.flags", error);
}

static int new_profile(struct ptap_profile **profile, struct view view, struct ptap_error *error)
{
    if (!(*profile = calloc(1, sizeof **profile)) ||
        (view.focus && !((*profile)->focus = strdup(view.focus))))
        return fail_memory(error);
    view.focus = (*profile)->focus;
    (*profile)->view = view;
    return 0;
}

/* The first half of each way to open. It leaves the checked options in `copy`. */
static int begin_open(struct ptap_profile **profile, struct ptap_profile_options *copy,
                      const struct ptap_profile_options *options, struct ptap_error *error)
{
    *profile = NULL;
    int result;
    if ((result = ptap_options_copy(copy, sizeof *copy, options, "options", error)) < 0 ||
        (result = check_options(copy, error)) < 0)
        return result;
    const struct view view = {
        .weight = copy->flags & PTAP_PROFILE_PERIODS ? PTAP_WEIGHT_PERIOD : copy->weight,
        .detail = copy->detail,
        .threads = copy->threads,
        .focus = copy->focus,
        .hides_idle = copy->flags & PTAP_PROFILE_NO_IDLE,
    };
    if ((result = new_profile(profile, view, error)) < 0)
        return result;
    struct model_traits *traits = &(*profile)->model.traits;
    traits->has_timeline = copy->flags & PTAP_PROFILE_TIMELINE;
    traits->has_thread_ids = traits->has_timeline || view.hides_idle ||
                             copy->threads == PTAP_THREADS_APART ||
                             copy->threads == PTAP_THREADS_BY_PROCESS;
    return 0;
}

static int end_open(struct ptap_profile **profile, int result)
{
    if (result >= 0)
        return 0;
    ptap_profile_close(*profile);
    *profile = NULL;
    return result;
}

int ptap_profile_open_all(struct ptap_profile **profile, const char *const *paths,
                          const struct ptap_profile_options *options, struct ptap_error *error)
{
    struct ptap_profile_options copy;
    int result = begin_open(profile, &copy, options, error);
    if (result >= 0 && (!paths || !paths[0]) && !copy.reader)
        result = fail_invalid(error, "a profile needs a path or options.reader");
    if (result >= 0)
        result = ptap_reading_open(&(*profile)->reading, &(*profile)->ingest, &(*profile)->model,
                                   paths, &copy, error);
    return end_open(profile, result);
}

int ptap_profile_open(struct ptap_profile **profile, const char *path,
                      const struct ptap_profile_options *options, struct ptap_error *error)
{
    return ptap_profile_open_all(profile, (const char *const[]){path, NULL}, options, error);
}

int ptap_profile_open_recorder(struct ptap_profile **profile, struct ptap_recorder **recorder,
                               const struct ptap_recorder_options *recording,
                               const struct ptap_profile_options *options, struct ptap_error *error)
{
    struct ptap_profile_options copy;
    int result = begin_open(profile, &copy, options, error);
    if (result >= 0)
        result = ptap_live_open_recorder(&(*profile)->live, &(*profile)->ingest, &(*profile)->model,
                                         recording, &copy, error);
    *recorder = result < 0 ? NULL : (*profile)->live.recorder;
    return end_open(profile, result);
}

int ptap_profile_open_sampler(struct ptap_profile **profile, struct ptap_sampler *sampler,
                              const struct ptap_profile_options *options, struct ptap_error *error)
{
    struct ptap_profile_options copy;
    int result = begin_open(profile, &copy, options, error);
    if (result >= 0)
        result = ptap_live_open_sampler(&(*profile)->live, &(*profile)->ingest, &(*profile)->model,
                                        sampler, &copy, error);
    return end_open(profile, result);
}

void ptap_profile_close(struct ptap_profile *profile)
{
    if (!profile)
        return;
    if (ptap_live_is_inherited(&profile->live)) {
        ptap_recorder_close(profile->live.recorder);
        return;
    }
    ptap_live_close(&profile->live);
    ptap_tally_free(&profile->walk);
    ptap_tally_free(&profile->written);
    ptap_notes_free(&profile->notes);
    ptap_ingest_close(&profile->ingest);
    ptap_reading_close(&profile->reading);
    ptap_model_free(&profile->model);
    free(profile->focus);
    free(profile);
}

/* Without samples, the totals still name the event that was asked for or comes first. */
static const char *name_of_empty_event(struct ptap_profile *profile, const struct ingest *ingest)
{
    const struct ptap_recorded_event *first = header_event(ingest->selection.header, 0);
    const char *asked = ingest->selection.event_name;
    return ptap_keep_text(&profile->model.strings, asked ? asked : first ? first->name : "");
}

static int add_notes(struct ptap_profile *profile, const struct ptap_profile *source,
                     uint32_t shown, struct ptap_error *error)
{
    const struct ptap_reader *reader = source->reading.reader;
    const struct ptap_error *note;
    int result = 0;
    for (size_t i = 0; result >= 0 && (note = ptap_notes_at(&source->reading.notes, i)); i++)
        result = ptap_notes_add(&profile->notes, note, error);
    for (size_t i = 0; result >= 0 && reader && (note = ptap_reader_note(reader, i)); i++)
        result = ptap_notes_add(&profile->notes, note, error);
    struct caveat_subject subject = {&profile->model, shown, source->ingest.selection.event_name,
                                     profile->view.weight, source->ingest.stacks->wants_lines};
    if (result >= 0)
        result = ptap_detachments_tell(&source->ingest.detachments, &profile->notes, error);
    if (result >= 0)
        result = ptap_runtimes_advise(source->ingest.stacks, &profile->notes, error);
    subject.has_told_of_runtime = result > 0;
    for (size_t i = 0; (note = ptap_stacks_note(source->ingest.stacks, i)); i++)
        subject.has_met_limit |= note->reason == PTAP_REASON_LIMIT;
    if (result >= 0)
        result = ptap_caveats_note(&profile->notes, &subject, error);
    for (size_t i = 0; result >= 0 && (note = ptap_stacks_note(source->ingest.stacks, i)); i++)
        result = ptap_notes_add(&profile->notes, note, error);
    return result;
}

/* A weight of time is that of the event which measures time, wherever that comes. */
static uint32_t choose_event(const struct ptap_profile *profile)
{
    const struct model *model = &profile->model;
    const uint32_t weight = profile->view.weight;
    const bool is_time =
        weight == PTAP_WEIGHT_DEFAULT ? model->traits.is_wall_clock : is_time_weight(weight);
    const uint32_t row = is_time ? ptap_model_time_event(model) : NO_ROW;
    return row != NO_ROW ? row : ptap_model_first_event(model);
}

static void find_dates(const struct model *model, struct ptap_profiled_totals *totals)
{
    const struct model_facts *facts = &model->facts;
    const uint64_t start = facts->windows_end ? facts->windows_start : totals->first_time;
    const uint64_t end = facts->windows_end ? facts->windows_end : totals->last_time;
    if (model->traits.time_to_1970 && start) {
        totals->start_date = start + model->traits.time_to_1970;
        totals->end_date = end + model->traits.time_to_1970;
    }
}

/*
 * Sets the totals and notes of a profile whose model was filled by `source`, which is the profile
 * itself but for a snapshot. `shown` is the one event in the output, or NO_ROW if it has all.
 */
static int conclude(struct ptap_profile *profile, const struct ptap_profile *source, uint32_t shown,
                    struct ptap_error *error)
{
    const struct model *model = &profile->model;
    const uint32_t row = shown != NO_ROW ? shown : choose_event(profile);
    int result = add_notes(profile, source, shown, error);
    if (result >= 0 && profile->view.hides_idle)
        result = ptap_idle_threads_drop(&profile->model, &profile->notes, error);
    else if (result >= 0 && weighs_waits(model, profile->view.weight))
        result = ptap_idle_threads_note(model, &profile->notes, error);
    const struct model_event event =
        row != NO_ROW ? model->events.items[row] : (struct model_event){0};
    const bool needs_no_samples =
        model->traits.has_cpu_time && ptap_model_time_event(model) == NO_ROW;
    profile->view.event = row;
    profile->totals = (struct ptap_profiled_totals){
        .samples = event.total.samples,
        .period = event.total.period,
        .cut = event.cut,
        .lost = model_lost(model),
        .first_time = event.first_time,
        .last_time = event.last_time,
        .event = event.name ? event.name : name_of_empty_event(profile, &source->ingest),
        .cpu_time = row == NO_ROW || event.measures_time || needs_no_samples
                        ? event.total.cpu + model->facts.unsampled.cpu
                        : PTAP_UNKNOWN,
        .wait_time = model->traits.has_waits ? model->facts.unsampled.wait : PTAP_UNKNOWN,
    };
    if (weighs_waits(model, profile->view.weight) && model->facts.last_wait > 0) {
        profile->totals.first_time =
            MIN(event.total.samples > 0 ? event.first_time : UINT64_MAX, model->facts.first_wait);
        profile->totals.last_time = MAX(event.last_time, model->facts.last_wait);
    }
    find_dates(model, &profile->totals);
    return result < 0 || profile->totals.event ? result : fail_memory(error);
}

/* Fails as the reading did, or if the profile is in another state than `wanted`. */
static int check_state(const struct ptap_profile *profile, unsigned wanted,
                       struct ptap_error *error)
{
    if (profile->state == PROFILE_FAILED) {
        if (error)
            *error = profile->failure;
        return as_failure(-profile->failure.code);
    }
    if (profile->state != wanted)
        return fail(error, EALREADY, PTAP_REASON_INVALID_ARGUMENT,
                    "a format of single samples must be a profile's only use; open another");
    return 0;
}

static int take_all_samples(void *context, struct ptap_error *error)
{
    struct ptap_profile *profile = context;
    const int result = profile->reading.reader
                           ? ptap_reading_run(&profile->reading, &profile->ingest, error)
                           : ptap_live_finish(&profile->live, error);
    return result < 0 ? result : conclude(profile, profile, choose_event(profile), error);
}

int ptap_profile_complete(struct ptap_profile *profile, struct ptap_error *error)
{
    if (profile->state == PROFILE_FILLING)
        profile->state = ptap_run_with_stack_room(take_all_samples, profile, &profile->failure) < 0
                             ? PROFILE_FAILED
                             : PROFILE_COMPLETE;
    return check_state(profile, PROFILE_COMPLETE, error);
}

int ptap_profile_check_streamable(const struct ptap_profile *profile, struct ptap_error *error)
{
    if (!profile->reading.reader)
        return fail_invalid(error, "a format of single samples needs a recording, and this profile "
                                   "has only added its samples up; record to a file");
    if (profile->view.focus)
        return fail_invalid(error, "a format of single samples cannot keep to a focus");
    if (profile->view.hides_idle)
        return fail_invalid(error, "a format of single samples cannot leave out idle threads, "
                                   "which are only known at the end; choose threads by name");
    return check_state(profile, PROFILE_FILLING, error);
}

int ptap_profile_stream(struct ptap_profile *profile, located_visitor *visit, void *context,
                        struct ptap_error *error)
{
    profile->ingest.visit = visit;
    profile->ingest.context = context;
    return ptap_reading_run(&profile->reading, &profile->ingest, error);
}

int ptap_profile_end_stream(struct ptap_profile *profile, uint32_t shown,
                            const struct ptap_error *failure, struct ptap_error *error)
{
    if (failure)
        profile->failure = *failure;
    const bool failed = failure || conclude(profile, profile, shown, &profile->failure) < 0;
    profile->state = failed ? PROFILE_FAILED : PROFILE_STREAMED;
    return check_state(profile, PROFILE_STREAMED, error);
}

int ptap_profile_feed(struct ptap_profile *profile, const struct ptap_record *record,
                      struct ptap_error *error)
{
    if (!profile->live.ingest || profile->live.recorder)
        return fail_invalid(error, "only a profile from ptap_profile_open_sampler() can be fed");
    if (profile->state == PROFILE_COMPLETE)
        return fail(error, EALREADY, PTAP_REASON_INVALID_ARGUMENT,
                    "the profile is complete; to look at one that goes on, take a snapshot");
    struct sink *sink = &profile->ingest.sink;
    if (profile->state == PROFILE_FILLING && sink->take(sink, record, &profile->failure) < 0)
        profile->state = PROFILE_FAILED;
    return check_state(profile, PROFILE_FILLING, error);
}

static int settle(void *ingest, struct ptap_error *error)
{
    return ptap_ingest_settle(ingest, error);
}

static int fill_snapshot(struct ptap_profile *snapshot, struct ptap_profile *profile, bool reset,
                         struct ptap_error *error)
{
    int result = ptap_run_with_stack_room(settle, &profile->ingest, error);
    if (result >= 0 && reset)
        ptap_ingest_take_model(&profile->ingest, &snapshot->model);
    else if (result >= 0)
        result = ptap_model_copy(&snapshot->model, &profile->model, error);
    snapshot->state = PROFILE_COMPLETE;
    return result < 0 ? result : conclude(snapshot, profile, choose_event(snapshot), error);
}

int ptap_profile_snapshot(struct ptap_profile *profile, struct ptap_profile **snapshot,
                          uint32_t flags, struct ptap_error *error)
{
    *snapshot = NULL;
    int result = ptap_options_check_flags(flags, PTAP_SNAPSHOT_RESET, "flags", error);
    if (result < 0)
        return result;
    if (!profile->live.ingest || profile->state == PROFILE_COMPLETE ||
        ptap_live_is_inherited(&profile->live))
        return fail_invalid(error, "a snapshot is of a profile that this process is still filling "
                                   "from a recorder or a sampler");
    if ((result = check_state(profile, PROFILE_FILLING, error)) >= 0 &&
        (result = new_profile(snapshot, profile->view, error)) >= 0) {
        pthread_mutex_lock(&profile->live.lock);
        result = fill_snapshot(*snapshot, profile, flags & PTAP_SNAPSHOT_RESET, error);
        pthread_mutex_unlock(&profile->live.lock);
    }
    return end_open(snapshot, result);
}
