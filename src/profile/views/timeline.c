#include "profile/views/timeline.h"

static uint32_t add_track(struct timeline *timeline, const struct model_thread *thread)
{
    const struct track key = {thread->pid, thread->tid, "[unknown]", "[unknown]", UINT64_MAX};
    const uint32_t row = table_add(&timeline->tracks, &key, offsetof(struct track, name));
    if (row != NO_ROW && *thread->name)
        timeline->tracks.items[row].name = thread->name;
    if (row != NO_ROW && *thread->process_name)
        timeline->tracks.items[row].process_name = thread->process_name;
    return row;
}

/* The model's threads are in the order in which they were met, so a later name comes later. */
static bool add_tracks(struct timeline *timeline, const struct model *model)
{
    uint32_t *track_of = timeline->track_of;
    memset(track_of, 0xff, model->threads.count * sizeof *track_of);
    for (size_t i = 0; i < model->timeline.count; i++)
        track_of[model->entries.items[model->timeline.items[i].entry].thread] = 0;
    for (size_t i = 0; i < model->threads.count; i++)
        if (track_of[i] != NO_ROW &&
            (track_of[i] = add_track(timeline, &model->threads.items[i])) == NO_ROW)
            return false;
    return true;
}

int ptap_timeline_make(struct timeline *timeline, const struct model *model,
                       struct ptap_error *error)
{
    *timeline = (struct timeline){.start = model->timeline.count > 0 ? UINT64_MAX : 0};
    timeline->track_of = calloc(model->threads.count + 1, sizeof *timeline->track_of);
    if (!timeline->track_of || !add_tracks(timeline, model))
        return fail_memory(error);
    for (size_t i = 0; i < model->timeline.count; i++) {
        const struct model_moment *moment = &model->timeline.items[i];
        const uint32_t thread = model->entries.items[moment->entry].thread;
        struct track *track = &timeline->tracks.items[timeline->track_of[thread]];
        track->start = MIN(track->start, moment->time);
        track->end =
            MAX(track->end, moment->time + (is_span(model, moment) ? moment->duration : 0));
        timeline->start = MIN(timeline->start, track->start);
        timeline->end = MAX(timeline->end, track->end);
    }
    return 0;
}

void ptap_timeline_free(struct timeline *timeline)
{
    table_free(&timeline->tracks);
    free(timeline->track_of);
}
