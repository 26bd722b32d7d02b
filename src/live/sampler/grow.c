/* Taking on more threads and processes while a sampler runs. */
#include "live/open/event.h"
#include "live/open/existing.h"
#include "live/sampler/sampler.h"

#include <stdlib.h>

static int describe_threads(struct ptap_sampler *sampler, const pid_array *threads,
                            struct ptap_error *error)
{
    struct existing existing = {.attr = ptap_events_at(sampler->events, sampler->side_band)->attr,
                                .id = sampler->side_band_id};
    const int result = ptap_existing_describe(&existing, threads, error);
    if (result < 0 || existing.bytes.count == 0) {
        free(existing.bytes.items);
        return result;
    }
    ptap_sampler_show_records(sampler);
    return ptap_stream_add_prelude(
        &sampler->stream, (struct prelude){existing.bytes.items, existing.bytes.count}, error);
}

/* Listens first and looks second, so that nothing can change unseen between the two. */
int ptap_sampler_start_side_band(struct ptap_sampler *sampler, size_t first,
                                 const pid_array *threads, struct ptap_error *error)
{
    if (sampler->side_band == SIZE_MAX)
        return 0;
    if (sampler_has_flag(sampler, PTAP_SAMPLER_SHARED_SIDE_BAND))
        return sampler->is_sampling ? describe_threads(sampler, threads, error) : 0;
    for (size_t i = first; i < sampler->set.events.count; i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        const int result =
            event->info.index == sampler->side_band ? ptap_event_enable(event, 0, error) : 0;
        if (result < 0)
            return result;
    }
    return describe_threads(sampler, threads, error);
}

static int start_added(struct ptap_sampler *sampler, size_t first, const pid_array *threads,
                       struct ptap_error *error)
{
    int result = ptap_sampler_connect(sampler, first, error);
    for (size_t i = first; result >= 0 && sampler->is_sampling && i < sampler->set.events.count;
         i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        if (event->leader == event && event->info.index != sampler->side_band)
            result = ptap_event_enable(event, 0, error);
    }
    return result < 0 ? result : ptap_sampler_start_side_band(sampler, first, threads, error);
}

/* Adds a thread or a process, as `scope` says, or nothing at all. */
static int take_on(struct ptap_sampler *sampler, enum ptap_scope scope, pid_t id,
                   struct ptap_error *error)
{
    const struct ptap_target target = {
        .size = sizeof target, .scope = scope, .pids = &id, .pid_count = 1};
    const struct event_set_request request = ptap_sampler_request(sampler, &target);
    struct event_set *set = &sampler->set;
    const size_t first = set->events.count, first_thread = set->threads.count;
    int result = ptap_event_set_extend(set, &request, error);
    if (result < 0)
        return result;
    const pid_array threads = {set->threads.items + first_thread,
                               set->threads.count - first_thread};
    if ((result = start_added(sampler, first, &threads, error)) < 0)
        ptap_sampler_disconnect(sampler, first);
    return result;
}

static void note_missed_threads(struct ptap_sampler *sampler, const struct ptap_error *cause)
{
    struct ptap_error note;
    ptap_error_set(&note, -cause->code, PTAP_REASON_NOT_INHERITED, 0,
                   "some new threads are not sampled: %s", cause->message);
    ptap_notes_add(&sampler->set.notes, &note, NULL);
}

/* Returns how many it took on. A thread that ends meanwhile is no failure. */
static int take_on_new(struct ptap_sampler *sampler, const pid_array *threads,
                       struct ptap_error *error)
{
    struct map known = {0};
    int result = 0, taken = 0;
    for (size_t i = 0; result == 0 && i < sampler->set.threads.count; i++)
        if (!ptap_map_put(&known, (uint64_t)sampler->set.threads.items[i], true))
            result = fail_memory(error);
    for (size_t i = 0; (result == 0 || result == -ESRCH) && i < threads->count; i++)
        if (!map_get(&known, (uint64_t)threads->items[i]))
            taken += (result = take_on(sampler, PTAP_SCOPE_THREAD, threads->items[i], error)) == 0;
    ptap_map_free(&known);
    return result < 0 && result != -ESRCH ? result : taken;
}

/* A thread may start others before it has events, so this looks again until none is new. */
void ptap_sampler_follow_threads(struct ptap_sampler *sampler, pid_t pid)
{
    enum { MOST_ROUNDS = 8 };
    if (sampler->scope == PTAP_SCOPE_THREAD)
        return;
    sampler->changes++;
    ptap_sampler_retire(sampler);
    struct ptap_error error;
    pid_array threads = {0};
    int result = 1;
    for (int round = 0; result > 0 && round < MOST_ROUNDS; round++) {
        threads.count = 0;
        if ((result = ptap_family_list(&sampler->family, pid, &threads, &error)) == 0)
            result = take_on_new(sampler, &threads, &error);
    }
    free(threads.items);
    if (result < 0)
        note_missed_threads(sampler, &error);
    sampler->changes--;
}

void ptap_sampler_follow_fork(struct ptap_sampler *sampler, const struct ptap_task *fork)
{
    if (fork->pid == fork->ppid || sampler->scope == PTAP_SCOPE_TREE)
        ptap_sampler_follow_threads(sampler, (pid_t)fork->pid);
}

int ptap_sampler_catch_up(struct ptap_sampler *sampler, struct ptap_error *error)
{
    if (sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD))
        ptap_sampler_follow_threads(sampler, 0);
    pid_array threads = {0};
    int result = ptap_family_list(&sampler->family, 0, &threads, error);
    if (result == 0 && threads.count > 0)
        result = describe_threads(sampler, &threads, error);
    free(threads.items);
    return result;
}

/* A second set of events on a thread would give each of its samples twice. */
static int check_is_new(const struct ptap_sampler *sampler, pid_t id, struct ptap_error *error)
{
    pid_array threads = {0};
    int result = ptap_family_list(&sampler->family, 0, &threads, error);
    for (size_t i = 0; result == 0 && i < threads.count; i++)
        if (threads.items[i] == id)
            result = fail(error, EEXIST, PTAP_REASON_INVALID_ARGUMENT,
                          "the sampler follows %d already", (int)id);
    free(threads.items);
    return result;
}

static int add_process(struct ptap_sampler *sampler, pid_t pid, struct ptap_error *error)
{
    if (sampler->scope >= PTAP_SCOPE_CPUS)
        return fail_invalid(error, "a sampler of CPUs or a cgroup cannot take on a process");
    if (pid <= 0)
        return fail_invalid(error, "cannot take on the process %d; give its id", (int)pid);
    ptap_family_forget_ended(&sampler->family);
    int result = check_is_new(sampler, pid, error);
    if (result < 0)
        return result;
    ptap_sampler_retire(sampler);
    const size_t first = sampler->set.events.count;
    if ((result = take_on(sampler, sampler->scope, pid, error)) < 0)
        return result;
    if ((result = ptap_family_add(&sampler->family, pid, error)) < 0 ||
        (result = ptap_sampler_set_timer(sampler, error)) < 0) {
        ptap_sampler_disconnect(sampler, first);
        return result;
    }
    if (sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD))
        ptap_sampler_follow_threads(sampler, pid);
    return 0;
}

int ptap_sampler_add_process(struct ptap_sampler *sampler, pid_t pid, struct ptap_error *error)
{
    sampler->changes++;
    const int result = add_process(sampler, pid, error);
    sampler->changes--;
    return result;
}
