/*
 * An amount of one thread's time, as a record of perftap's own. Each stands alone and tells only of
 * the time since the one before, so any stretch of a recording adds up. docs/perf-data.md has the
 * layout.
 */
#ifndef RECORDER_TIME_ENTRY_H
#define RECORDER_TIME_ENTRY_H

#include "base/own_records.h"

#include <perftap/record.h>

enum time_kind {
    TIME_BEGIN, /* No amount: it says that entries will follow. */
    TIME_CPU,   /* By the kernel's account, whether or not samples stand for it. */
    TIME_BLOCKED,
    TIME_RUNNABLE,
    TIME_UNCLAIMED, /* CPU time of a process or its children that no thread's entry has. */
    /* In windows, in place of TIME_CPU and TIME_UNCLAIMED: what the recorder's ledger made of them.
     */
    TIME_UNSAMPLED,
    TIME_KIND_COUNT,
};

enum time_flag {
    TIME_WALL = 1 << 0,       /* Waiting threads are taken. */
    TIME_LAST = 1 << 1,       /* TIME_CPU: the thread has ended, and this completes its time. */
    TIME_UNREADABLE = 1 << 2, /* TIME_BLOCKED: the thread may not be read, so it has no stack. */
    TIME_UNSEEN = 1 << 3,     /* Waiting that fell between the looks, so it has no stack. */
    TIME_SETTLED = 1 << 4,    /* TIME_CPU: it only tells what part is in the kernel. */
    /* These only pass from the draining thread to the storing thread. */
    TIME_PREEMPTED = 1 << 5, /* TIME_RUNNABLE: more likely preempted than woken. */
    TIME_RAW_STACK = 1 << 6, /* The words are the stack pointer, the pc and a copy of the stack. */
    TIME_SAME_WAIT = 1 << 7, /* It has the stack and names of the thread's latest wait. */
};

enum { STACK_POINTER_WORD, PC_WORD, FIRST_STACK_WORD }; /* With TIME_RAW_STACK. */
enum { LARGEST_TIME_NAMES = 1024, MOST_TIME_WORDS = 8040 };

/* Times are nanoseconds, on the clock of the recording's samples. */
struct time_entry {
    uint64_t time, span; /* The amount was spent within `span` before `time`. */
    uint64_t amount;
    uint64_t in_kernel; /* How much of TIME_CPU, where the samples cannot show it; or else 0. */
    uint32_t pid, tid;
    uint8_t kind, flags;
    uint16_t cause;        /* TIME_UNSAMPLED: an `enum unsampled_cause`. */
    const uint64_t *words; /* A callchain of user code, as ptap_stacks_callchain() gives. */
    size_t word_count;
    /* The system call, which may be "", then the kernel's functions from the innermost on. */
    const char *names; /* Each ends in a NUL. */
    size_t names_size;
};

static inline bool is_wait_entry(const struct time_entry *entry)
{
    return entry->kind == TIME_BLOCKED || entry->kind == TIME_RUNNABLE;
}

/* A sample of the entry's thread and time, with no body, to ask the stacks about that thread. */
static inline struct ptap_record time_entry_as_record(const struct time_entry *entry)
{
    return (struct ptap_record){.type = PERF_RECORD_SAMPLE,
                                .misc = PERF_RECORD_MISC_USER,
                                .fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                .pid = entry->pid,
                                .tid = entry->tid,
                                .time = entry->time};
}

/* Makes a whole record. `room` is 8-aligned, and has space for a record of any size. */
void ptap_time_entry_encode(const struct time_entry *entry, void *room);

/*
 * Returns 1 for an entry, 0 for any other record and for a kind from a later release, and -EBADMSG
 * for a damaged entry. The words are copied to `words`, and the names stay in `bytes`.
 */
int ptap_time_entry_decode(const void *bytes, uint32_t type, size_t size, struct time_entry *entry,
                           uint64_t words[MOST_TIME_WORDS]);

#endif
