/* The threads of a model that has times, and the stretch of time that they cover. */
#ifndef PROFILE_VIEWS_TIMELINE_H
#define PROFILE_VIEWS_TIMELINE_H

#include "profile/model/model.h"

/* A thread, under the last of its names. */
struct track {
    uint32_t pid, tid;
    const char *name, *process_name; /* Never empty. */
    uint64_t start, end;
};

struct timeline {
    TABLE(struct track) tracks;
    uint32_t *track_of;  /* For each of the model's threads, or NO_ROW if it has no moments. */
    uint64_t start, end; /* Equal if the model has no times. */
};

/* A moment is a span if no sample stands for it. */
static inline bool is_span(const struct model *model, const struct model_moment *moment)
{
    return model->entries.items[moment->entry].event == NO_ROW;
}

/* `timeline` needs freeing even if this fails. */
int ptap_timeline_make(struct timeline *timeline, const struct model *model,
                       struct ptap_error *error);
void ptap_timeline_free(struct timeline *timeline);

#endif
