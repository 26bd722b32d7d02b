/**
 * From a recording, a recorder or a sampler to a flame graph, a report, another tool's format, or
 * stacks to walk. This header brings in all of libperftap-profile but <perftap/diff.h>.
 *
 * Every name in a profile has been through ptap_text_escape(), so it is printable UTF-8.
 *
 * Reading samples and writing a profile take up to 256 KiB of stack. On a thread with less left, a
 * call does that work on a thread of its own, and waits.
 */
#ifndef PERFTAP_PROFILE_H
#define PERFTAP_PROFILE_H

#include <perftap/perftap.h>
#include <perftap/reader.h>
#include <perftap/recorder.h>
#include <perftap/series.h>
#include <perftap/window.h>
#include <stdio.h>

PTAP_BEGIN_DECLS

struct ptap_profile;

/** Flags for `struct ptap_profile_options`. */
enum ptap_profile_flag {
    PTAP_PROFILE_INLINES = 1 << 0,   /**< Inlined functions get frames of their own. */
    PTAP_PROFILE_NO_KERNEL = 1 << 1, /**< A sample in the kernel counts for its user frames. */
    PTAP_PROFILE_PERIODS = 1 << 2,   /**< A sample weighs its period, and not 1. */
    /**
     * Keeps each sample's time, for ptap_profile_columns() and the formats with
     * PTAP_TRAIT_TIMELINE. It takes about 56 bytes a sample. Such a format needs no flag if it is
     * the first use of a profile from a file.
     */
    PTAP_PROFILE_TIMELINE = 1 << 3,
    /** `start_time` and `end_time` are dates: nanoseconds since 1970. */
    PTAP_PROFILE_DATES = 1 << 4,
    /** Leaves out the threads that were blocked for 99% of their time or more. */
    PTAP_PROFILE_NO_IDLE = 1 << 5,
};

/** What the width of a frame, or a function's share, stands for. */
enum ptap_profile_weight {
    /**
     * Wall-clock time if the recording was made for it. Otherwise CPU time in a flame graph, page,
     * report or annotation, where the recording has its threads' true times. Otherwise samples.
     */
    PTAP_WEIGHT_DEFAULT = 0,
    PTAP_WEIGHT_SAMPLES,
    PTAP_WEIGHT_PERIOD, /**< The same as PTAP_PROFILE_PERIODS. */
    PTAP_WEIGHT_CPU,    /**< CPU time, with that which no sample stands for. */
    PTAP_WEIGHT_WAIT,   /**< Time spent blocked or runnable. */
    PTAP_WEIGHT_WALL,   /**< The sum of those two. */
};

/** What makes two frames the same. Two functions that only share a name never are. */
enum ptap_profile_detail {
    PTAP_BY_FUNCTION = 0,
    PTAP_BY_LINE,
    PTAP_BY_ADDRESS,
    PTAP_BY_MODULE, /**< Calls within one binary are one frame. */
    /**
     * By function, with one more frame for where a memory sample's data came from, such as
     * "[L2 hit]". If the samples have latencies, those are their periods, and the default weight.
     */
    PTAP_BY_DATA_SOURCE,
    /** The same with the variable that a sample touched, or else its mapping, such as "[heap]". */
    PTAP_BY_DATA_SYMBOL,
};

/** What makes two threads the same. */
enum ptap_profile_threads {
    PTAP_THREADS_BY_NAME = 0, /**< Threads of one name are merged. */
    PTAP_THREADS_MERGED,      /**< Every thread goes under the name of its process. */
    PTAP_THREADS_APART,       /**< Each thread has stacks of its own. */
    PTAP_THREADS_BY_PROCESS,  /**< Each process has stacks of its own. */
};

/**
 * Hears every few thousand samples how many bytes of the recording are read, of a `size` that may
 * be PTAP_UNKNOWN. Returning other than 0 ends the reading with `-ECANCELED`.
 */
typedef int ptap_profile_progress(uint64_t done, uint64_t size, void *context);

/** Which samples to take, and how to tell them apart. */
struct ptap_profile_options {
    uint32_t size;
    uint32_t flags;   /**< `enum ptap_profile_flag` */
    uint32_t detail;  /**< An `enum ptap_profile_detail`. */
    uint32_t threads; /**< An `enum ptap_profile_threads`. */
    /** Samples from `start_time` to `end_time`, in nanoseconds as in a record. 0 is no bound. */
    uint64_t start_time;
    uint64_t end_time;
    /**
     * An event's name, with or without its modifiers. Events are never added together: the default
     * is the first that has samples, and a note names the others.
     */
    const char *event;
    const pid_t *pids; /**< Only these processes. */
    size_t pid_count;
    const pid_t *tids; /**< Only these threads. */
    size_t tid_count;
    /** Where the binaries are. `arch`, `os_release` and `uid` default to the recording's own. */
    const struct ptap_stacks_options *stacks;
    /** In place of a path: a reader in time order, which is lent until the profile closes. */
    struct ptap_reader *reader;
    ptap_profile_progress *progress;
    void *context; /**< For `progress`. */
    const void *reserved;
    /** Only the threads with one of these names, between commas. `*` and `?` are wildcards. */
    const char *thread_names;
    /**
     * Only the stacks that have a frame with this text in its label, in any letter case, or a frame
     * in the module of this name. If no stack has, the text is tried as a part of a module's name,
     * and then as an extended regular expression. A format of single samples refuses a focus.
     */
    const char *focus;
    /** An `enum ptap_profile_weight`. A weight that the recording lacks gives `-ENODATA`. */
    uint32_t weight;
    uint32_t reserved_word;
    /**
     * Only the samples with all these labels, each as "KEY=VALUE", up to a NULL. `*` and `?` are
     * wildcards in a value. See ptap_recorder_label().
     */
    const char *const *labels;
    const void *reserved_pointer;
};

/**
 * Opens the recording at `path`. Its samples are read once, by the first call that needs them. If
 * that fails, every later call fails the same way.
 */
int ptap_profile_open(struct ptap_profile **profile, const char *path,
                      const struct ptap_profile_options *options, struct ptap_error *error);

/**
 * The same for all the recordings and folders in `paths`, which ends in NULL, as one profile: see
 * ptap_series_open(). Its times are on the clock of the earliest. ptap_profile_open() takes a
 * folder too.
 */
int ptap_profile_open_all(struct ptap_profile **profile, const char *const *paths,
                          const struct ptap_profile_options *options, struct ptap_error *error);

/**
 * Opens a recorder that fills a profile, with no file. `recording` is as for ptap_recorder_open().
 * The recorder stays the profile's: start it, and do not close it. The first call that needs the
 * samples finishes it, unless the caller has. The recorder's notes stay with the recorder.
 */
int ptap_profile_open_recorder(struct ptap_profile **profile, struct ptap_recorder **recorder,
                               const struct ptap_recorder_options *recording,
                               const struct ptap_profile_options *options,
                               struct ptap_error *error);

/**
 * Opens a profile for the records of the caller's own sampler, which is only read during the call.
 * For names, its samples need PERF_SAMPLE_TID, and its side band must have mappings and threads.
 */
int ptap_profile_open_sampler(struct ptap_profile **profile, struct ptap_sampler *sampler,
                              const struct ptap_profile_options *options, struct ptap_error *error);

/** Gives such a profile each record of its sampler, until the first call that needs the samples. */
int ptap_profile_feed(struct ptap_profile *profile, const struct ptap_record *record,
                      struct ptap_error *error);

/** Flags for ptap_profile_snapshot(). */
enum ptap_snapshot_flag {
    /** The profile goes on empty, so that each sample is in exactly one snapshot or in the rest. */
    PTAP_SNAPSHOT_RESET = 1 << 0,
};

/**
 * Gives what a profile of a recorder or sampler has so far, as a complete profile of its own, while
 * the first goes on. A running recorder's samples take up to about 0.3 s to reach its profile.
 */
int ptap_profile_snapshot(struct ptap_profile *profile, struct ptap_profile **snapshot,
                          uint32_t flags, struct ptap_error *error);

/** Closes a profile, which ends the life of its stacks, frames, totals and notes. */
void ptap_profile_close(struct ptap_profile *profile);

/** What a profile can be written as. */
enum ptap_profile_format {
    PTAP_PROFILE_FLAMEGRAPH,   /**< One interactive SVG that needs no other file. */
    PTAP_PROFILE_REPORT,       /**< A table of the hottest functions and their callers. */
    PTAP_PROFILE_FOLDED,       /**< A line a stack: `thread;outermost;...;innermost weight`. */
    PTAP_PROFILE_PPROF,        /**< pprof's gzipped protocol buffer. */
    PTAP_PROFILE_TRACE_EVENTS, /**< Chrome's JSON, for Perfetto: each thread's stack over time. */
    PTAP_PROFILE_CSV,          /**< A row a sample, of every event unless one is chosen. */
    PTAP_PROFILE_SCRIPT,       /**< The same, in the text of `perf script`. */
    PTAP_PROFILE_PAGE,         /**< One HTML file, with a timeline, graphs, tables and code. */
    /**
     * A report as JSON, with a line for each function: its `function`, `module`, `self`, `total`
     * and `unit`. Times are microseconds.
     */
    PTAP_PROFILE_FUNCTIONS,
    PTAP_PROFILE_ANNOTATION, /**< A function's source and instructions, with their shares. */
    PTAP_PROFILE_FIREFOX,    /**< The Firefox Profiler's JSON. It needs the times of samples. */
};

/** Returns a format's name, such as "trace-events", or NULL past the last one. */
const char *ptap_profile_format_name(enum ptap_profile_format format);

/** What sets a format apart. */
enum ptap_profile_format_trait {
    PTAP_TRAIT_STREAMED = 1 << 0, /**< It is of single samples: see ptap_profile_write(). */
    PTAP_TRAIT_BINARY = 1 << 1,   /**< It is not text. */
    /** It shows when samples were taken: see PTAP_PROFILE_TIMELINE. */
    PTAP_TRAIT_TIMELINE = 1 << 2,
};

/** Returns a format's `enum ptap_profile_format_trait` bits. */
uint32_t ptap_profile_format_traits(enum ptap_profile_format format);

/** Flags for `struct ptap_profile_style`. */
enum ptap_profile_style_flag {
    PTAP_STYLE_INVERTED = 1 << 0,  /**< A flame graph opens with the innermost frames as roots. */
    PTAP_STYLE_BY_TOTAL = 1 << 1,  /**< A report is sorted by total share, and not by self. */
    PTAP_STYLE_THREADS = 1 << 2,   /**< A report's rows are threads, as the options group them. */
    PTAP_STYLE_NO_SOURCE = 1 << 3, /**< No source file is read or shown. */
    PTAP_STYLE_ALL_CODE = 1 << 4,  /**< An annotation also has long runs of code without samples. */
    /** `function` is a pattern even where it is some function's whole name. */
    PTAP_STYLE_EVERY_MATCH = 1 << 5,
};

/** How a flame graph or a report looks. It is filled in like an options struct. */
struct ptap_profile_style {
    uint32_t size;
    uint32_t flags; /**< `enum ptap_profile_style_flag` */
    /** A flame graph's pixels when its script does not run (1200), or a report's columns (80). */
    uint32_t width;
    /** The most rows in a report, or functions in an annotation. The default is all. */
    uint32_t functions;
    uint32_t callers; /**< The most callers below each row. The default is none. */
    uint32_t reserved;
    const char *title; /**< A flame graph's. The default is the name of its heaviest thread. */
    /**
     * A report or an annotation has only the functions with this name. If there are none, the text
     * is a pattern, as the options' `focus` is. A pattern that matches nothing gives `-ENOENT`.
     */
    const char *function;
    uint32_t callees; /**< The most callees below each row of a report. The default is none. */
    uint32_t reserved_word;
};

/**
 * Writes the profile to `file`, and flushes it. A profile without samples is written too, and
 * leaves a note.
 *
 * Trace events, CSV and script are written while the samples are read, in memory that does not
 * grow with their number. Such a write must come first, and leaves only totals and notes: other
 * calls give `-EALREADY`.
 */
int ptap_profile_write(struct ptap_profile *profile, enum ptap_profile_format format, FILE *file,
                       const struct ptap_profile_style *style, struct ptap_error *error);

/** The same to a descriptor, which stays the caller's. */
int ptap_profile_write_fd(struct ptap_profile *profile, enum ptap_profile_format format, int fd,
                          const struct ptap_profile_style *style, struct ptap_error *error);

/** The same to memory, for the caller to free(). A NUL follows the `size` bytes. */
int ptap_profile_write_buffer(struct ptap_profile *profile, enum ptap_profile_format format,
                              char **bytes, size_t *size, const struct ptap_profile_style *style,
                              struct ptap_error *error);

/** The samples that were taken. */
struct ptap_profiled_totals {
    uint64_t samples;
    uint64_t period;                /**< The sum of their periods. */
    uint64_t cut;                   /**< Those whose stack was cut short. */
    uint64_t lost;                  /**< Records that the whole recording lost. */
    uint64_t first_time, last_time; /**< With a weight that has waits, they take those in too. */
    const char *event; /**< The name of their event, or "" if the recording has none. */
    /** Nanoseconds, as PTAP_WEIGHT_CPU and PTAP_WEIGHT_WAIT count them, or PTAP_UNKNOWN. */
    uint64_t cpu_time, wait_time;
    /** Nanoseconds since 1970, or 0: of the windows, or else of the first and last sample. */
    uint64_t start_date, end_date;
};

/** Gives the totals. */
int ptap_profile_totals(struct ptap_profile *profile, const struct ptap_profiled_totals **totals,
                        struct ptap_error *error);

/** The samples that share a thread and all their frames. */
struct ptap_profiled_stack {
    uint64_t samples;
    uint64_t period; /**< The sum of their periods. */
    size_t depth;    /**< How many frames, counting the thread's. At least 2. */
    /** Nanoseconds. Only a weight of time gives stacks without samples. */
    uint64_t cpu_time, wait_time;
};

/** Gives the stack at `index` and returns 1, or returns 0 past the last. They are sorted by name.
 */
int ptap_profile_stack(struct ptap_profile *profile, size_t index,
                       const struct ptap_profiled_stack **stack, struct ptap_error *error);

/** What a `struct ptap_profiled_frame` stands for. */
enum ptap_profiled_frame_kind {
    PTAP_PROFILE_FRAME_THREAD, /**< The first of every stack. */
    PTAP_PROFILE_FRAME_CUT,    /**< The second of a stack whose outer frames are missing. */
    PTAP_PROFILE_FRAME_USER,
    PTAP_PROFILE_FRAME_KERNEL,
    PTAP_PROFILE_FRAME_JIT,
    /* These three are the last of a stack, and only come with a weight of time. */
    PTAP_PROFILE_FRAME_BLOCKED,     /**< Such as "[blocked: futex]". */
    PTAP_PROFILE_FRAME_RUNNABLE,    /**< "[runnable]": it waited for a CPU. */
    PTAP_PROFILE_FRAME_NOT_SAMPLED, /**< CPU time that no sample stands for, with the reason. */
    PTAP_PROFILE_FRAME_DATA, /**< The last, with PTAP_BY_DATA_SOURCE or PTAP_BY_DATA_SYMBOL. */
};

/** A frame of a profile. Frames that are the same have the same pointer. No name is NULL. */
struct ptap_profiled_frame {
    uint64_t address;  /**< With PTAP_BY_ADDRESS: the offset in the module's file. */
    uint32_t kind;     /**< An `enum ptap_profiled_frame_kind`. */
    uint32_t inlined;  /**< 1 if it was inlined into the frame before it. */
    uint32_t line;     /**< With PTAP_BY_LINE, where it is known. */
    uint32_t pid, tid; /**< Of a thread, with PTAP_THREADS_APART. */
    uint32_t reserved;
    const char *label;  /**< What outputs show: the name, and all else that sets the frame apart. */
    const char *name;   /**< A function's or thread's. Without a symbol, `module+0xoffset`. */
    const char *module; /**< The path of its binary, a name in brackets such as "[jit]", or "". */
    const char *file;   /**< With PTAP_BY_LINE, its source file, or else "". */
};

/** Returns a stack's frame at `index`, outermost first, or NULL past the last. */
const struct ptap_profiled_frame *ptap_profile_frame(const struct ptap_profiled_stack *stack,
                                                     size_t index);

/** The caller's arrays, which get an item for each row. It is filled in like an options struct. */
struct ptap_sample_columns {
    uint32_t size;
    uint32_t reserved;
    uint64_t *time; /**< Nanoseconds, as in a record. Any of these may be NULL. */
    pid_t *pid;
    pid_t *tid;
    uint32_t *stack;   /**< An index for ptap_profile_stack(). */
    uint32_t *samples; /**< 1, or 0 for a span of time that no sample stands for. */
    uint64_t *period;
    uint64_t *cpu_time; /**< Nanoseconds. */
    uint64_t *wait_time;
};

/**
 * Stores the first `capacity` rows of a profile with PTAP_PROFILE_TIMELINE, and returns how many it
 * has. The samples of its stacks are a row each, in time order. A weight of time adds a row for
 * each span that no sample stands for. Such a row has the time of the span's start, and may come
 * after rows with later times.
 */
ssize_t ptap_profile_columns(struct ptap_profile *profile,
                             const struct ptap_sample_columns *columns, size_t capacity,
                             struct ptap_error *error);

/**
 * Returns a note, or NULL past the last: other events, loss, cut stacks, missing symbols, damage to
 * the recording, or why there are no samples. They are complete once the samples are read.
 */
const struct ptap_error *ptap_profile_note(const struct ptap_profile *profile, size_t index);

PTAP_END_DECLS

#endif
