/* One descriptor that is readable when a ring wakes its reader, a deadline comes, or it is rung. */
#ifndef LIVE_SAMPLER_WAITER_H
#define LIVE_SAMPLER_WAITER_H

#include "base/map.h"

#include <perftap/event.h>
#include <stdatomic.h>

struct waiter {
    int epoll_fd, timer_fd;
    int doorbell_fd;      /* An eventfd, for records that remain and for other threads. */
    atomic_bool has_rung; /* Spares a system call where the doorbell is readable already. */
    bool may_have_news;   /* The last wait may have left something for the next to find at once. */
    uint64_t deadline;
    struct map rings; /* From a ring's key to its `struct ring_watch`, while it has a live event. */
};

/* Opens it, and leaves it fit to close even if it fails. */
int ptap_waiter_open(struct waiter *waiter, struct ptap_error *error);
void ptap_waiter_close(struct waiter *waiter);

/* Whether every event has hung up. */
static inline bool waiter_is_over(const struct waiter *waiter)
{
    return waiter->rings.count == 0;
}

/* Events that share a ring have the same `key`, which is below 2^63. */
int ptap_waiter_add(struct waiter *waiter, uint64_t key, const struct ptap_event *event,
                    struct ptap_error *error);
/* Does nothing for an event that was seen to hang up. */
int ptap_waiter_remove(struct waiter *waiter, uint64_t key, const struct ptap_event *event,
                       struct ptap_error *error);

/* On CLOCK_MONOTONIC, or 0 for none. */
int ptap_waiter_set_deadline(struct waiter *waiter, uint64_t deadline, struct ptap_error *error);

/* Makes the descriptor readable until the next wait or ptap_waiter_silence(). */
void ptap_waiter_ring(struct waiter *waiter);
/* The same from any thread or signal handler. */
void ptap_waiter_ring_from_outside(const struct waiter *waiter);
void ptap_waiter_silence(struct waiter *waiter);

/*
 * Returns how many things woke it, the deadline apart. Looking uses up a ring's wake-up, so read
 * the rings after it.
 */
int ptap_waiter_wait(struct waiter *waiter, int timeout, struct ptap_error *error);

#endif
