#include "live/sampler/waiter.h"
#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { WAKE_UPS_AT_ONCE = 64 };

static int watch(const struct waiter *waiter, int fd, size_t index, struct ptap_error *error)
{
    struct epoll_event interest = {.events = EPOLLIN, .data.u64 = index};
    if (epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &interest) < 0)
        return fail_errno(error, "cannot watch a ring");
    return 0;
}

int ptap_waiter_open(struct waiter *waiter, struct ptap_error *error)
{
    *waiter = (struct waiter){.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .timer_fd = -1};
    if (waiter->epoll_fd >= 0)
        waiter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (waiter->timer_fd < 0)
        return fail_errno(error, "cannot make a descriptor to wait on");
    return watch(waiter, waiter->timer_fd, SIZE_MAX, error);
}

void ptap_waiter_close(struct waiter *waiter)
{
    if (waiter->epoll_fd >= 0)
        close(waiter->epoll_fd);
    if (waiter->timer_fd >= 0)
        close(waiter->timer_fd);
    free(waiter->events.items);
}

int ptap_waiter_add(struct waiter *waiter, int fd, size_t first, struct ptap_error *error)
{
    const size_t index = waiter->events.count;
    if (!array_push(&waiter->events, (struct watched){fd, SIZE_MAX}))
        return fail_memory(error);
    if (first == index) {
        waiter->live_rings++;
        return watch(waiter, fd, index, error);
    }
    waiter->events.items[index].next = waiter->events.items[first].next;
    waiter->events.items[first].next = index;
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

static int replace(struct waiter *waiter, size_t index, struct ptap_error *error)
{
    const struct watched gone = waiter->events.items[index];
    const int result = gone.next == SIZE_MAX
                           ? 0
                           : watch(waiter, waiter->events.items[gone.next].fd, gone.next, error);
    if (result < 0)
        return result;
    if (epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL, gone.fd, NULL) < 0)
        return fail_errno(error, "cannot stop watching a ring");
    waiter->live_rings -= gone.next == SIZE_MAX;
    return 0;
}

int ptap_waiter_wait(struct waiter *waiter, int timeout, struct ptap_error *error)
{
    struct epoll_event wake_ups[WAKE_UPS_AT_ONCE];
    const int count = epoll_wait(waiter->epoll_fd, wake_ups, WAKE_UPS_AT_ONCE, timeout);
    if (count < 0)
        return fail_errno(error, "cannot wait for records");
    for (int i = 0; i < count; i++) {
        const int result = wake_ups[i].events & (EPOLLHUP | EPOLLERR)
                               ? replace(waiter, (size_t)wake_ups[i].data.u64, error)
                               : 0;
        if (result < 0)
            return result;
    }
    return count;
}
