/* Which samples a profile takes, and the totals of each event among them. */
#ifndef PROFILE_INGEST_SELECTION_H
#define PROFILE_INGEST_SELECTION_H

#include "profile/ingest/hits.h"
#include "profile/model/frames.h"

/* An event that has samples. Its parts for each type of core of a hybrid CPU share one. */
struct sampled_event {
    struct ptap_profiled_totals totals; /* Of the samples that were taken. */
    uint64_t seen;                      /* Samples, before the filters. */
    const struct perf_event_attr *attr; /* NULL for samples of no known event. */
    uint32_t index;                     /* In the recording. */
    bool wanted;
};

/* One of the recording's events, once it has had a sample. */
struct event_slot {
    const char *name; /* Its own, or NULL before then. */
    uint32_t place;   /* In the selection's `events`. */
};

struct selection {
    ARRAY(struct sampled_event) events; /* In the order of their first samples. */
    uint64_t first_time, last_time;     /* Of the samples that were skipped. */
    char *event_name;                   /* What the caller asked for, or NULL. */

    const struct ptap_reader *reader;
    struct frames *frames;
    uint64_t start_time, end_time;
    struct map pids, tids;
    ARRAY(struct event_slot) slots; /* By event_slot(). */
    struct map place_of_name;
    int best_match; /* How well the best of the recording's events matches `event_name`. */
};

/* `selection` is zeroed, and needs closing even if this fails. */
int ptap_selection_open(struct selection *selection, const struct ptap_reader *reader,
                        struct frames *frames, const struct ptap_profile_options *options,
                        struct ptap_error *error);
void ptap_selection_close(struct selection *selection);

/* PTAP_NO_EVENT becomes 0. */
static inline uint32_t event_slot(uint32_t index)
{
    return index + 1;
}

/* Fills the slot of an event at its first sample. */
int ptap_selection_add(struct selection *selection, uint32_t index, struct ptap_error *error);

/* Returns 1 for a sample to take, with its event's place in `events`, and 0 for one to skip. */
static inline int selection_takes(struct selection *selection, const struct hit *hit,
                                  uint32_t *place, struct ptap_error *error)
{
    const uint32_t slot = event_slot(hit->event);
    int result;
    if (unlikely(slot >= selection->slots.count || !selection->slots.items[slot].name) &&
        (result = ptap_selection_add(selection, hit->event, error)) < 0)
        return result;
    *place = selection->slots.items[slot].place;
    struct sampled_event *event = &selection->events.items[*place];
    const struct ptap_record *record = hit->record;
    event->seen++;
    if (likely(event->wanted && record->time >= selection->start_time &&
               record->time <= selection->end_time &&
               (selection->pids.count == 0 || map_get(&selection->pids, record->pid)) &&
               (selection->tids.count == 0 || map_get(&selection->tids, record->tid))))
        return 1;
    selection->first_time = MIN(selection->first_time, record->time);
    selection->last_time = MAX(selection->last_time, record->time);
    return 0;
}

/* Returns the recording's first event of which samples were taken, or NULL. */
const struct sampled_event *ptap_selection_choose(const struct selection *selection);

#endif
