/* Which samples a profile takes, and which of the model's events each of the recording's is. */
#ifndef PROFILE_INGEST_SELECTION_H
#define PROFILE_INGEST_SELECTION_H

#include "file/header.h"
#include "profile/model/sample.h"

/* One of the recording's events, once it has had a sample. */
struct event_slot {
    const char *name; /* Its own, or NULL before then. */
    uint32_t row;     /* In the model's `events`. */
};

struct selection {
    struct model *model;
    const struct header *header;
    char *event_name; /* What the caller asked for, or NULL. */
    int best_match;   /* How well the best of the recording's events matches it. */
    uint64_t start_time, end_time;
    struct map pids, tids;
    ARRAY(char *) thread_patterns;
    char *labels;              /* A line "KEY=PATTERN" for each that a sample must have, or NULL. */
    struct map label_verdicts; /* As for threads, from the pointer to a set of labels. */
    struct map thread_verdicts;     /* From a thread's name to 1 if it is left out, or else 2. */
    ARRAY(struct event_slot) slots; /* By event_slot(). */
    struct map row_of_name;
    size_t earlier_rows; /* So many of the model's events are from earlier recordings. */
};

/* `selection` is zeroed, and needs closing even if this fails. */
int ptap_selection_open(struct selection *selection, struct model *model,
                        const struct ptap_profile_options *options, struct ptap_error *error);
/* Fails if the recording lacks the event that was asked for. */
int ptap_selection_start(struct selection *selection, const struct header *header,
                         struct ptap_error *error);
/* Forgets the model's events, for a model that starts afresh. */
void ptap_selection_clear(struct selection *selection);
/* Forgets the recording, for another that goes on with the same model. */
void ptap_selection_turn_over(struct selection *selection);
void ptap_selection_close(struct selection *selection);

/* PTAP_NO_EVENT becomes 0. */
static inline uint32_t event_slot(uint32_t index)
{
    return index + 1;
}

/* `event` may be NULL. */
bool ptap_selection_wants(const struct selection *selection,
                          const struct ptap_recorded_event *event);
uint32_t ptap_selection_add_event(struct selection *selection, uint32_t index);

/* Returns the model's row for the recording's event at `index`, or NO_ROW when out of memory. */
static inline uint32_t selection_event(struct selection *selection, uint32_t index)
{
    const uint32_t slot = event_slot(index);
    return likely(slot < selection->slots.count && selection->slots.items[slot].name)
               ? selection->slots.items[slot].row
               : ptap_selection_add_event(selection, index);
}

static inline bool selection_has_ids(const struct selection *selection, uint32_t pid, uint32_t tid)
{
    return (selection->pids.count == 0 || map_get(&selection->pids, pid)) &&
           (selection->tids.count == 0 || map_get(&selection->tids, tid));
}

/* `labels` may be NULL. */
bool ptap_selection_match_labels(struct selection *selection, const char *labels);
bool ptap_selection_match_thread(struct selection *selection, const char *name);

/* `name` is from a `struct ptap_thread`. */
static inline bool selection_has_thread(struct selection *selection, const char *name)
{
    return likely(selection->thread_patterns.count == 0) ||
           ptap_selection_match_thread(selection, name);
}

#endif
