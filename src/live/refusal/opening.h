/* An attempt to open an event: what is asked for, and how a refusal of it is worded. */
#ifndef LIVE_REFUSAL_OPENING_H
#define LIVE_REFUSAL_OPENING_H

#include "base/attr.h"

#include <perftap/event.h>
#include <stdbool.h>

/* The arguments of perf_event_open(2), and what to call the event if it is refused. */
struct opening {
    const char *name;
    union attr attr;
    pid_t pid;
    int cpu;
    struct ptap_event *leader;
    uint32_t flags;
};

static inline bool opening_has_thread(const struct opening *opening)
{
    return opening->pid >= 0 && !(opening->flags & PERF_FLAG_PID_CGROUP);
}

/* An event on the calling thread that measures nothing and takes the fewest rights. */
struct opening ptap_event_dummy(const char *name);

/* Fails with "cannot count NAME: " and then the cause and the remedy. */
int ptap_refuse(const struct opening *opening, struct ptap_error *error, int code,
                enum ptap_reason reason, const char *format, ...)
    __attribute__((cold, format(printf, 5, 6)));

/* If `note` is the refusal to count `name`, returns its cause and remedy, and otherwise NULL. */
const char *ptap_refusal_cause(const struct ptap_error *note, const char *name);

/* Names a member that is set beyond the first `size` bytes, or returns NULL. */
const char *ptap_attr_member_past(const union attr *attr, uint32_t size);

/* Whether it is an event of the kprobe or the uprobe PMU. */
bool ptap_attr_is_probe(const struct perf_event_attr *attr);

/* Switches and migrations fire with the kernel's registers, so exclude_kernel makes them 0. */
bool ptap_attr_is_of_scheduler(const struct perf_event_attr *attr);

/* The value of /proc/sys/kernel/perf_event_NAME, or `otherwise`. */
long long ptap_kernel_setting(const char *name, long long otherwise);

#endif
