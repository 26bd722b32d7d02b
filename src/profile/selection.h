/* Which samples a profile takes, and the totals of each event among them. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include "profile/frames.h"
#include "profile/hits.h"

/* An event that has samples. Those of one name on each type of core of a hybrid CPU share one. */
struct sampled_event {
    struct ptap_profile_totals totals;  /* Of the samples that were taken. */
    uint64_t seen;                      /* Samples, before the filters. */
    const struct perf_event_attr *attr; /* NULL for samples of no known event. */
    uint32_t index;                     /* In the recording. */
    bool wanted;
};

struct selection {
    ARRAY(struct sampled_event) events; /* In the order of their first samples. */
    uint64_t first_time, last_time;     /* Of all samples, before the filters. */
    char *event_name;                   /* What the caller asked for, or NULL. */

    const struct ptap_reader *reader;
    struct frames *frames;
    uint64_t start_time, end_time;
    struct map pids, tids;
    ARRAY(uint32_t) places; /* By a record's event + 1: its place in `events` + 1, or 0. */
    struct map place_of_name;
    int best_match; /* How well the best of the recording's events matches `event_name`. */
};

/* `selection` is zeroed, and needs closing even if this fails. */
int ptap_selection_open(struct selection *selection, const struct ptap_reader *reader,
                        struct frames *frames, const struct ptap_profile_options *options,
                        struct ptap_error *error);
void ptap_selection_close(struct selection *selection);

/* Returns 1 for a sample to take, with its event's place in `events`, and 0 for one to skip. */
int ptap_selection_takes(struct selection *selection, const struct hit *hit, uint32_t *place,
                         struct ptap_error *error);

/* Returns the recording's first event of which samples were taken, or NULL. */
const struct sampled_event *ptap_selection_choose(const struct selection *selection);

#endif
