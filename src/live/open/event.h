/* The insides of an open event. */
#ifndef LIVE_OPEN_EVENT_H
#define LIVE_OPEN_EVENT_H

#include "live/refusal/opening.h"

#include <perftap/event.h>
#include <stdbool.h>

struct ptap_event {
    struct ptap_event_info info;
    bool enabled;        /* As last asked for: the kernel has no way to tell. */
    bool starts_at_exec; /* It has `enable_on_exec`, and the caller has not disabled it. */
    /* A circle of the events that write to one ring. */
    struct ptap_event *next_writer, *previous_writer;
    struct ptap_event *leader;      /* Itself, outside a group. */
    struct ptap_event *next_member; /* From the leader on, in the order of a group's values. */
    struct ptap_read read;
    uint64_t *words; /* What `read` points into. */
    size_t word_capacity;
    union attr attr;
};

int ptap_event_open_as(struct ptap_event **event, const struct opening *opening,
                       struct ptap_error *error);

/* Moves an event to the circle of those that write to the ring of `owner`, which may be NULL. */
void ptap_event_join_writers(struct ptap_event *event, struct ptap_event *owner);

/* Whether its task and all that inherited it have ended. Asking uses up its ring's wake-up. */
bool ptap_event_has_hung_up(const struct ptap_event *event);

/* Gives the read() of a group again while a child that is starting or ending makes it fail. */
ssize_t ptap_event_read_again(int fd, uint64_t *words, size_t size);

#endif
