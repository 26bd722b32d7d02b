#include "live/sampler/waiter.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define TIMER_KEY UINT64_MAX
#define DOORBELL_KEY (UINT64_MAX - 1)

enum { WAKE_UPS_AT_ONCE = 64 };

/*
 * The events of a ring that are not known to have hung up. A ring wakes all its events, so only the
 * last is watched. An event hangs up for good when its task is gone, and the one before takes over.
 */
struct ring_watch {
    ARRAY(const struct ptap_event *) events;
};

static struct ring_watch *ring_watch_of(uint64_t value)
{
    return (struct ring_watch *)(uintptr_t)value;
}

static void free_ring_watch(struct ring_watch *watch)
{
    if (watch)
        free(watch->events.items);
    free(watch);
}

static int watch_descriptor(const struct waiter *waiter, int fd, uint64_t key, uint32_t mode,
                            struct ptap_error *error)
{
    struct epoll_event interest = {.events = EPOLLIN | mode, .data.u64 = key};
    if (epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &interest) < 0)
        return fail_errno(error, "cannot watch a ring");
    return 0;
}

/* By edges, since a pinned event that has lost its PMU reports an error at every look. */
static int watch_event(const struct waiter *waiter, const struct ptap_event *event, uint64_t key,
                       struct ptap_error *error)
{
    return watch_descriptor(waiter, ptap_event_describe(event)->fd, key, EPOLLET, error);
}

int ptap_waiter_open(struct waiter *waiter, struct ptap_error *error)
{
    *waiter = (struct waiter){.timer_fd = -1, .doorbell_fd = -1};
    if ((waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (waiter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
        (waiter->doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return fail_errno(error, "cannot make a descriptor to wait on");
    const int result = watch_descriptor(waiter, waiter->timer_fd, TIMER_KEY, 0, error);
    return result < 0 ? result
                      : watch_descriptor(waiter, waiter->doorbell_fd, DOORBELL_KEY, 0, error);
}

void ptap_waiter_close(struct waiter *waiter)
{
    const int fds[] = {waiter->epoll_fd, waiter->timer_fd, waiter->doorbell_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    for (size_t i = 0; i < waiter->rings.capacity; i++)
        free_ring_watch(ring_watch_of(waiter->rings.slots[i].value));
    ptap_map_free(&waiter->rings);
}

int ptap_waiter_add(struct waiter *waiter, uint64_t key, const struct ptap_event *event,
                    struct ptap_error *error)
{
    struct ring_watch *watch = ring_watch_of(map_get(&waiter->rings, key));
    if (watch) {
        const struct ptap_event *watched = watch->events.items[watch->events.count - 1];
        if (!array_push(&watch->events, watched))
            return fail_memory(error);
        watch->events.items[watch->events.count - 2] = event;
        return 0;
    }
    watch = calloc(1, sizeof *watch);
    const int result = watch && array_push(&watch->events, event) &&
                               ptap_map_put(&waiter->rings, key, (uintptr_t)watch)
                           ? watch_event(waiter, event, key, error)
                           : fail_memory(error);
    if (result < 0) {
        ptap_map_remove(&waiter->rings, key);
        free_ring_watch(watch);
    }
    return result;
}

static int drop_watched(struct waiter *waiter, uint64_t key, struct ring_watch *watch,
                        struct ptap_error *error)
{
    const size_t rest = watch->events.count - 1;
    const int result =
        rest > 0 ? watch_event(waiter, watch->events.items[rest - 1], key, error) : 0;
    if (result < 0)
        return result;
    epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL, ptap_event_describe(watch->events.items[rest])->fd,
              NULL);
    watch->events.count = rest;
    waiter->may_have_news = true;
    if (rest == 0) {
        ptap_map_remove(&waiter->rings, key);
        free_ring_watch(watch);
    }
    return 0;
}

int ptap_waiter_remove(struct waiter *waiter, uint64_t key, const struct ptap_event *event,
                       struct ptap_error *error)
{
    struct ring_watch *watch = ring_watch_of(map_get(&waiter->rings, key));
    for (size_t i = watch ? watch->events.count : 0; i-- > 0;) {
        const struct ptap_event **item = &watch->events.items[i];
        if (*item != event)
            continue;
        if (i + 1 == watch->events.count)
            return drop_watched(waiter, key, watch, error);
        memmove(item, item + 1, (--watch->events.count - i) * sizeof(const struct ptap_event *));
        break;
    }
    return 0;
}

int ptap_waiter_set_deadline(struct waiter *waiter, uint64_t deadline, struct ptap_error *error)
{
    if (deadline == waiter->deadline)
        return 0;
    /* Setting the timer also makes it unreadable again. */
    const struct itimerspec time = {
        .it_value = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)}};
    if (timerfd_settime(waiter->timer_fd, TFD_TIMER_ABSTIME, &time, NULL) < 0)
        return fail_errno(error, "cannot set a timer");
    waiter->deadline = deadline;
    return 0;
}

void ptap_waiter_ring_from_outside(const struct waiter *waiter)
{
    const int code = errno;
    eventfd_write(waiter->doorbell_fd, 1);
    errno = code;
}

void ptap_waiter_ring(struct waiter *waiter)
{
    if (!atomic_load_explicit(&waiter->has_rung, memory_order_relaxed)) {
        waiter->has_rung = true;
        ptap_waiter_ring_from_outside(waiter);
    }
}

void ptap_waiter_silence(struct waiter *waiter)
{
    eventfd_t rings;
    waiter->has_rung = false;
    eventfd_read(waiter->doorbell_fd, &rings);
}

/*
 * Since Linux 6.15, perf_poll() gives EPOLLERR for a pinned event that lost its PMU. Its target
 * lives on, and it still hangs up at the end. Any other event's error means that its PMU is gone.
 */
static bool is_end_of(const struct ring_watch *watch, uint32_t events)
{
    const struct ptap_event *watched = watch->events.items[watch->events.count - 1];
    return events & EPOLLHUP || (events & EPOLLERR && !ptap_event_describe(watched)->attr->pinned);
}

int ptap_waiter_wait(struct waiter *waiter, int timeout, struct ptap_error *error)
{
    struct epoll_event wake_ups[WAKE_UPS_AT_ONCE];
    const int count = epoll_wait(waiter->epoll_fd, wake_ups, WAKE_UPS_AT_ONCE, timeout);
    if (count < 0)
        return fail_errno(error, "cannot wait for records");
    int woken = 0;
    waiter->may_have_news = count == WAKE_UPS_AT_ONCE;
    for (int i = 0; i < count; i++) {
        const uint64_t key = wake_ups[i].data.u64;
        struct ring_watch *watch = ring_watch_of(map_get(&waiter->rings, key));
        woken += key != TIMER_KEY;
        if (key == DOORBELL_KEY)
            ptap_waiter_silence(waiter);
        const int result = watch && is_end_of(watch, wake_ups[i].events)
                               ? drop_watched(waiter, key, watch, error)
                               : 0;
        if (result < 0)
            return result;
    }
    return woken;
}
