/*
 * Threads' times from their context switches, for a recording that was not made with its waits:
 * switch records say when a thread left its CPU and came back, and a sample at the switch says
 * where. Samples of sched_switch can stand in for the records.
 */
#ifndef PROFILE_INGEST_SWITCHES_H
#define PROFILE_INGEST_SWITCHES_H

#include "base/map.h"

#include <perftap/metadata.h>
#include <perftap/record.h>
#include <sys/queue.h>

struct switched_thread;

/* It starts zeroed. */
struct switches {
    bool are_followed, has_records;
    LIST_HEAD(, switched_thread) threads;
    struct map thread_of_tid;
    size_t memory;
    uint64_t latest_time;
};

struct ingest;

void ptap_switches_add_event(struct switches *switches, const struct ptap_recorded_event *event);
/* `cpu` is the time that the sample stands for. */
int ptap_switches_take_sample(struct ingest *ingest, const struct ptap_record *record,
                              const struct ptap_recorded_event *event, uint64_t cpu,
                              struct ptap_error *error);
int ptap_switches_follow(struct ingest *ingest, const struct ptap_record *record,
                         struct ptap_error *error);
/* Ends each thread's turn or wait at the recording's last record. */
int ptap_switches_finish(struct ingest *ingest, struct ptap_error *error);
void ptap_switches_free(struct switches *switches);

static inline size_t switches_memory(const struct switches *switches)
{
    return switches->memory + map_memory(&switches->thread_of_tid);
}

#endif
