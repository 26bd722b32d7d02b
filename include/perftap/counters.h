/** Counting events on a target. */
#ifndef PERFTAP_COUNTERS_H
#define PERFTAP_COUNTERS_H

#include <perftap/event.h>
#include <perftap/events.h>
#include <perftap/target.h>

PTAP_BEGIN_DECLS

struct ptap_counters;

/** How far a count can be trusted. */
enum ptap_count_state {
    PTAP_COUNT_EXACT = 0,   /**< It was counted all the time. */
    PTAP_COUNT_ESTIMATED,   /**< It was counted a part of the time, and its flags say why. */
    PTAP_COUNT_NEVER_RAN,   /**< It opened, but was never given the hardware. */
    PTAP_COUNT_UNSUPPORTED, /**< It cannot be counted here, and a note says why. */
};

/** Why a count is not exact. With none of these, it shared the hardware. */
enum ptap_count_flag {
    /**
     * Its threads also ran on CPUs that the target leaves out, and `scaled` makes up for that time.
     * On the target's CPUs it ran throughout, so `value` is the exact count there.
     */
    PTAP_COUNT_OTHER_CPUS = 1 << 0,
    /** It may lack an unknown part, even in `scaled`. The true count is no lower. */
    PTAP_COUNT_INCOMPLETE = 1 << 1,
    /** A thread's share may have some of its descendants'. The true count is no higher. */
    PTAP_COUNT_WITH_OTHERS = 1 << 2,
};

/** A count. `value` and `scaled` are PTAP_UNKNOWN unless it is exact or estimated. */
struct ptap_count {
    uint64_t value;        /**< What was counted. */
    uint64_t scaled;       /**< The estimate for the whole time. */
    uint64_t time_enabled; /**< Nanoseconds. */
    uint64_t time_running;
    uint32_t state;    /**< An `enum ptap_count_state`. */
    uint32_t reserved; /**< The library's. Read it with ptap_count_flags(). */
};

/** Returns a count's `enum ptap_count_flag` bits. */
uint32_t ptap_count_flags(struct ptap_count count);

/** Returns a state's name, such as "never_ran", or NULL if this library does not know it. */
const char *ptap_count_state_name(uint32_t state);

/** Flags for `struct ptap_counters_options`. */
enum ptap_counters_flag {
    /** Counts threads on each CPU apart, for ptap_counters_by_cpu(). It takes more descriptors. */
    PTAP_COUNTERS_BY_CPU = 1 << 0,
    /**
     * Reads without a system call where that is possible: running hardware events of the calling
     * thread, on x86 and arm64. Other reads fall back to read(); see ptap_counters_was_direct().
     */
    PTAP_COUNTERS_DIRECT_READ = 1 << 1,
    /**
     * Gives a thread that starts later a share of its own in ptap_counters_by_thread(). Call
     * ptap_counters_drain() whenever ptap_counters_fd() is readable.
     */
    PTAP_COUNTERS_BY_THREAD = 1 << 2,
    /**
     * Does not watch for an exec at which the kernel takes the events off a process, so a count
     * that such an exec cuts short is called exact. It spares each thread an event for each CPU.
     * PTAP_COUNTERS_BY_THREAD needs that watch.
     */
    PTAP_COUNTERS_UNWATCHED = 1 << 3,
    /** A command's exec does not start the counters: ptap_counters_start() does. */
    PTAP_COUNTERS_START_LATER = 1 << 4,
};

/** How to count. */
struct ptap_counters_options {
    uint32_t size;
    uint32_t reserved;
    uint32_t flags; /**< `enum ptap_counters_flag` */
    uint32_t allow; /**< `enum ptap_allow` */
    const struct ptap_target *target;
    const struct ptap_events *events; /**< In place of event text. */
};

/** Opens stopped counters for the events in `text`. It fails if none of them can be counted. */
int ptap_counters_open(struct ptap_counters **counters, const char *text,
                       const struct ptap_counters_options *options, struct ptap_error *error);

/** Closes counters. */
void ptap_counters_close(struct ptap_counters *counters);

/** Starts counting, or goes on from where it stopped. A command's exec does this by itself. */
int ptap_counters_start(struct ptap_counters *counters);

/** Stops counting. */
int ptap_counters_stop(struct ptap_counters *counters);

/** Sets the counts and their times to 0, those of children that have exited too. */
int ptap_counters_reset(struct ptap_counters *counters, struct ptap_error *error);

/** Returns how many counts there are: one for each name. */
size_t ptap_counters_count(const struct ptap_counters *counters);

/** Stores the first `capacity` totals, and returns how many it stored. */
int ptap_counters_read(struct ptap_counters *counters, struct ptap_count *counts, size_t capacity,
                       struct ptap_error *error);

/** Reads and resets in one step, so that no event falls between two intervals. */
int ptap_counters_lap(struct ptap_counters *counters, struct ptap_count *counts, size_t capacity,
                      struct ptap_error *error);

/**
 * Stores the share of the last read or lap that belongs to the thread at `index`, and its id.
 * Returns how many counts it stored, or `-ERANGE` past the last thread. The threads are those that
 * existed at the open, and each includes the threads and processes that it has started since. With
 * PTAP_COUNTERS_BY_THREAD the later threads come after them, each with its own share, up to the lap
 * in which it ends.
 */
int ptap_counters_by_thread(struct ptap_counters *counters, size_t index, pid_t *tid,
                            struct ptap_count *counts, size_t capacity);

/** With PTAP_COUNTERS_BY_THREAD, returns the name of the thread at `index` until the next read. */
const char *ptap_counters_thread_name(const struct ptap_counters *counters, size_t index);

/**
 * Stores the share of the CPU at `index`, and its number, in the same way. A target of threads has
 * none without PTAP_COUNTERS_BY_CPU.
 */
int ptap_counters_by_cpu(struct ptap_counters *counters, size_t index, int *cpu,
                         struct ptap_count *counts, size_t capacity);

/**
 * Returns a descriptor that is readable when ptap_counters_drain() has work, or `-ENODATA` if it
 * never will. It is the counters' own.
 */
int ptap_counters_fd(const struct ptap_counters *counters);

/**
 * Takes in what the target's threads have started, run and ended. A read does it too, which is
 * enough unless the target runs dozens of programs between reads; a note then says so.
 */
int ptap_counters_drain(struct ptap_counters *counters, struct ptap_error *error);

/** Returns 1 if the last read made no system call, and otherwise 0. */
int ptap_counters_was_direct(const struct ptap_counters *counters);

/** Returns the name of the count at `index`, or NULL past the last. It is the counters' own. */
const char *ptap_counters_name(const struct ptap_counters *counters, size_t index);

/** Returns the events as they were opened, for ptap_events_find(). The list is the counters' own.
 */
const struct ptap_events *ptap_counters_events(const struct ptap_counters *counters);

/** Lends the open event at `index`, of all threads and CPUs, or returns NULL past the last. */
struct ptap_event *ptap_counters_event(struct ptap_counters *counters, size_t index);

/** Returns a note on what was left out or downgraded, or NULL past the last. A read may add one. */
const struct ptap_error *ptap_counters_note(const struct ptap_counters *counters, size_t index);

/** The same notes for people to read: events that were left out for one cause share a note. */
const struct ptap_error *ptap_counters_brief_note(const struct ptap_counters *counters,
                                                  size_t index);

PTAP_END_DECLS

#endif
