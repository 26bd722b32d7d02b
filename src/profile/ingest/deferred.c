#include "profile/ingest/deferred.h"
#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

struct deferred_sample {
    struct sample sample; /* Its record is a copy. */
    struct ptap_stack stack;
    /* Once it is ready: its user frames, or NULL if they never came. */
    const struct ptap_stack *rest;
    ARRAY(uint32_t) frames;
    ARRAY(uint64_t) addresses;
    struct deferred_sample *older, *newer;
    /* A thread's samples form a ring, from its newest on to its oldest. Later, the next ready. */
    struct deferred_sample *next;
};

/* About what a sample takes: its own struct, its record and view, and its frames. */
static size_t memory_of(const struct deferred_sample *waiting)
{
    return sizeof *waiting + sizeof(struct ptap_record) + sizeof(struct ptap_sample) +
           3 * (size_t)waiting->sample.record->size;
}

static void free_waiting(struct deferred_sample *waiting)
{
    if (!waiting)
        return;
    ptap_record_free(waiting->sample.record);
    free(waiting->frames.items);
    free(waiting->addresses.items);
    free(waiting);
}

static bool append(struct deferred_sample *waiting, const struct ptap_stack *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!array_push(&waiting->frames, more->frames[i]) ||
            !array_push(&waiting->addresses, more->addresses[i]))
            return false;
    return true;
}

static struct deferred_sample *newest_of(const struct deferred *deferred, uint32_t tid)
{
    return (struct deferred_sample *)(uintptr_t)map_get(&deferred->threads, tid);
}

/* Moves a thread's samples to the ready ones, oldest first. */
static void release(struct deferred *deferred, struct deferred_sample *newest,
                    const struct ptap_stack *rest)
{
    struct deferred_sample *first = newest->next;
    newest->next = NULL;
    for (struct deferred_sample *waiting = first; waiting; waiting = waiting->next) {
        *(waiting->older ? &waiting->older->newer : &deferred->oldest) = waiting->newer;
        *(waiting->newer ? &waiting->newer->older : &deferred->newest) = waiting->older;
        deferred->memory -= memory_of(waiting);
        waiting->rest = rest;
    }
    *(deferred->ready ? &deferred->last_ready->next : &deferred->ready) = first;
    deferred->last_ready = newest;
    ptap_map_remove(&deferred->threads, newest->sample.record->tid);
}

static void give_up_on_oldest(struct deferred *deferred)
{
    release(deferred, newest_of(deferred, deferred->oldest->sample.record->tid), NULL);
}

int ptap_deferred_hold(struct deferred *deferred, const struct sample *sample,
                       struct ptap_error *error)
{
    const uint32_t tid = sample->record->tid;
    struct deferred_sample *previous = newest_of(deferred, tid);
    /* A new cookie is a new entry to the kernel, so the record for the last one was lost. */
    if (previous && previous->stack.cookie != sample->stack->cookie) {
        release(deferred, previous, NULL);
        previous = NULL;
    }

    struct deferred_sample *waiting = calloc(1, sizeof *waiting);
    if (!waiting)
        return fail_memory(error);
    const struct ptap_record *copy;
    int result = ptap_record_copy(sample->record, &copy, error);
    if (result >= 0) {
        waiting->sample = *sample;
        waiting->sample.record = copy;
        if (!append(waiting, sample->stack) ||
            !ptap_map_put(&deferred->threads, tid, (uintptr_t)waiting))
            result = fail_memory(error);
    }
    if (result < 0) {
        free_waiting(waiting);
        return result;
    }

    waiting->stack = *sample->stack;
    waiting->next = previous ? previous->next : waiting;
    if (previous)
        previous->next = waiting;
    waiting->older = deferred->newest;
    *(deferred->newest ? &deferred->newest->newer : &deferred->oldest) = waiting;
    deferred->newest = waiting;
    deferred->memory += memory_of(waiting);
    while (deferred->oldest && deferred->memory > LIMIT_DEFERRED_MEMORY)
        give_up_on_oldest(deferred);
    return 0;
}

void ptap_deferred_join(struct deferred *deferred, const struct ptap_record *record,
                        const struct ptap_stack *frames)
{
    struct deferred_sample *newest = newest_of(deferred, record->tid);
    if (newest && newest->stack.cookie == record->as.deferred->cookie)
        release(deferred, newest, frames);
}

void ptap_deferred_give_up(struct deferred *deferred)
{
    while (deferred->oldest)
        give_up_on_oldest(deferred);
}

static struct deferred_sample *pop_ready(struct deferred *deferred)
{
    free_waiting(deferred->given);
    deferred->given = deferred->ready;
    deferred->ready = deferred->given->next;
    return deferred->given;
}

int ptap_deferred_next(struct deferred *deferred, struct sample *sample, struct ptap_error *error)
{
    struct deferred_sample *given = pop_ready(deferred);
    if (given->rest && !append(given, given->rest))
        return fail_memory(error);
    given->stack.frames = given->frames.items;
    given->stack.addresses = given->addresses.items;
    given->stack.count = given->frames.count;
    given->stack.end = given->rest ? given->rest->end : PTAP_STACK_CUT;
    *sample = given->sample;
    sample->stack = &given->stack;
    return 0;
}

void ptap_deferred_free(struct deferred *deferred)
{
    ptap_deferred_give_up(deferred);
    while (deferred->ready)
        pop_ready(deferred);
    free_waiting(deferred->given);
    ptap_map_free(&deferred->threads);
}
