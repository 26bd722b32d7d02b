#include "live/counters/tasks/follower.h"
#include "base/error.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* The caller does not outlive an exec of its own. */
bool ptap_follower_is_useful(const struct event_set *set)
{
    if (set->threads.count == 0 || set->events.count == 0)
        return false;
    return set->scope == PTAP_SCOPE_TREE || !set->is_of_caller || set->misses_heirs;
}

static int note_blindness(struct follower *follower, const char *cause, struct ptap_error *error)
{
    struct thread_shares *shares = &follower->shares;
    shares->has_strays = shares->set && shares->set->is_inherited;
    follower->has_seen_start = true;
    struct ptap_error note;
    ptap_error_set(&note, ENOBUFS, PTAP_REASON_UNWATCHED, 0,
                   "%sa setuid program would have gone uncounted without notice: %s",
                   shares->has_strays ? "new threads may count under older ones, and " : "", cause);
    return ptap_notes_add(follower->notes, &note, error);
}

/* By edges, since the event of a thread that has ended is ready for ever. */
static int listen_to(struct follower *follower, struct ptap_ring *ring, struct ptap_error *error)
{
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    if (ring && epoll_ctl(follower->epoll_fd, EPOLL_CTL_ADD,
                          ptap_event_describe(ptap_ring_event(ring))->fd, &interest) < 0)
        return fail_errno(error, "cannot wait for the target's threads");
    return 0;
}

static int listen_to_rings(struct follower *follower, struct ptap_error *error)
{
    if ((follower->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return fail_errno(error, "cannot make a descriptor to wait on");
    int result = 0;
    for (size_t i = 0; result == 0 && i < follower->watch.rings.count; i++)
        result = listen_to(follower, follower->watch.rings.items[i], error);
    for (size_t i = 0; result == 0 && i < follower->departures.rings.count; i++)
        result = listen_to(follower, follower->departures.rings.items[i], error);
    return result;
}

/* A thread that started after the events were opened and before the watch was has no record. */
static int find_strays(struct follower *follower, const struct event_set *set,
                       struct ptap_error *error)
{
    pid_array listed = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < set->members.count; i++)
        result = ptap_proc_list_threads(set->members.items[i], &listed, error);
    if (result == 0)
        result = ptap_follower_drain(follower, error);
    for (size_t i = 0; i < listed.count; i++)
        follower->shares.has_strays |= !find_share(&follower->shares, listed.items[i]);
    free(listed.items);
    return result;
}

int ptap_follower_open(struct follower **opened, struct event_set *set,
                       const struct ptap_events *events, bool by_thread, struct ptap_error *error)
{
    struct follower *follower = *opened = calloc(1, sizeof *follower);
    if (!follower)
        return fail_memory(error);
    *follower =
        (struct follower){.set = set, .opener = getpid(), .epoll_fd = -1, .notes = &set->notes};
    int result = by_thread ? ptap_shares_open(&follower->shares, set, events, error) : 0;
    if (result < 0 || set->threads.count == 0 || set->events.count == 0)
        return result;
    struct ptap_error failure;
    if (ptap_watch_open(&follower->watch, set, by_thread, &failure) < 0)
        return note_blindness(follower, failure.message, error);
    if ((by_thread && (result = ptap_departures_open(&follower->departures, set, error)) < 0) ||
        (result = listen_to_rings(follower, error)) < 0)
        return result;
    const bool is_attached = set->scope != PTAP_SCOPE_THREAD && !set->is_of_command;
    return by_thread && is_attached ? find_strays(follower, set, error) : 0;
}

void ptap_follower_close(struct follower *follower)
{
    if (!follower)
        return;
    if (follower->epoll_fd >= 0)
        close(follower->epoll_fd);
    ptap_shares_close(&follower->shares);
    ptap_departures_close(&follower->departures);
    ptap_watch_close(&follower->watch);
    free(follower->execs.items);
    free(follower);
}

static int note_detached(struct follower *follower, const struct task_record *exec,
                         struct ptap_error *error)
{
    struct thread_share *thread = find_share(&follower->shares, exec->tid);
    if (thread)
        thread->is_detached = true;
    if (follower->has_detached)
        return 0;
    follower->has_detached = true;
    struct ptap_error note;
    ptap_error_set(
        &note, EPERM, PTAP_REASON_DETACHED, 0,
        "nothing was seen of %s (process %d), nor of what it started: the kernel detaches "
        "events at the exec of a program that is setuid or setgid, has capabilities, or "
        "is not readable; as root, attach to the running process or measure its cgroup",
        exec->name, (int)exec->pid);
    return ptap_notes_add(follower->notes, &note, error);
}

static int look_for_detachment(struct follower *follower, const struct task_record *record,
                               struct ptap_error *error)
{
    if (record->deed == DEED_EXEC)
        return array_push(&follower->execs, *record) ? 0 : fail_memory(error);
    for (size_t i = 0; record->deed >= DEED_MAP && i < follower->execs.count; i++) {
        const struct task_record exec = follower->execs.items[i];
        if (exec.tid != record->tid)
            continue;
        follower->execs.items[i] = follower->execs.items[--follower->execs.count];
        const bool is_sure =
            exec.time > follower->blind_until && record->time <= follower->watch.whole_until;
        return record->deed == DEED_END && is_sure ? note_detached(follower, &exec, error) : 0;
    }
    return 0;
}

/* The watch also tells of the children of a target that does not take them in. */
static int see_record(struct follower *follower, const struct task_record *record,
                      struct ptap_error *error)
{
    if (record->deed == DEED_START && record->pid == record->tid &&
        follower->set->scope == PTAP_SCOPE_PROCESS)
        return 0;
    follower->has_seen_start |= record->deed == DEED_START;
    const int result = ptap_shares_see(&follower->shares, record, error);
    return result < 0 ? result : look_for_detachment(follower, record, error);
}

static int admit_overflow(struct follower *follower, struct ptap_error *error)
{
    const struct task_watch *watch = &follower->watch;
    follower->execs.count = 0;
    if (watch->records.count > 0)
        follower->blind_until = watch->records.items[watch->records.count - 1].time;
    return note_blindness(
        follower, "the target started threads or programs faster than they were taken in", error);
}

static void clear_wake_ups(const struct follower *follower)
{
    struct epoll_event ready[16];
    while (epoll_wait(follower->epoll_fd, ready, COUNT_OF(ready), 0) == (int)COUNT_OF(ready))
        continue;
}

/* A departure follows its thread's other records, so they are all there once it is. */
int ptap_follower_drain(struct follower *follower, struct ptap_error *error)
{
    struct task_watch *watch = &follower->watch;
    if (follower->epoll_fd < 0 || follower->opener != getpid())
        return 0;
    clear_wake_ups(follower);
    int result = ptap_departures_collect(&follower->departures, follower->set, error);
    if (result == 0)
        result = ptap_watch_collect(watch, error);
    for (size_t i = 0; result == 0 && i < watch->ready; i++)
        result = see_record(follower, &watch->records.items[i], error);
    if (result < 0)
        return result;
    ptap_shares_settle(&follower->shares, &follower->departures);
    return watch->whole_until == UINT64_MAX ? 0 : admit_overflow(follower, error);
}
