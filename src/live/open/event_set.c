#include "live/open/event_set.h"
#include "base/bytes.h"
#include "events/list.h"
#include "live/open/opener.h"
#include "live/refusal/refusal.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KNOWN_ALLOW = (PTAP_ALLOW_PER_THREAD << 1) - 1 };

static int note_not_inherited(struct event_set *set, const char *name, struct ptap_error *error)
{
    struct ptap_error note;
    set->misses_heirs = true;
    ptap_error_set(&note, EOPNOTSUPP, PTAP_REASON_NOT_INHERITED, 0,
                   "%s does not follow new threads and processes, since inheriting a probe makes "
                   "the target's fork fail; to see them, measure CPUs or a cgroup",
                   name);
    return ptap_notes_add(&set->notes, &note, error);
}

/*
 * Returns whether a group is inherited. Its members have to agree, so any of them decides for all.
 * A probe cannot be: each fork would make the kernel read its name or path again, at our address
 * but in the target's memory, and fail.
 */
static int choose_inheritance(struct opener *opener, size_t leader, struct ptap_error *error)
{
    struct ptap_events *events = opener->request->events;
    const enum ptap_scope scope = opener->target.scope;
    const struct ptap_event_spec *spec, *probe = NULL;
    bool wanted = scope != PTAP_SCOPE_THREAD, forbidden = opener->request->per_thread;
    size_t end = leader;
    for (; (spec = ptap_events_at(events, end)) && spec->leader == leader; end++) {
        wanted |= spec->attr->inherit;
        forbidden |= ptap_events_forbids_inherit(events, end);
        if (!probe && spec->attr->config1 && ptap_attr_is_probe(spec->attr))
            probe = spec;
    }
    const bool inherited = wanted && !forbidden && !probe;
    for (size_t i = leader; wanted && i < end; i++) {
        struct perf_event_attr *attr = ptap_events_attr(events, i);
        attr->inherit = inherited;
        if (!inherited || scope == PTAP_SCOPE_PROCESS)
            ptap_attr_set(attr, PTAP_ATTR_INHERIT_THREAD, inherited, NULL);
    }
    return wanted && !forbidden && probe ? note_not_inherited(opener->set, probe->name, error)
                                         : inherited;
}

/* Sets the bits that follow from the target, and returns whether any event is inherited. */
static int prepare_attrs(struct opener *opener, struct ptap_error *error)
{
    const struct event_set_request *request = opener->request;
    const size_t count = ptap_events_count(request->events);
    bool any_inherited = false;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr *attr = ptap_events_attr(request->events, i);
        attr->exclude_callchain_kernel |= attr->exclude_kernel;
        if (request->shared_side_band && i + 1 == count)
            continue;
        if (opener->target.is_command)
            attr->enable_on_exec = !request->start_later || (request->side_band && i + 1 == count);
        if (!target_has_threads(&opener->target) || ptap_events_at(request->events, i)->leader != i)
            continue;
        const int inherited = choose_inheritance(opener, i, error);
        if (inherited < 0)
            return inherited;
        any_inherited |= inherited;
    }
    return any_inherited;
}

static int open_places(struct opener *opener, bool on_each_cpu, struct ptap_error *error)
{
    struct target *target = &opener->target;
    int result = on_each_cpu ? ptap_target_spread(target, error) : 0;
    if (result < 0 || (result = ptap_opener_check_cpus(opener, error)) < 0)
        return result;
    opener->places = MAX(target->pids.count, 1) * MAX(target->cpus.count, 1);
    if (!target_has_threads(target))
        return ptap_opener_add_cpus(opener, target->cgroup_fd, error);
    if (target->scope != PTAP_SCOPE_THREAD && !target->is_command)
        return ptap_opener_attach(opener, error);
    for (size_t i = 0; result == 0 && i < target->pids.count; i++)
        result = ptap_opener_add_thread(opener, target->pids.items[i], error);
    return result;
}

/*
 * On a hybrid CPU a software member joins the group of each type of core, and relies on the others
 * to keep it to those cores. If they are gone, its copies count the same events.
 */
static bool may_count_twice(const struct opener *opener)
{
    const struct ptap_events *events = opener->request->events;
    bool has_copies = false, has_broken_group = false;
    for (size_t i = 0; i < ptap_events_count(events); i++) {
        has_copies |= ptap_events_borrows_cpus(events, i);
        has_broken_group |= opener->standings[i] == LEFT_OUT || opener->standings[i] == SPLIT_OFF;
    }
    return has_copies && has_broken_group && opener->target.cpus.count == 0;
}

static bool is_few_by_cpu(const struct opener *opener)
{
    const struct target *target = &opener->target;
    if (!opener->request->by_cpu_up_to || !opener->set->is_inherited)
        return false;
    uint64_t threads = 0;
    for (size_t i = 0; i < target->pids.count; i++)
        threads += target->is_command
                       ? 1
                       : ptap_proc_status_number(target->pids.items[i], "Threads", 10, 1);
    return threads * ptap_events_count(opener->request->events) *
               (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) <=
           opener->request->by_cpu_up_to;
}

static int open_events(struct opener *opener, struct ptap_error *error)
{
    const struct event_set_request *request = opener->request;
    const struct target *target = &opener->target;
    int result = prepare_attrs(opener, error);
    if (result < 0)
        return result;
    opener->set->is_inherited = result;
    const bool is_lone_thread =
        target->scope == PTAP_SCOPE_THREAD && target->pids.count == 1 && !result;
    const bool has_cpu_rings = request->sampling && !is_lone_thread && !request->per_thread;
    result = open_places(opener, request->by_cpu || has_cpu_rings || is_few_by_cpu(opener), error);
    if (result < 0 || !may_count_twice(opener))
        return result;
    ptap_opener_drop_all(opener);
    return open_places(opener, true, error);
}

static int find_leaders(const struct opener *opener, struct ptap_error *error)
{
    const struct event_set_request *request = opener->request;
    struct event_set *set = opener->set;
    const size_t switched = ptap_events_count(request->events) - request->side_band;
    for (size_t i = 0; i < set->events.count; i++) {
        struct ptap_event *event = set->events.items[i];
        if (event->leader == event && event->info.index < switched &&
            !array_push(&set->leaders, event))
            return fail_memory(error);
    }
    const bool has_only_yardsticks =
        request->has_yardstick && set->left_out.count + 1 == ptap_events_count(request->events);
    if ((set->leaders.count > 0 && !has_only_yardsticks) ||
        (!request->sampling && request->allow & PTAP_ALLOW_UNSUPPORTED))
        return 0;
    *error = opener->first_refusal;
    return opener->first_refusal.code;
}

static bool is_within_caller(const pid_array *tids)
{
    for (size_t i = 0; i < tids->count; i++)
        if (syscall(SYS_tgkill, getpid(), tids->items[i], 0) < 0)
            return false;
    return true;
}

static int open_set(struct opener *opener, struct ptap_error *error)
{
    const struct event_set_request *request = opener->request;
    struct event_set *set = opener->set;
    int result;
    if ((result = ptap_target_resolve(&opener->target, request->target, error)) < 0 ||
        (result = ptap_options_check_flags(request->allow, KNOWN_ALLOW, "allow", error)) < 0)
        return result;
    const size_t count = ptap_events_count(request->events);
    if (count == 0)
        return fail_invalid(error, "there are no events to open; name one, such as task-clock");
    if (!(set->standings = opener->standings = calloc(count, sizeof *opener->standings)))
        return fail_memory(error);
    set->scope = opener->target.scope;
    set->leaves_out_cpus = target_has_threads(&opener->target) && opener->target.cpus.count > 0;
    set->is_of_command = opener->target.is_command;
    set->is_of_caller = is_within_caller(&opener->target.pids);
    set->waits_for_exec = opener->target.is_command && !request->start_later;
    if ((result = open_events(opener, error)) < 0 ||
        (request->shared_side_band && (result = ptap_opener_add_idle_side_band(opener, error)) < 0))
        return result;
    set->members = opener->target.pids;
    opener->target.pids = (pid_array){0};
    set->cpus = opener->target.cpus;
    opener->target.cpus = (cpu_array){0};
    return find_leaders(opener, error);
}

int ptap_event_set_open(struct event_set *set, const struct event_set_request *request,
                        struct ptap_error *error)
{
    struct opener opener = {.set = set, .request = request};
    struct ptap_error failure;
    const int result = open_set(&opener, &failure);
    ptap_target_close(&opener.target);
    if (result < 0 && error)
        *error = failure;
    return result;
}

static int open_more(struct opener *opener, const struct event_set *set, struct ptap_error *error)
{
    int result = ptap_target_resolve(&opener->target, opener->request->target, error);
    for (size_t i = 0; result == 0 && i < set->cpus.count; i++)
        if (!array_push(&opener->target.cpus, set->cpus.items[i]))
            result = fail_memory(error);
    if (result == 0)
        result = open_places(opener, false, error);
    return result < 0 ? result : find_leaders(opener, error);
}

static int absorb(struct event_set *set, struct event_set *added, struct ptap_error *error)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_notes_at(&added->notes, i)); i++)
        if (ptap_notes_add(&set->notes, note, error) < 0)
            return -ENOMEM;
    if (!array_reserve(&set->events, set->events.count + added->events.count) ||
        !array_reserve(&set->leaders, set->leaders.count + added->leaders.count) ||
        !array_reserve(&set->threads, set->threads.count + added->threads.count))
        return fail_memory(error);
    for (size_t i = 0; i < added->events.count; i++)
        set->events.items[set->events.count++] = added->events.items[i];
    for (size_t i = 0; i < added->leaders.count; i++)
        set->leaders.items[set->leaders.count++] = added->leaders.items[i];
    for (size_t i = 0; i < added->threads.count; i++)
        set->threads.items[set->threads.count++] = added->threads.items[i];
    added->events.count = 0;
    return 0;
}

/* Attaching may drop all its events and start over, so it works on a set of its own. */
int ptap_event_set_extend(struct event_set *set, const struct event_set_request *request,
                          struct ptap_error *error)
{
    struct event_set added = {0};
    struct opener opener = {
        .set = &added, .request = request, .standings = set->standings, .is_extending = true};
    struct ptap_error failure;
    int result = open_more(&opener, set, &failure);
    if (result == 0)
        result = absorb(set, &added, &failure);
    ptap_target_close(&opener.target);
    ptap_event_set_close(&added);
    if (result < 0 && error)
        *error = failure;
    return result;
}

/* The leaders are in the order of the events, and a thread's events are next to each other. */
void ptap_event_set_remove(struct event_set *set, size_t first,
                           bool goes(void *context, struct ptap_event *event), void *context)
{
    size_t events = 0, leaders = 0, threads = 0;
    for (size_t i = 0, next_leader = 0; i < set->events.count; i++) {
        struct ptap_event *event = set->events.items[i];
        const bool is_leader =
            next_leader < set->leaders.count && set->leaders.items[next_leader] == event;
        next_leader += is_leader;
        if (i >= first && goes(context, event)) {
            ptap_event_close(event);
            continue;
        }
        set->events.items[events++] = event;
        if (is_leader)
            set->leaders.items[leaders++] = event;
        const bool is_new_thread =
            threads == 0 || set->threads.items[threads - 1] != event->info.tid;
        if (is_new_thread && event != set->idle_side_band && threads < set->threads.count)
            set->threads.items[threads++] = event->info.tid;
    }
    set->events.count = events;
    set->leaders.count = leaders;
    set->threads.count = threads;
}

void ptap_event_set_close(struct event_set *set)
{
    for (size_t i = 0; i < set->events.count; i++)
        ptap_event_close(set->events.items[i]);
    for (size_t i = 0; i < set->anchors.count; i++)
        ptap_event_close(set->anchors.items[i]);
    free(set->anchors.items);
    free(set->events.items);
    free(set->leaders.items);
    free(set->threads.items);
    free(set->members.items);
    free(set->cpus.items);
    free(set->left_out.items);
    free(set->standings);
    ptap_notes_free(&set->notes);
    *set = (struct event_set){0};
}
