/** Sampling events on a target: decoded records in time order, with every loss accounted for. */
#ifndef PERFTAP_SAMPLER_H
#define PERFTAP_SAMPLER_H

#include <perftap/events.h>
#include <perftap/record.h>
#include <perftap/ring.h>
#include <perftap/target.h>

PTAP_BEGIN_DECLS

struct ptap_sampler;

/** Flags for `struct ptap_sampler_options`. */
enum ptap_sampler_flag {
    /** A flight recorder: new records replace the oldest, until ptap_sampler_snapshot(). */
    PTAP_SAMPLER_OVERWRITE = 1 << 0,
    /** New AUX data replaces the oldest. */
    PTAP_SAMPLER_AUX_OVERWRITE = 1 << 1,
    /** Gives each ring's records as they come, without merging the rings by time. */
    PTAP_SAMPLER_UNORDERED = 1 << 2,
    /** Stamps records by `clockid`, and not by the kernel's own perf clock. */
    PTAP_SAMPLER_USE_CLOCKID = 1 << 3,
    /** A command's exec does not start the events: ptap_sampler_start() does. */
    PTAP_SAMPLER_START_LATER = 1 << 4,
    /**
     * The first event carries the side band, which saves a descriptor for each thread and CPU. If
     * records are then lost, `lost` and `lost_side_band` are unknown, and only their sum is seen in
     * `lost_in_rings`. A sampler that runs out of descriptors does this by itself, with a note.
     */
    PTAP_SAMPLER_SHARED_SIDE_BAND = 1 << 5,
    /**
     * Each thread has one ring and one set of events, however many CPUs there are. A new thread is
     * taken on when its FORK record is read, so its first moments are neither sampled nor counted.
     */
    PTAP_SAMPLER_PER_THREAD = 1 << 6,
};

/**
 * Records to get beside samples. They come from an event of their own, the last in the list, so
 * that their loss is counted apart. It runs from the open on, whether or not sampling is started.
 */
enum ptap_side_band {
    PTAP_SIDE_BAND_TASKS = 1 << 0,      /**< COMM, FORK and EXIT, and a COMM for what exists. */
    PTAP_SIDE_BAND_MMAP = 1 << 1,       /**< MMAP2 for code, also for what is mapped already. */
    PTAP_SIDE_BAND_MMAP_DATA = 1 << 2,  /**< The same for data. */
    PTAP_SIDE_BAND_BUILD_ID = 1 << 3,   /**< The kernel's MMAP2 has a build id for an inode. */
    PTAP_SIDE_BAND_SWITCH = 1 << 4,     /**< SWITCH, or SWITCH_CPU_WIDE. */
    PTAP_SIDE_BAND_NAMESPACES = 1 << 5, /**< NAMESPACES. */
    PTAP_SIDE_BAND_KSYMBOL = 1 << 6,    /**< KSYMBOL. */
    PTAP_SIDE_BAND_BPF_EVENT = 1 << 7,  /**< BPF_EVENT. */
    PTAP_SIDE_BAND_CGROUP = 1 << 8,     /**< CGROUP. */
    PTAP_SIDE_BAND_TEXT_POKE = 1 << 9,  /**< TEXT_POKE. */
};

/** How to sample. What an event's own attr sets comes before these. */
struct ptap_sampler_options {
    uint32_t size;
    uint32_t flags;     /**< `enum ptap_sampler_flag` */
    uint32_t allow;     /**< `enum ptap_allow` */
    uint32_t side_band; /**< `enum ptap_side_band` */
    /**
     * Events to a sample, or samples a second. With neither, tracepoints, probes and breakpoints
     * give a sample for each hit, and other events 999 a second.
     */
    uint64_t sample_period;
    uint64_t sample_freq;
    /**
     * PERF_SAMPLE_* bits. The default is IP, TID and TIME. The sampler adds IDENTIFIER for several
     * events, TIME to merge rings, and PERIOD for a frequency.
     */
    uint64_t sample_type;
    uint64_t branch_sample_type; /**< Each of these five implies its bit of `sample_type`. */
    uint64_t sample_regs_user;
    uint64_t sample_regs_intr;
    uint32_t sample_stack_user;
    uint32_t sample_max_stack;
    /** Bytes in each ring, rounded up to a power of two of pages. The default is 256 KiB. */
    uint64_t ring_size;
    uint64_t aux_size; /**< Bytes in each AUX area, which the first event owns. */
    /** Wakes the reader after so many samples, or bytes. The default is a quarter of a ring. */
    uint32_t wakeup_events;
    uint32_t wakeup_watermark;
    int32_t clockid; /**< With PTAP_SAMPLER_USE_CLOCKID. */
    uint32_t reserved;
    const struct ptap_target *target;
    const struct ptap_events *events; /**< In place of event text. */
    /** The most milliseconds that a record waits for its reader to wake. 0 is no bound. */
    uint64_t wakeup_ms;
};

/** Opens a stopped sampler for the events in `text`. */
int ptap_sampler_open(struct ptap_sampler **sampler, const char *text,
                      const struct ptap_sampler_options *options, struct ptap_error *error);

/** Closes a sampler, which ends the life of its records, held ones too. */
void ptap_sampler_close(struct ptap_sampler *sampler);

/**
 * Adds `pid` to the target's `pids`. The target's scope says whether that is a thread, a process or
 * a tree. It is sampled at once if the sampler is started. Gives `-EEXIST` if it is sampled
 * already. This call also closes the events of added processes that have ended, so an event from
 * ptap_sampler_event() may not outlast it.
 */
int ptap_sampler_add_process(struct ptap_sampler *sampler, pid_t pid, struct ptap_error *error);

/** Starts sampling, or starts it again. */
int ptap_sampler_start(struct ptap_sampler *sampler);

/** Stops counting and sampling, and flushes. */
int ptap_sampler_stop(struct ptap_sampler *sampler);

/** Stops output if `paused` is not 0, or resumes it. Counting goes on, and records count as lost.
 */
int ptap_sampler_pause(struct ptap_sampler *sampler, int paused, struct ptap_error *error);

/**
 * Gives the next record, waiting up to `timeout` milliseconds, or without end if it is negative.
 *
 * Returns 1 for a record, and 0 once the target is gone and all is read. Gives `-EAGAIN` if none
 * came in time, `-EINTR` for a signal or ptap_sampler_wake(), and `-ENOBUFS` instead of waiting
 * when held records leave too little room to wake the reader. After `-EBADMSG` for a malformed
 * record, the next call goes on. With several rings, a record waits up to 20 ms for earlier ones
 * from other CPUs.
 *
 * The kernel detaches events at the exec of a program that is setuid or setgid, has capabilities or
 * is not readable. To a sampler that process has ended: it gives no note, and its totals lack what
 * the program did. Counters on the same target tell of it, with PTAP_REASON_DETACHED.
 */
int ptap_sampler_next(struct ptap_sampler *sampler, const struct ptap_record **record, int timeout,
                      struct ptap_error *error);

/**
 * As ptap_sampler_next(), but stores up to `capacity` records in order, and returns how many. They
 * all last until the next call for a record. It waits only for the first, and may give fewer than
 * are pending.
 */
int ptap_sampler_next_batch(struct ptap_sampler *sampler, const struct ptap_record **records,
                            size_t capacity, int timeout, struct ptap_error *error);

/**
 * Returns `enum ptap_state` bits, without taking a record or waiting. A pending record may still
 * have to wait for earlier ones from other CPUs.
 */
int ptap_sampler_state(struct ptap_sampler *sampler, struct ptap_error *error);

/**
 * Makes one call for a record give `-EINTR`: the call that is waiting, or else a coming one, before
 * any wait. Any thread or signal handler may call this while the sampler is open.
 */
void ptap_sampler_wake(struct ptap_sampler *sampler);

/** Lets ptap_sampler_next() give all that has been written so far, without waiting for others. */
void ptap_sampler_flush(struct ptap_sampler *sampler);

/**
 * Returns a descriptor for the caller's event loop, which stays the sampler's. Each time that it is
 * readable, take one record or more with a timeout of 0. It stays readable until such a call finds
 * none. An edge-triggered loop must go on until `-EAGAIN`.
 */
int ptap_sampler_fd(const struct ptap_sampler *sampler);

/**
 * Keeps the record that ptap_sampler_next() last gave, without copying its bytes. Use `held` from
 * then on. The kernel cannot write past the oldest held record, so what does not fit is lost.
 */
int ptap_sampler_hold(struct ptap_sampler *sampler, const struct ptap_record **held,
                      struct ptap_error *error);

/**
 * The same for any record of the last batch, or for a held record, which so gains a second owner.
 * Each `held` needs its own ptap_sampler_release(), and the bytes stay until the last of those.
 */
int ptap_sampler_hold_record(struct ptap_sampler *sampler, const struct ptap_record *record,
                             const struct ptap_record **held, struct ptap_error *error);

/** Releases a held record, in any order. Takes NULL. */
void ptap_sampler_release(struct ptap_sampler *sampler, const struct ptap_record *held);

/**
 * Takes what a flight recorder has now, for ptap_sampler_next() to give oldest first. The rings
 * keep it, so the next snapshot repeats what has not been replaced. `-EBUSY` if records are held.
 */
int ptap_sampler_snapshot(struct ptap_sampler *sampler, struct ptap_error *error);

/**
 * What became of the events. Once the sampler is stopped and read to its end, `samples + lost` is
 * `count` for an event that gives a sample at each hit. A figure may be PTAP_UNKNOWN.
 */
struct ptap_sampling_totals {
    uint64_t count;   /**< The events that happened. */
    uint64_t samples; /**< Samples given to the caller. */
    uint64_t lost;    /**< Samples dropped from a full or paused ring. Unknown before Linux 6.0. */
    uint64_t lost_samples;   /**< Samples that the hardware dropped: LOST_SAMPLES records. */
    uint64_t throttles;      /**< How often the kernel silenced an event for sampling too fast. */
    uint64_t throttled_time; /**< Nanoseconds of those silences that have ended. */
    /* The next three are the whole sampler's, whichever event is asked for. */
    uint64_t lost_side_band; /**< Side-band records dropped. Unknown before Linux 6.0. */
    /** The sum of the LOST records so far: the same drops as above, but mixed and reported late. */
    uint64_t lost_in_rings;
    uint64_t out_of_order; /**< Records that came too late to be merged in their place. */
    /**
     * The part of this event's `lost` that no ring is to blame for: ticks of a clock that the
     * kernel skipped and added to the next sample's `period`. Unknown if a ring may have been full
     * too.
     */
    uint64_t skipped_ticks;
};

/** Gives the totals of the event at `index`, or of PTAP_ALL_EVENTS, until the next such call. */
int ptap_sampler_totals(struct ptap_sampler *sampler, size_t index,
                        const struct ptap_sampling_totals **totals, struct ptap_error *error);

/** Returns the events as they were opened, which a record's `event` indexes. The sampler's own. */
const struct ptap_events *ptap_sampler_events(const struct ptap_sampler *sampler);

/** Lends the open event at `index`, of all threads and CPUs, or returns NULL past the last. */
struct ptap_event *ptap_sampler_event(struct ptap_sampler *sampler, size_t index);

/** Lends the ring at `index`, or returns NULL past the last. */
struct ptap_ring *ptap_sampler_ring(struct ptap_sampler *sampler, size_t index);

/** Returns a note on what was left out or downgraded, or NULL past the last. */
const struct ptap_error *ptap_sampler_note(const struct ptap_sampler *sampler, size_t index);

PTAP_END_DECLS

#endif
