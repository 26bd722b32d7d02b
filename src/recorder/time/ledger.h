/*
 * Sets each thread's samples against its true CPU time. What is left over is time that no sample
 * stands for, and the ledger says why. A recorder keeps one for its totals, and a profile another.
 */
#ifndef RECORDER_TIME_LEDGER_H
#define RECORDER_TIME_LEDGER_H

#include "base/map.h"
#include "recorder/time/entry.h"

#include <perftap/stacks.h>

enum unsampled_cause {
    UNSAMPLED_KERNEL,
    UNSAMPLED_USER,
    UNSAMPLED_BRIEF,
    UNSAMPLED_LOST,
    UNSAMPLED_THROTTLED,
    UNSAMPLED_BETWEEN,
    UNSAMPLED_ENDING,
    UNSAMPLED_NO_CLOCK,
    UNSAMPLED_CAUSE_COUNT,
};

struct shortfall {
    uint32_t pid, tid;
    struct ptap_thread names;
    uint64_t start, end, amount;
    enum unsampled_cause cause;
};

typedef int shortfall_taker(void *context, const struct shortfall *shortfall,
                            struct ptap_error *error);

struct thread_account;

/* It starts zeroed, but for the first three members, and does nothing until its first entry. */
struct ledger {
    struct ptap_stacks *stacks; /* For threads' names. */
    shortfall_taker *take;
    void *context;

    bool is_open, is_clock, leaves_out_kernel, leaves_out_user;
    uint32_t type, config;
    uint64_t period; /* The time that a sample stands for, or 0 if none does. */
    uint64_t opened_at;
    struct map accounts;
    struct thread_account *latest;
    struct map surplus_of_name; /* What ended threads' samples stood for beyond their time. */
    uint64_t unclocked;         /* What samples stood for after their thread's last entry. */
    uint64_t lost; /* What lost samples stood for, and no shortfall has been put down to yet. */
    uint64_t cpu, in_kernel;
};

/* Returns the nanoseconds of CPU time that a sample of an event stands for, or 0 for none. */
uint64_t ptap_time_of_sample(const struct perf_event_attr *attr);
bool ptap_event_is_clock(const struct perf_event_attr *attr);

/* Whether it wants an event's samples. A hybrid CPU's parts differ in the upper half of `config`.
 */
static inline bool ledger_takes(const struct ledger *ledger, const struct perf_event_attr *attr)
{
    return ledger->is_open && ledger->period > 0 && attr && attr->type == ledger->type &&
           (uint32_t)attr->config == ledger->config &&
           attr->exclude_kernel == ledger->leaves_out_kernel &&
           attr->exclude_user == ledger->leaves_out_user;
}

/* Offers it each event in turn. It takes the first that measures time. */
void ptap_ledger_add_event(struct ledger *ledger, const struct perf_event_attr *attr);
void ptap_ledger_free(struct ledger *ledger);
/* Lets go of the names that the former handle gave. The ledger must be settled. */
void ptap_ledger_change_stacks(struct ledger *ledger, struct ptap_stacks *stacks);
size_t ptap_ledger_memory(const struct ledger *ledger);

/* Takes a sample that it wants, and may lower the time that it stands for. */
int ptap_ledger_add_sample(struct ledger *ledger, uint32_t tid, uint64_t *time,
                           struct ptap_error *error);
/* Takes a record other than a sample. Both this and the next come before `stacks` is fed it. */
int ptap_ledger_follow(struct ledger *ledger, const struct ptap_record *record,
                       struct ptap_error *error);
int ptap_ledger_enter(struct ledger *ledger, const struct time_entry *entry,
                      struct ptap_error *error);
/* Gives up the shortfalls that it has held back in case later samples made them good. */
int ptap_ledger_settle(struct ledger *ledger, struct ptap_error *error);

#endif
