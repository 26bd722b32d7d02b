/* Opening a list of events on one thread or CPU. */
#include "live/open/opener.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

static bool opens_on(const struct ptap_event_spec *spec, int cpu)
{
    for (size_t i = 0; i < spec->cpu_count; i++)
        if (spec->cpus[i] == cpu)
            return true;
    return cpu < 0 || !spec->cpus;
}

static bool is_idle_side_band(const struct opener *opener, size_t index)
{
    return opener->request->shared_side_band &&
           index + 1 == ptap_events_count(opener->request->events);
}

/* All the descriptors below the limit are taken, so those that are not ours are the caller's. */
static int fail_descriptors(const struct opener *opener, struct ptap_error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t events = opener->request->with_anchors;
    for (size_t i = 0; i < ptap_events_count(opener->request->events); i++)
        events += opener->standings[i] != LEFT_OUT && !is_idle_side_band(opener, i);
    const uint64_t ours = (uint64_t)events * opener->places;
    const uint64_t others = limit.rlim_cur - MIN(limit.rlim_cur, opener->set->events.count);
    enum { SPARE = 16 };
    return fail(error, EMFILE, PTAP_REASON_TOO_MANY_FILES,
                "the events need %" PRIu64 " descriptors, one for each event, thread and CPU, but "
                "the limit is %" PRIu64 "; raise it with `ulimit -n %" PRIu64 "`",
                ours, (uint64_t)limit.rlim_cur, ours + others + SPARE);
}

/* `place` has the thread, the CPU and the leader. Stores NULL for an event that is left out. */
static int open_event(struct opener *opener, size_t index, struct opening *place,
                      struct ptap_event **event, struct ptap_error *error)
{
    const struct ptap_event_spec *spec = ptap_events_at(opener->request->events, index);
    struct event_set *set = opener->set;
    if (!array_reserve(&set->events, set->events.count + 1))
        return fail_memory(error);
    place->name = spec->name;
    place->attr = *(const union attr *)spec->attr;
    place->attr.attr.disabled = !place->leader;
    place->attr.attr.enable_on_exec &= !opener->is_extending;
    int result = opener->standings[index] == UNTRIED
                     ? ptap_opener_negotiate(opener, index, place, event, error)
                     : ptap_event_open_as(event, place, error);
    if (!*event)
        return result == -EMFILE ? fail_descriptors(opener, error) : result;
    (*event)->info.index = index;
    set->events.items[set->events.count++] = *event;
    spec = ptap_events_at(opener->request->events, index);
    return result == 0 && spec->filter ? ptap_event_set_filter(*event, spec->filter, error)
                                       : result;
}

/* Where a group's leader is left out, the first member that opens leads. */
static int open_place(struct opener *opener, pid_t pid, int cpu, struct ptap_error *error)
{
    const bool in_cgroup = opener->target.scope == PTAP_SCOPE_CGROUP;
    struct opening place = {.pid = pid, .cpu = cpu, .flags = in_cgroup ? PERF_FLAG_PID_CGROUP : 0};
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(opener->request->events, i)); i++) {
        if (spec->leader == i || opener->standings[i] == SPLIT_OFF)
            place.leader = NULL;
        if (opener->standings[i] == LEFT_OUT || !opens_on(spec, cpu) ||
            is_idle_side_band(opener, i))
            continue;
        struct ptap_event *event = NULL;
        const int result = open_event(opener, i, &place, &event, error);
        if (result < 0)
            return result;
        if (event)
            place.leader = event->leader;
    }
    return 0;
}

int ptap_opener_add_idle_side_band(struct opener *opener, struct ptap_error *error)
{
    struct opening place = {.cpu = -1};
    return open_event(opener, ptap_events_count(opener->request->events) - 1, &place,
                      &opener->set->idle_side_band, error);
}

static void close_from(struct event_set *set, size_t first)
{
    for (size_t i = first; i < set->events.count; i++)
        ptap_event_close(set->events.items[i]);
    set->events.count = first;
}

/* A child that was forked between two members has half a group, which the kernel will not read. */
static bool has_torn_group(const struct event_set *set, size_t first)
{
    for (size_t i = first; i < set->events.count; i++) {
        const struct ptap_event *event = set->events.items[i];
        uint64_t words[2048]; /* The kernel's limit for a group's values is 16 KiB. */
        if (event->leader == event && event->next_member && event->attr.attr.inherit &&
            read(event->info.fd, words, sizeof words) < 0 && errno == ECHILD)
            return true;
    }
    return false;
}

int ptap_opener_add_cpus(struct opener *opener, pid_t pid, struct ptap_error *error)
{
    const cpu_array *cpus = &opener->target.cpus;
    int result = cpus->count == 0 ? open_place(opener, pid, -1, error) : 0;
    for (size_t i = 0; result == 0 && i < cpus->count; i++)
        result = open_place(opener, pid, cpus->items[i], error);
    return result;
}

static int add_anchor(struct opener *opener, pid_t tid, struct ptap_error *error)
{
    struct event_set *set = opener->set;
    if (!array_reserve(&set->anchors, set->anchors.count + 1))
        return fail_memory(error);
    struct opening opening = ptap_event_dummy("a thread by itself");
    opening.pid = tid;
    const int result = ptap_event_open_as(&set->anchors.items[set->anchors.count], &opening, error);
    set->anchors.count += result == 0;
    return result == -EMFILE ? fail_descriptors(opener, error) : result;
}

int ptap_opener_add_thread(struct opener *opener, pid_t tid, struct ptap_error *error)
{
    enum { ATTEMPTS = 20 };
    struct event_set *set = opener->set;
    const size_t first = set->events.count;
    int result = opener->request->with_anchors ? add_anchor(opener, tid, error) : 0;
    if (result < 0)
        return result;
    for (int attempt = 1;; attempt++) {
        result = ptap_opener_add_cpus(opener, tid, error);
        /* After a fork the kernel may swap the contexts of parent and child, leader and all. */
        const bool raced =
            result < 0 ? error->reason == PTAP_REASON_GROUP : has_torn_group(set, first);
        if (!raced || attempt == ATTEMPTS)
            break;
        close_from(set, first);
    }
    if (result == 0 && !array_push(&set->threads, tid))
        result = fail_memory(error);
    if (result < 0)
        close_from(set, first);
    return result;
}

void ptap_opener_drop_thread(struct opener *opener, pid_t tid)
{
    struct event_set *set = opener->set;
    size_t kept = 0;
    for (size_t i = 0; i < set->events.count; i++) {
        if (set->events.items[i]->info.tid == tid)
            ptap_event_close(set->events.items[i]);
        else
            set->events.items[kept++] = set->events.items[i];
    }
    set->events.count = kept;
    kept = 0;
    for (size_t i = 0; i < set->threads.count; i++)
        if (set->threads.items[i] != tid)
            set->threads.items[kept++] = set->threads.items[i];
    set->threads.count = kept;
}

void ptap_opener_drop_all(struct opener *opener)
{
    close_from(opener->set, 0);
    opener->set->threads.count = 0;
}

int ptap_opener_check_cpus(struct opener *opener, struct ptap_error *error)
{
    const cpu_array *cpus = &opener->target.cpus;
    const struct ptap_events *events = opener->request->events;
    const struct ptap_event_spec *spec, *other;
    for (size_t i = 0; cpus->count > 0 && (spec = ptap_events_at(events, i)); i++) {
        bool has_place = !spec->cpus;
        /* One type of core is enough for a name that opens on several. */
        for (size_t j = 0; !has_place && (other = ptap_events_at(events, j)); j++)
            for (size_t k = 0; other->counter == spec->counter && k < cpus->count; k++)
                has_place |= opens_on(other, cpus->items[k]);
        if (has_place)
            continue;
        struct ptap_error refusal;
        ptap_error_set(&refusal, ENODEV, PTAP_REASON_NEEDS_CPUS, 0,
                       "cannot measure %s: its PMU is on none of the target's CPUs; add CPU %d",
                       spec->name, spec->cpu_count ? spec->cpus[0] : 0);
        const int result = ptap_opener_leave_out(opener, i, &refusal, error);
        if (result < 0)
            return result;
    }
    return 0;
}
