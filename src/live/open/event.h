/* The insides of an open event. */
#ifndef LIVE_OPEN_EVENT_H
#define LIVE_OPEN_EVENT_H

#include "live/refusal/opening.h"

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

int ptap_event_open_as(struct ptap_event **event, const struct opening *opening,
                       struct ptap_error *error);

/* Gives the read() of a group again while a child that is starting or ending makes it fail. */
ssize_t ptap_event_read_again(int fd, uint64_t *words, size_t size);

#endif
