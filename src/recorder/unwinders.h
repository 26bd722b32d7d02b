/*
 * Threads that unwind samples ahead of the storing thread, where it could not follow the rings
 * alone. Each has stacks of its own, which hear of every process and mapping, and unwinds the
 * samples of some of the target's threads. The storing thread still takes all records in order.
 */
#ifndef RECORDER_UNWINDERS_H
#define RECORDER_UNWINDERS_H

#include "recorder/backlog.h"

#include <perftap/decoder.h>
#include <perftap/stacks.h>
#include <stdatomic.h>

enum { MOST_UNWINDERS = 8, UNWINDING_BATCH = 512 };

struct unwinder;

/* What an unwinder made of a record. The words are the callchain, and then its new places. */
struct unwound {
    struct unwinder *by;
    size_t first_word, place_count;
    size_t callchain_count; /* 0 if the storing thread has to do it. */
    int end;
};

/* A zeroed one has no threads, and leaves all to the storing thread. */
struct unwinders {
    struct ptap_stacks *stacks; /* The storing thread's. */
    struct unwinder *threads[MOST_UNWINDERS];
    _Atomic pid_t tids[MOST_UNWINDERS]; /* Any thread may read these. */
    size_t count;

    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    uint64_t batch_number;
    size_t busy;
    bool is_closing;

    const void *records[UNWINDING_BATCH];
    struct unwound unwound[UNWINDING_BATCH];
    size_t record_count, taken;
    uint64_t sites_epoch; /* That of `stacks` as the batch began. */
};

/* Returns how many threads so many rings call for, which may be 0. */
size_t ptap_unwinders_needed(size_t rings);

/* Starts one more. It takes over `stacks` and `decoder`, even if it fails. */
int ptap_unwinders_add(struct unwinders *unwinders, struct ptap_stacks *stacks,
                       struct ptap_decoder *decoder, struct ptap_error *error);
void ptap_unwinders_close(struct unwinders *unwinders);

/* Does what ptap_backlog_take() does, and has the samples unwound a batch at a time. */
const void *ptap_unwinders_take(struct unwinders *unwinders, struct backlog *backlog);

/* Does what ptap_stacks_callchain() does, for the record that was just taken. */
int ptap_unwinders_callchain(struct unwinders *unwinders, const struct ptap_record *record,
                             const uint64_t **callchain, size_t *count, struct ptap_error *error);

static inline bool unwinders_have_thread(const struct unwinders *unwinders, pid_t tid)
{
    for (size_t i = 0; i < unwinders->count; i++)
        if (unwinders->tids[i] == tid)
            return true;
    return false;
}

#endif
