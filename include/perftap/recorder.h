/**
 * Sampling a target into a perf.data file. Part of libperftap-profile.
 *
 * A recorder has threads of its own, which take no signals and whose samples are left out. One
 * empties the rings and keeps the time of the target's threads, one unwinds and writes, and on a
 * large machine more help to unwind. So the caller need only start and finish it. It belongs to the
 * process that opened it: in a forked child, closing it only releases that child's descriptors.
 * A file that a thread was just reading at the fork, such as one in /proc, stays open until an
 * exec.
 */
#ifndef PERFTAP_RECORDER_H
#define PERFTAP_RECORDER_H

#include <perftap/sampler.h>
#include <perftap/stacks.h>
#include <perftap/writer.h>

PTAP_BEGIN_DECLS

struct ptap_recorder;

/** How a sample gets its callers. */
enum ptap_call_graph {
    /** Unwinds a copy of the stack by the binaries' tables, and stores only the addresses. */
    PTAP_CALL_GRAPH_DWARF = 0,
    /** Stores the registers and the copy of the stack, for a reader to unwind. */
    PTAP_CALL_GRAPH_OFFLINE,
    /** Has the kernel follow frame pointers. */
    PTAP_CALL_GRAPH_FP,
    PTAP_CALL_GRAPH_NONE,
};

/** Flags for `struct ptap_recorder_options`. */
enum ptap_recorder_flag {
    PTAP_RECORDER_PAUSED = 1 << 0, /**< It starts paused: see ptap_recorder_pause(). */
    /** Leaves out the names of the sampled functions, so that readers need the binaries. */
    PTAP_RECORDER_NO_NAMES = 1 << 1,
    /** Also takes waiting threads, with their stacks. It never stops or signals the target. */
    PTAP_RECORDER_WALL = 1 << 2,
    /**
     * Asks each JVM that it samples for the names of its methods, as `jcmd` would, which takes one
     * SIGQUIT. For a command, see also ptap_runtimes_environment().
     */
    PTAP_RECORDER_RUNTIMES = 1 << 3,
};

/** What to record. With all defaults, it is the stacks of the calling process at 999 Hz. */
struct ptap_recorder_options {
    uint32_t size;
    uint32_t flags;      /**< `enum ptap_recorder_flag` */
    uint32_t call_graph; /**< An `enum ptap_call_graph`. */
    uint32_t reserved;
    uint64_t delay;        /**< Nanoseconds from the start to the first sample. */
    uint64_t duration;     /**< Nanoseconds from then to the end, pauses included. 0 is no limit. */
    uint64_t sample_limit; /**< It ends with this many samples. 0 is no limit. */
    /** In place of the sampler's `events`. With neither, it is cycles, or else cpu-clock. */
    const char *events;
    /**
     * The target, the rate, and fields and side-band records beyond those that a profile needs.
     * The defaults differ from a sampler's: the target is the calling process with all its threads,
     * `sample_stack_user` is 63 KiB, rings take up to 4 MiB, and the clock is CLOCK_MONOTONIC.
     * Whatever is left to its default is fitted to the machine, with a note. There is no AUX area,
     * and the only flag is PTAP_SAMPLER_USE_CLOCKID.
     */
    const struct ptap_sampler_options *sampler;
    const struct ptap_writer_options *writer; /**< For compression, a pipe or a descriptor. */
    /** Where binaries and debug files are, beside this machine's usual places. */
    const struct ptap_stacks_options *stacks;
    const char *const *command_line; /**< Stored in the file: arguments up to a NULL. */
    const void *reserved_pointer;
};

/**
 * Opens a recorder that will write to `path`, as ptap_writer_open() does. An earlier file there
 * stays as it is until ptap_recorder_start().
 */
int ptap_recorder_open(struct ptap_recorder **recorder, const char *path,
                       const struct ptap_recorder_options *options, struct ptap_error *error);

/** Closes a recorder. Without ptap_recorder_finish(), the file is left unfinished but readable. */
void ptap_recorder_close(struct ptap_recorder *recorder);

/**
 * Starts the recording, once. If the target is a command, call this after ptap_command_start() has
 * succeeded: nothing since its exec is missed. From here on the file is never a second behind.
 */
int ptap_recorder_start(struct ptap_recorder *recorder, struct ptap_error *error);

/**
 * Takes no samples from now on if `paused` is not 0, or takes them again, which also ends a delay.
 * Nothing counts as lost meanwhile, and mappings are still followed.
 */
int ptap_recorder_pause(struct ptap_recorder *recorder, int paused, struct ptap_error *error);

/**
 * Gives each sample from now on the label `key`, or takes it away if `value` is NULL or "". pprof
 * shows labels, and a profile can be kept to them.
 *
 * A key is letters, digits and `_`, and starts with neither a digit nor "__". "thread", "process",
 * "pid" and "tid" are the samples' own. A value is any text of up to 1,024 bytes. If `recorder` is
 * NULL, the key and the value are only checked.
 */
int ptap_recorder_label(struct ptap_recorder *recorder, const char *key, const char *value,
                        struct ptap_error *error);

/** Takes on one more process, as ptap_sampler_add_process() does. `-ESRCH` once it has ended. */
int ptap_recorder_add_process(struct ptap_recorder *recorder, pid_t pid, struct ptap_error *error);

/**
 * Returns a descriptor, which stays the recorder's. It becomes readable when the recording ends by
 * itself: the target is gone, a limit is reached, or something has failed.
 */
int ptap_recorder_fd(const struct ptap_recorder *recorder);

/** Stops sampling, writes all that is left, and completes the file. Gives any earlier failure. */
int ptap_recorder_finish(struct ptap_recorder *recorder, struct ptap_error *error);

/** A recording so far. Until the finish, `lost` has all that the rings have reported as dropped. */
struct ptap_recording_totals {
    uint64_t samples;        /**< Those that were written. */
    uint64_t cut;            /**< Those of them whose stack was cut short. */
    uint64_t lost;           /**< Samples that a full ring or the hardware dropped. */
    uint64_t lost_side_band; /**< Other records dropped. If PTAP_UNKNOWN, `lost` has them too. */
    uint64_t throttles;      /**< How often the kernel silenced an event for sampling too fast. */
    uint64_t throttled_time; /**< Nanoseconds of those silences. */
    uint64_t size;           /**< Bytes in the file. */
    uint64_t time;           /**< Nanoseconds for which samples were taken. */
    uint32_t paused;         /**< 1 in a pause or the delay. */
    uint32_t reserved;
    /** Nanoseconds that the threads ran, by the kernel's account, or PTAP_UNKNOWN. */
    uint64_t cpu_time;
    uint64_t unsampled_time; /**< The part that no sample stands for. Unknown until the finish. */
    uint64_t blocked_time;   /**< Nanoseconds. PTAP_UNKNOWN without PTAP_RECORDER_WALL. */
    uint64_t runnable_time;  /**< Likewise, the time that they waited for a CPU. */
};

/** Returns the totals as they are now. They last until the next such call. */
const struct ptap_recording_totals *ptap_recorder_totals(struct ptap_recorder *recorder);

/**
 * Returns the event at `index` as the file has it, or NULL past the last, which is the side-band
 * event. One that was left out as unsupported has no ids. It lasts until the recorder is closed.
 */
const struct ptap_recorded_event *ptap_recorder_event(const struct ptap_recorder *recorder,
                                                      size_t index);

/**
 * Returns a note, or NULL past the last. The open leaves notes on what was downgraded. The finish
 * adds those on loss, throttling, cut stacks and binaries, each with its remedy.
 */
const struct ptap_error *ptap_recorder_note(const struct ptap_recorder *recorder, size_t index);

PTAP_END_DECLS

#endif
