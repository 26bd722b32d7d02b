/*
 * The time of a recording's threads that no sample stands for. It comes from perftap's own entries,
 * or else is worked out from context switches. Either way it reaches the model as spans.
 */
#ifndef PROFILE_INGEST_TIMES_H
#define PROFILE_INGEST_TIMES_H

#include "profile/ingest/switches.h"
#include "recorder/time/ledger.h"

/* It starts zeroed. */
struct times {
    bool are_wanted;      /* The weight that was asked for may be one of time. */
    bool follows_samples; /* Each sample must pass through ptap_times_take_sample(). */
    bool has_entries;
    size_t events_known;
    struct ledger ledger;
    struct switches switches;
    uint64_t *words; /* Room for an entry's callchain. */
};

struct ingest;

/* Takes note of the events that are new since the last call. */
void ptap_times_follow_events(struct ingest *ingest);
/* Takes a sample of any thread and time. It may lower the CPU time that the sample stands for. */
int ptap_times_take_sample(struct ingest *ingest, const struct ptap_record *record,
                           uint32_t event_index, uint64_t *cpu, struct ptap_error *error);
/* Takes any other record, before the stacks are fed it. */
int ptap_times_follow(struct ingest *ingest, const struct ptap_record *record,
                      struct ptap_error *error);
int ptap_times_finish(struct ingest *ingest, struct ptap_error *error);
void ptap_times_free(struct times *times);

static inline size_t times_memory(const struct times *times)
{
    return ptap_ledger_memory(&times->ledger) + switches_memory(&times->switches);
}

/* Adds a blocked or runnable entry. Its callchain is passed over, for `stack`, which may be NULL.
 */
int ptap_times_add_wait(struct ingest *ingest, const struct time_entry *entry,
                        const struct ptap_stack *stack, struct ptap_error *error);

#endif
