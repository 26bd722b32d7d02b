/**
 * One open event: a descriptor from perf_event_open(2), and each control that the kernel has for
 * it. Counters and samplers are made of these, and lend theirs out.
 */
#ifndef PERFTAP_EVENT_H
#define PERFTAP_EVENT_H

#include <perftap/sample.h>
#include <sys/types.h>

PTAP_BEGIN_DECLS

struct ptap_event;

/** What an open event is. It lasts as long as the event. */
struct ptap_event_info {
    const struct perf_event_attr *attr; /**< As the kernel accepted it. */
    uint64_t id;                        /**< The kernel's id, which its records carry. */
    size_t index;                       /**< In the list that it was opened from, or 0. */
    int fd;                             /**< The event's own: do not close it. */
    pid_t tid;                          /**< -1 for a CPU or a cgroup. */
    int cpu;                            /**< -1 for any. */
};

/**
 * Opens an event, with the arguments of perf_event_open(2), and explains a refusal. `leader` may be
 * NULL, and must outlive its members. The descriptor is close-on-exec.
 */
int ptap_event_open(struct ptap_event **event, const struct perf_event_attr *attr, pid_t pid,
                    int cpu, struct ptap_event *leader, uint32_t flags, struct ptap_error *error);

/** Closes an event from ptap_event_open(). */
void ptap_event_close(struct ptap_event *event);

/** Describes an event. */
const struct ptap_event_info *ptap_event_describe(const struct ptap_event *event);

/** Enables an event. `flags` is 0 or PERF_IOC_FLAG_GROUP, here and in the next two. */
int ptap_event_enable(struct ptap_event *event, uint32_t flags, struct ptap_error *error);

/** Disables an event. */
int ptap_event_disable(struct ptap_event *event, uint32_t flags, struct ptap_error *error);

/** Sets the count to 0. The kernel keeps the times, and the counts of children that have exited. */
int ptap_event_reset(struct ptap_event *event, uint32_t flags, struct ptap_error *error);

/**
 * Reads an event or its group in the attr's format. `values` lasts until the next such call. Gives
 * `-ENODATA` for a pinned event that could not keep the hardware.
 */
int ptap_event_read(struct ptap_event *event, const struct ptap_read **values,
                    struct ptap_error *error);

/** Enables an event for `overflows` more samples, after which it disables itself. */
int ptap_event_refresh(struct ptap_event *event, int overflows, struct ptap_error *error);

/** Changes the period, or the frequency of an event that was opened with one. */
int ptap_event_set_period(struct ptap_event *event, uint64_t period, struct ptap_error *error);

/** Sends an event's records to the ring of `owner`, or nowhere if that is NULL. */
int ptap_event_set_output(struct ptap_event *event, const struct ptap_event *owner,
                          struct ptap_error *error);

/** Sets a tracepoint or address filter. */
int ptap_event_set_filter(struct ptap_event *event, const char *filter, struct ptap_error *error);

/** Moves a breakpoint. `type` is HW_BREAKPOINT_*. Whether it is enabled stays as it was. */
int ptap_event_move_breakpoint(struct ptap_event *event, uint64_t address, uint64_t length,
                               uint32_t type, struct ptap_error *error);

/** Runs a loaded BPF program at each hit or overflow. */
int ptap_event_attach_bpf(struct ptap_event *event, int program_fd, struct ptap_error *error);

/** Stores up to `capacity` ids of the BPF programs on a tracepoint, and returns how many it has. */
int ptap_event_query_bpf(struct ptap_event *event, uint32_t *ids, size_t capacity,
                         struct ptap_error *error);

PTAP_END_DECLS

#endif
