/*
 * Starting and stopping a set of events.
 *
 * An ioctl switches an event and the copies that other threads have inherited. But inherit_event()
 * reads the state of a copy before it takes the lock, so a thread that an heir is making just then
 * keeps the old state, and passes it on to all that it makes. The kernel does not tell of this. So
 * where heirs come and go, the ioctl is repeated until such a thread has had time to appear.
 */
#include "base/bytes.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/sysfs.h"
#include "live/open/event.h"
#include "live/open/event_set.h"

#include <stdlib.h>
#include <sys/ioctl.h>

/* In place of a hash of the heirs' ids. */
enum { HEIRS_NONE, HEIRS_UNKNOWN };

/* What runs between the last start and the first stop is counted, so both do the least they can. */
static inline int enable_leaders(struct event_set *set)
{
    for (size_t i = 0; i < set->leaders.count; i++) {
        struct ptap_event *leader = set->leaders.items[i];
        leader->enabled = true;
        if (unlikely(ioctl(leader->info.fd, PERF_EVENT_IOC_ENABLE, 0) < 0))
            return as_failure(errno);
    }
    return 0;
}

/* Backwards, so that each event's time lies within that of the one before it. */
static inline int disable_leaders(struct event_set *set)
{
    int result = 0;
    for (size_t i = set->leaders.count; i-- > 0;) {
        struct ptap_event *leader = set->leaders.items[i];
        if (unlikely(ioctl(leader->info.fd, PERF_EVENT_IOC_DISABLE, 0) < 0))
            result = as_failure(errno);
        else
            leader->enabled = leader->starts_at_exec = false;
    }
    return result;
}

static bool may_have_children(pid_t tid)
{
    char *children;
    const int result = ptap_sysfs_read(&children, "/proc/%d/task/%d/children", (int)tid, (int)tid);
    const bool has_none = result == 0 ? !children[0] : !ptap_proc_status_number(tid, "Pid", 10, 0);
    free(children);
    return !has_none;
}

/* Lists the threads of each process once, however many of them are in the set. */
static bool list_all_threads(const struct event_set *set, pid_array *listed, struct map *seen)
{
    for (size_t i = 0, mapped = 0; i < set->threads.count; i++) {
        if (!map_get(seen, (uint64_t)set->threads.items[i]) &&
            ptap_proc_list_threads(set->threads.items[i], listed, NULL) < 0)
            return false;
        for (; mapped < listed->count; mapped++)
            if (!ptap_map_put(seen, (uint64_t)listed->items[mapped], true))
                return false;
    }
    return true;
}

static bool follows_processes(const struct event_set *set)
{
    for (size_t i = 0; i < set->leaders.count; i++) {
        const struct perf_event_attr *attr = set->leaders.items[i]->info.attr;
        if (attr->inherit && !ptap_attr_get(attr, PTAP_ATTR_INHERIT_THREAD))
            return true;
    }
    return false;
}

/* Other processes are not looked into: that there are any is enough. */
static uint64_t survey_heirs(const struct event_set *set)
{
    pid_array listed = {0};
    struct map seen = {0};
    bool is_known = ptap_proc_check_namespace(NULL) == 0 && list_all_threads(set, &listed, &seen);
    const bool has_tree = follows_processes(set);
    uint64_t heirs = HEIRS_NONE;
    for (size_t i = 0; is_known && i < listed.count; i++) {
        is_known = !has_tree || !may_have_children(listed.items[i]);
        heirs += hash_mix((uint64_t)listed.items[i]);
    }
    for (size_t i = 0; i < set->threads.count; i++)
        if (map_get(&seen, (uint64_t)set->threads.items[i]))
            heirs -= hash_mix((uint64_t)set->threads.items[i]);
    free(listed.items);
    ptap_map_free(&seen);
    return is_known ? heirs : HEIRS_UNKNOWN;
}

/* Heirs that are those of the last switch, as in a pool, are not waited for. */
static int repeat_switch(struct event_set *set, uint64_t heirs, int switch_all(struct event_set *))
{
    enum { PAUSES = 4, FIRST_PAUSE_NS = NS_PER_MS / 3 };
    const bool has_changed = heirs == HEIRS_UNKNOWN || heirs != set->heirs;
    set->heirs = heirs;
    if (heirs == HEIRS_NONE)
        return 0;
    int result = switch_all(set);
    for (int i = 0; result == 0 && has_changed && i < PAUSES; i++) {
        nanosleep(&(struct timespec){.tv_nsec = FIRST_PAUSE_NS << i}, NULL);
        result = switch_all(set);
    }
    return result;
}

/* The survey lies outside the time that is counted, since the caller may be among the threads. */
__attribute__((noinline)) static int start_with_heirs(struct event_set *set)
{
    const uint64_t heirs = survey_heirs(set);
    const int result = enable_leaders(set);
    return result < 0 ? result : repeat_switch(set, heirs, enable_leaders);
}

__attribute__((noinline)) static int stop_heirs(struct event_set *set)
{
    return repeat_switch(set, survey_heirs(set), disable_leaders);
}

int ptap_event_set_start(struct event_set *set)
{
    return unlikely(set->is_inherited) ? start_with_heirs(set) : enable_leaders(set);
}

int ptap_event_set_stop(struct event_set *set)
{
    const int result = disable_leaders(set);
    return unlikely(set->is_inherited) && result == 0 ? stop_heirs(set) : result;
}
