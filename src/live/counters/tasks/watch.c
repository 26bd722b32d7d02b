#include "live/counters/tasks/watch.h"
#include "base/limits.h"
#include "live/open/event.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

/* An exec takes about 600 bytes, and a thread's start and end 80. */
enum {
    WATCH_RING_SIZE = 32 * KIB,
    PROMPT_WATCH_RING_SIZE = 128 * KIB,
    LARGEST_WATCH_RECORD = PATH_MAX + 64,
};

static struct opening watch_opening(const struct event_set *set, bool is_prompt)
{
    struct opening opening = ptap_event_dummy("the target's starts and execs");
    struct perf_event_attr *attr = &opening.attr.attr;
    attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->sample_id_all = 1;
    attr->sample_type = PERF_SAMPLE_TIME;
    attr->use_clockid = attr->watermark = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->wakeup_watermark = is_prompt ? 1 : WATCH_RING_SIZE / 8;
    attr->inherit = set->is_inherited;
    ptap_attr_set(attr, PTAP_ATTR_INHERIT_THREAD,
                  set->is_inherited && set->scope == PTAP_SCOPE_PROCESS, NULL);
    return opening;
}

/* The first thread that is still there gives the CPU its ring. */
static int watch_on_cpu(struct task_watch *watch, struct opening *opening, const pid_array *threads,
                        struct ptap_error *error)
{
    const struct ptap_ring_options options = {.size = sizeof options,
                                              .ring_size = watch->ring_size};
    const size_t count = threads->count;
    if (!array_reserve(&watch->events, watch->events.count + count) ||
        !array_reserve(&watch->rings, watch->rings.count + 1))
        return fail_memory(error);
    struct ptap_ring *ring = NULL;
    for (size_t i = 0; i < count; i++) {
        struct ptap_event *event;
        opening->pid = threads->items[i];
        int result = ptap_event_open_as(&event, opening, error);
        if (result == -ESRCH)
            continue;
        if (result < 0)
            return result;
        watch->events.items[watch->events.count++] = event;
        if (ring)
            result = ptap_event_set_output(event, ptap_ring_event(ring), error);
        else if ((result = ptap_ring_open(&ring, event, &options, error)) == 0)
            watch->rings.items[watch->rings.count++] = ring;
        if (result < 0)
            return result;
    }
    return 0;
}

/* The caller has not asked for these descriptors, and needs its own. */
static int check_watch_size(size_t threads, size_t cpus, struct ptap_error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const size_t most = (size_t)MIN(limit.rlim_cur / 4, (rlim_t)LIMIT_WATCH_EVENTS);
    return threads * cpus <= most
               ? 0
               : fail_limit(error, "watching %zu threads on %zu CPUs takes over %zu descriptors",
                            threads, cpus, most);
}

int ptap_watch_open(struct task_watch *watch, const struct event_set *set, bool is_prompt,
                    struct ptap_error *error)
{
    struct opening opening = watch_opening(set, is_prompt);
    cpu_array cpus = {0};
    watch->ring_size = is_prompt ? PROMPT_WATCH_RING_SIZE : WATCH_RING_SIZE;
    int result = ptap_cpus_online(&cpus, error);
    if (result == 0)
        result = check_watch_size(set->threads.count, cpus.count, error);
    for (size_t i = 0; result == 0 && i < cpus.count; i++) {
        opening.cpu = cpus.items[i];
        result = watch_on_cpu(watch, &opening, &set->threads, error);
    }
    free(cpus.items);
    if (result < 0)
        ptap_watch_close(watch);
    return result;
}

void ptap_watch_close(struct task_watch *watch)
{
    for (size_t i = 0; i < watch->rings.count; i++)
        ptap_ring_close(watch->rings.items[i]);
    for (size_t i = 0; i < watch->events.count; i++)
        ptap_event_close(watch->events.items[i]);
    free(watch->rings.items);
    free(watch->events.items);
    free(watch->records.items);
    *watch = (struct task_watch){0};
}

/* False for a record of another kind. Each has its ids first, and its time last. */
static bool decode_task_record(struct task_record *record, const struct perf_event_header *header)
{
    const size_t ids_size = 2 * sizeof(uint32_t),
                 least = sizeof *header + ids_size + sizeof(uint64_t);
    if (header->size < least + sizeof(uint64_t))
        return false;
    const char *body = (const char *)(header + 1);
    uint32_t ids[4];
    memcpy(ids, body, sizeof ids);
    *record = (struct task_record){.pid = (pid_t)ids[0], .tid = (pid_t)ids[1]};
    memcpy(&record->time, (const char *)header + header->size - sizeof record->time,
           sizeof record->time);
    switch (header->type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->deed = header->type == PERF_RECORD_FORK ? DEED_START : DEED_END;
        record->tid = (pid_t)ids[2];
        record->creator = (pid_t)ids[3];
        return true;
    case PERF_RECORD_COMM:
        record->deed = header->misc & PERF_RECORD_MISC_COMM_EXEC ? DEED_EXEC : DEED_RENAME;
        memcpy(record->name, body + ids_size, MIN(header->size - least, sizeof record->name - 1));
        return true;
    default:
        record->deed = DEED_MAP;
        return header->type == PERF_RECORD_MMAP;
    }
}

/* A LOST record only comes with the next one, so a ring that was nearly full counts as full. */
static int empty_ring(struct task_watch *watch, struct ptap_ring *ring, struct ptap_error *error)
{
    const struct perf_event_header *header;
    struct task_record record = {0};
    size_t size = 0;
    int result;
    while ((result = ptap_ring_next(ring, &header, error)) > 0) {
        if (decode_task_record(&record, header) && !array_push(&watch->records, record))
            return fail_memory(error);
        if ((size += header->size) > watch->ring_size - LARGEST_WATCH_RECORD)
            watch->whole_until = MIN(watch->whole_until, record.time);
    }
    return result;
}

static int empty_rings(struct task_watch *watch, struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < watch->rings.count; i++)
        result = empty_ring(watch, watch->rings.items[i], error);
    return result;
}

/* A coarse clock gives a thread's records one time, and they come in the order of the deeds. */
static int compare_task_records(const void *left, const void *right)
{
    const struct task_record *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (int)a->deed - (int)b->deed;
}

/* What led to a record of the first round is in some ring by the second. */
int ptap_watch_collect(struct task_watch *watch, struct ptap_error *error)
{
    watch->records.count -= watch->ready;
    for (size_t i = 0; i < watch->records.count; i++)
        watch->records.items[i] = watch->records.items[i + watch->ready];
    watch->ready = 0;
    watch->whole_until = UINT64_MAX;
    int result = empty_rings(watch, error);
    if (result < 0 || watch->records.count == 0)
        return result;
    uint64_t horizon = 0;
    for (size_t i = 0; i < watch->records.count; i++)
        horizon = MAX(horizon, watch->records.items[i].time);
    if ((result = empty_rings(watch, error)) < 0)
        return result;
    qsort(watch->records.items, watch->records.count, sizeof *watch->records.items,
          compare_task_records);
    while (watch->ready < watch->records.count &&
           watch->records.items[watch->ready].time <= horizon)
        watch->ready++;
    return 0;
}
