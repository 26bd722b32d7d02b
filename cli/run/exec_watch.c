#include "run/exec_watch.h"
#include "print/message.h"

#include <sys/epoll.h>
#include <unistd.h>

static bool listen_to(int epoll, int fd)
{
    return fd < 0 ||
           epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

void exec_watch_open(struct exec_watch *watch, const struct ptap_target *target, int other_fd)
{
    const struct ptap_counters_options options = {.size = sizeof options, .target = target};
    *watch = (struct exec_watch){.fd = other_fd};
    if ((!target->command && target->pid_count == 0) ||
        ptap_counters_open(&watch->counters, "dummy:u", &options, NULL) < 0)
        return;
    watch->fd = epoll_create1(EPOLL_CLOEXEC);
    if (watch->fd >= 0 && listen_to(watch->fd, other_fd) &&
        listen_to(watch->fd, ptap_counters_fd(watch->counters)))
        return;
    exec_watch_close(watch);
    *watch = (struct exec_watch){.fd = other_fd};
}

void exec_watch_close(struct exec_watch *watch)
{
    if (watch->counters && watch->fd >= 0)
        close(watch->fd);
    ptap_counters_close(watch->counters);
}

void exec_watch_drain(struct exec_watch *watch)
{
    if (watch->counters)
        ptap_counters_drain(watch->counters, NULL);
}

void exec_watch_tell(struct exec_watch *watch)
{
    exec_watch_drain(watch);
    const struct ptap_error *note;
    for (size_t i = 0; watch->counters && (note = ptap_counters_note(watch->counters, i)); i++)
        if (note->reason == PTAP_REASON_DETACHED || note->reason == PTAP_REASON_UNWATCHED)
            say("%s", note->message);
}
