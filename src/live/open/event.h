/* The insides of an open event. */
#ifndef LIVE_OPEN_EVENT_H
#define LIVE_OPEN_EVENT_H

#include "base/attr.h"

#include <perftap/event.h>
#include <stdbool.h>

struct ptap_event {
    struct ptap_event_info info;
    bool enabled;                   /* As last asked for: the kernel has no way to tell. */
    struct ptap_event *leader;      /* Itself, outside a group. */
    struct ptap_event *next_member; /* From the leader on, in the order of a group's values. */
    struct ptap_read read;
    uint64_t *words; /* What `read` points into. */
    size_t word_capacity;
    union attr attr;
};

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

int ptap_event_open_as(struct ptap_event **event, const struct opening *opening,
                       struct ptap_error *error);

/* An event on the calling thread that measures nothing and takes the fewest rights. */
struct opening ptap_event_dummy(const char *name);

/* Gives the read() of a group again while a child that is starting or ending makes it fail. */
ssize_t ptap_event_read_again(int fd, uint64_t *words, size_t size);

#endif
