/** Lists of events, from perf's names or from raw attrs. Nothing here opens an event. */
#ifndef PERFTAP_EVENTS_H
#define PERFTAP_EVENTS_H

#include <perftap/attr.h>

PTAP_BEGIN_DECLS

struct ptap_events;

/** What event text asked for that no attr can say. */
enum ptap_spec_flag {
    PTAP_SPEC_BEST_PRECISION = 1 << 0, /**< `:P`: the highest `precise_ip` that opens. */
    PTAP_SPEC_LEADER_SAMPLES = 1 << 1, /**< `:S`: the leader's samples carry the group's values. */
    PTAP_SPEC_WEAK_GROUP = 1 << 2,     /**< `:W`: a group that cannot open may be split. */
    PTAP_SPEC_LEVELS_CHOSEN = 1 << 3,  /**< `:u`, `:k` or `:h` was given, so keep to it. */
    PTAP_SPEC_PROBE = 1 << 4,          /**< A kprobe or uprobe, whose `config1` the list owns. */
};

/** One event of a list. It lasts until the list is changed or closed. */
struct ptap_event_spec {
    const char *name; /**< As it was written, in its clean spelling, or as a glob matched. */
    const struct perf_event_attr *attr;
    /** The index of its group's leader, which is its own outside a group. A group is contiguous. */
    size_t leader;
    /**
     * Which count it adds to, from 0. On a hybrid CPU one name makes an event for each type of
     * core, and those share a counter, as do the boxes of an uncore PMU.
     */
    size_t counter;
    const int *cpus; /**< The only CPUs that its PMU opens on, or NULL for any. */
    size_t cpu_count;
    const char *filter; /**< A tracepoint or address filter, or NULL. */
    const char *unit;   /**< What a count times `scale` measures, such as "Joules", or "". */
    double scale;
    const char *pmu; /**< Its PMU's name in sysfs, or NULL if the event needed no look there. */
    uint32_t flags;  /**< `enum ptap_spec_flag` */
};

/** Opens a list with the events of `text`, such as "{cycles,instructions}:u", or empty for NULL. */
int ptap_events_open(struct ptap_events **events, const char *text, struct ptap_error *error);

/** Closes a list. Counters and samplers keep a copy of their own. */
void ptap_events_close(struct ptap_events *events);

/** Appends the events of `text`, or none of them if it fails. */
int ptap_events_parse(struct ptap_events *events, const char *text, struct ptap_error *error);

/** Stores where `function` starts in the file at `path`, or fails. */
typedef int ptap_function_finder(const char *path, const char *function, uint64_t *offset,
                                 struct ptap_error *error);

/**
 * Lets ptap_events_parse() take "uprobe:FILE:FUNCTION". libperftap reads no binaries, so give it
 * ptap_function_offset() from libperftap-profile, or a finder of your own.
 */
void ptap_events_set_finder(struct ptap_events *events, ptap_function_finder *finder);

/** Flags for ptap_events_add(). */
enum ptap_add_flag {
    PTAP_ADD_TO_GROUP = 1 << 0, /**< It joins the group of the event before it. */
};

/**
 * Appends a copy of `attr` and returns its index. `name` may be NULL. If the attr is a probe's,
 * the string that `config1` points to stays the caller's, and must last until the event is open.
 */
int ptap_events_add(struct ptap_events *events, const struct perf_event_attr *attr,
                    const char *name, uint32_t flags, struct ptap_error *error);

/** Returns how many events the list has. */
size_t ptap_events_count(const struct ptap_events *events);

/** Returns the event at `index`, or NULL past the last. */
const struct ptap_event_spec *ptap_events_at(const struct ptap_events *events, size_t index);

/**
 * Returns the `counter` of the event called `name`, which is the index of its count, or gives
 * `-ENOENT`. Letter case and the kernel's aliases make no difference. Nor does the `:u` that an
 * ordinary user's events are given, unless the list has the event at several levels, which gives
 * `-ENOTUNIQ`.
 */
int ptap_events_find(const struct ptap_events *events, const char *name, struct ptap_error *error);

/** Sets a member of the attr at `index`, or of PTAP_ALL_EVENTS. */
int ptap_events_set(struct ptap_events *events, size_t index, enum ptap_attr_field field,
                    uint64_t value, struct ptap_error *error);

/** Sets the filter at `index`, or of PTAP_ALL_EVENTS. The kernel checks it when they open. */
int ptap_events_set_filter(struct ptap_events *events, size_t index, const char *filter,
                           struct ptap_error *error);

/**
 * Stores where tracefs is mounted, such as "/sys/kernel/tracing". Fails with
 * PTAP_REASON_NO_TRACEFS or PTAP_REASON_TRACEFS_DENIED.
 */
int ptap_tracefs_path(char *path, size_t capacity, struct ptap_error *error);

PTAP_END_DECLS

#endif
