/* One descriptor that is readable when a ring wakes its reader, or a deadline comes. */
#ifndef LIVE_SAMPLER_WAITER_H
#define LIVE_SAMPLER_WAITER_H

#include "base/array.h"

#include <perftap/error.h>

/*
 * A ring wakes all its events, so one of them is watched at a time. An event hangs up for good when
 * its task is gone, and the next takes its place.
 */
struct watched {
    int fd;
    size_t next; /* On the same ring, or SIZE_MAX. */
};

struct waiter {
    int epoll_fd, timer_fd;
    uint64_t deadline;
    ARRAY(struct watched) events;
    size_t live_rings; /* Those with an event that has not hung up. */
};

/* Opens it, and leaves it fit to close even if it fails. */
int ptap_waiter_open(struct waiter *waiter, struct ptap_error *error);
void ptap_waiter_close(struct waiter *waiter);

/* Adds an event. Events count from 0, and `first` is the first of its ring, which may be itself. */
int ptap_waiter_add(struct waiter *waiter, int fd, size_t first, struct ptap_error *error);

/* On CLOCK_MONOTONIC, or 0 for none. */
int ptap_waiter_set_deadline(struct waiter *waiter, uint64_t deadline, struct ptap_error *error);

/* Returns how many things woke it. Looking uses up a ring's wake-up, so read the rings after it. */
int ptap_waiter_wait(struct waiter *waiter, int timeout, struct ptap_error *error);

#endif
