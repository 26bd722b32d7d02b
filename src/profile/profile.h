/* A profile: a model, the source and ingest that fill it, and how its caller wants to see it. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/notes.h"
#include "profile/ingest/live.h"
#include "profile/ingest/reading.h"
#include "profile/views/tally.h"

struct ptap_profile {
    enum { PROFILE_FILLING, PROFILE_COMPLETE, PROFILE_STREAMED, PROFILE_FAILED } state;
    struct model model;

    /* At most one of the two sources is open. A snapshot has neither, and no ingest. */
    struct reading reading;
    struct live_source live;
    struct ingest ingest;

    struct view view; /* Its `weight` is as the options have it, and so may be the default. */
    char *focus;

    /* Once it is no longer filling. */
    struct ptap_profiled_totals totals;
    struct notes notes;
    struct ptap_error failure;
    struct tally walk;    /* For ptap_profile_stack(), which makes it. */
    struct tally written; /* That of the last format, which the next can often use. */
};

/* Takes all the samples, unless that is done. Fails as that did, or if a format has used them up.
 */
int ptap_profile_complete(struct ptap_profile *profile, struct ptap_error *error);

/* Reads the recording for a format of samples, giving each to `visit`. */
int ptap_profile_stream(struct ptap_profile *profile, located_visitor *visit, void *context,
                        struct ptap_error *error);
/* Ends that. `failure` is NULL, or why it failed. `shown` is the one event written, or NO_ROW. */
int ptap_profile_end_stream(struct ptap_profile *profile, uint32_t shown,
                            const struct ptap_error *failure, struct ptap_error *error);
/* Fails unless the samples are still to be read from a recording. */
int ptap_profile_check_streamable(const struct ptap_profile *profile, struct ptap_error *error);

/* Whether the samples of a complete profile, if it has any, stand for CPU time. */
static inline bool profile_samples_time(const struct ptap_profile *profile)
{
    return profile->view.event == NO_ROW ||
           profile->model.events.items[profile->view.event].measures_time;
}

/* Gives the view with its weight chosen. People get time by default, and programs samples. */
int ptap_profile_view(const struct ptap_profile *profile, bool for_people, struct view *view,
                      struct ptap_error *error);
/* Fails if the profile lacks a weight. */
int ptap_profile_check_weight(const struct ptap_profile *profile, uint32_t weight,
                              struct ptap_error *error);

/* write.c: checks the arguments of a call that writes, and copies its style. */
int ptap_check_output(enum ptap_profile_format format, const FILE *file,
                      struct ptap_profile_style *copy, const struct ptap_profile_style *style,
                      struct ptap_error *error);
/* Gives an output that has its view all of a complete profile. `tally` is zeroed, or `written`. */
struct output;
int ptap_profile_show(struct ptap_profile *profile, struct output *output, struct tally *tally,
                      struct ptap_error *error);
/* Flushes a locked file after a format has given `result`, and returns what the two come to. */
int ptap_flush_output(FILE *file, int result, struct ptap_error *error);

#endif
