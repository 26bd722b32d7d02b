#include "recorder/unwinders.h"
#include "base/bytes.h"
#include "recorder/thread.h"
#include "stacks/stacks.h"

#include <perftap/metadata.h>
#include <stdlib.h>
#include <unistd.h>

struct unwinder {
    struct unwinders *all;
    size_t index;
    pthread_t thread;
    struct ptap_stacks *stacks;
    struct ptap_decoder *decoder;
    bool has_failed; /* Its stacks may have missed a record, so it gives no more answers. */
    ARRAY(uint64_t) words;

    /* By site: whether the storing thread has been given it, since either forgot its sites. */
    ARRAY(bool) was_given;
    uint64_t own_epoch, storer_epoch;
};

/* One thread follows a few dozen CPUs, and each more has to follow all processes too. */
size_t ptap_unwinders_needed(size_t rings)
{
    enum { RINGS_EACH = 16 };
    return rings / RINGS_EACH < 2 ? 0 : MIN(rings / RINGS_EACH, MOST_UNWINDERS);
}

static bool track_sites(struct unwinder *unwinder)
{
    const struct sites *sites = &unwinder->stacks->sites;
    if (unwinder->own_epoch != sites->epoch || unwinder->storer_epoch != unwinder->all->sites_epoch)
        unwinder->was_given.count = 0;
    unwinder->own_epoch = sites->epoch;
    unwinder->storer_epoch = unwinder->all->sites_epoch;
    while (unwinder->was_given.count < sites->count)
        if (!array_push(&unwinder->was_given, false))
            return false;
    return true;
}

/*
 * The storing thread names each address and notes its binary, so it gets those that are new to it,
 * as a callchain. JIT code has no sites here, and its names and tables are the storing thread's.
 */
static bool add_new_places(struct unwinder *unwinder)
{
    const struct trace *trace = &unwinder->stacks->trace;
    for (size_t i = 0; i < trace->view.count; i++)
        if (trace->frames[i] == NO_SITE)
            return false;
    if (!track_sites(unwinder) ||
        !array_reserve(&unwinder->words, unwinder->words.count + 2 * trace->view.count + 1))
        return false;
    uint64_t *const first = unwinder->words.items + unwinder->words.count, *word = first;
    for (size_t i = 0; i < trace->view.count; i++) {
        if (unwinder->was_given.items[trace->frames[i]])
            continue;
        unwinder->was_given.items[trace->frames[i]] = true;
        *word++ =
            (uint64_t)(i < trace->view.kernel_count ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
        *word++ = trace_place(trace, i);
    }
    if (word > first)
        *word++ = (uint64_t)PERF_CONTEXT_USER;
    unwinder->words.count += (size_t)(word - first);
    return true;
}

static bool unwind(struct unwinder *unwinder, const struct ptap_record *record,
                   struct unwound *unwound)
{
    const uint64_t *callchain;
    size_t count;
    const size_t first = unwinder->words.count;
    const int end = ptap_stacks_callchain(unwinder->stacks, record, &callchain, &count, NULL);
    if (end < 0 || count == 0 || !array_reserve(&unwinder->words, first + count))
        return false;
    memcpy(unwinder->words.items + first, callchain, count * sizeof *callchain);
    unwinder->words.count += count;
    if (!add_new_places(unwinder))
        return false;
    unwound->first_word = first;
    unwound->callchain_count = count;
    unwound->place_count = unwinder->words.count - first - count;
    unwound->end = end;
    return true;
}

/* Whatever fails here is left to the storing thread, which then has the failure to tell. */
static void work_through_batch(struct unwinder *unwinder)
{
    struct unwinders *all = unwinder->all;
    unwinder->words.count = 0;
    for (size_t i = 0; i < all->record_count && !unwinder->has_failed; i++) {
        const struct perf_event_header *header = all->records[i];
        const bool is_sample = header->type == PERF_RECORD_SAMPLE;
        if (is_sample ? all->unwound[i].by != unwinder
                      : header->type >= PTAP_RECORD_USER_TYPE_START)
            continue;
        const struct ptap_record *record;
        unwinder->has_failed =
            ptap_decoder_decode(unwinder->decoder, header, header->size, &record, NULL) < 0 ||
            (!is_sample && ptap_stacks_feed(unwinder->stacks, record, NULL) < 0);
        if (is_sample && !unwinder->has_failed)
            unwind(unwinder, record, &all->unwound[i]);
    }
}

static void *run_unwinder(void *context)
{
    struct unwinder *unwinder = context;
    struct unwinders *all = unwinder->all;
    all->tids[unwinder->index] = gettid();
    pthread_mutex_lock(&all->lock);
    for (uint64_t done = 0; !all->is_closing;) {
        if (done == all->batch_number) {
            pthread_cond_wait(&all->has_work, &all->lock);
            continue;
        }
        done = all->batch_number;
        pthread_mutex_unlock(&all->lock);
        work_through_batch(unwinder);
        pthread_mutex_lock(&all->lock);
        if (--all->busy == 0)
            pthread_cond_signal(&all->is_done);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

int ptap_unwinders_add(struct unwinders *unwinders, struct ptap_stacks *stacks,
                       struct ptap_decoder *decoder, struct ptap_error *error)
{
    if (unwinders->count == 0) {
        pthread_mutex_init(&unwinders->lock, NULL);
        pthread_cond_init(&unwinders->has_work, NULL);
        pthread_cond_init(&unwinders->is_done, NULL);
    }
    struct unwinder *unwinder = malloc(sizeof *unwinder);
    int result = unwinder ? 0 : fail_memory(error);
    if (unwinder) {
        *unwinder =
            (struct unwinder){unwinders, unwinders->count, .stacks = stacks, .decoder = decoder};
        ptap_cache_share(&stacks->binaries, &unwinders->stacks->binaries);
        result = start_thread(&unwinder->thread, "perftap-unwind", run_unwinder, unwinder, error);
    }
    if (result >= 0) {
        unwinders->threads[unwinders->count++] = unwinder;
        return 0;
    }
    free(unwinder);
    ptap_decoder_close(decoder);
    ptap_stacks_close(stacks);
    return result;
}

void ptap_unwinders_close(struct unwinders *unwinders)
{
    if (unwinders->count == 0)
        return;
    pthread_mutex_lock(&unwinders->lock);
    unwinders->is_closing = true;
    pthread_cond_broadcast(&unwinders->has_work);
    pthread_mutex_unlock(&unwinders->lock);
    for (size_t i = 0; i < unwinders->count; i++) {
        struct unwinder *unwinder = unwinders->threads[i];
        pthread_join(unwinder->thread, NULL);
        ptap_decoder_close(unwinder->decoder);
        ptap_stacks_close(unwinder->stacks);
        free(unwinder->words.items);
        free(unwinder->was_given.items);
        free(unwinder);
    }
    pthread_cond_destroy(&unwinders->is_done);
    pthread_cond_destroy(&unwinders->has_work);
    pthread_mutex_destroy(&unwinders->lock);
}

/* A thread keeps to one unwinder, which learns from its earlier samples. */
static struct unwinder *choose_unwinder(const struct unwinders *unwinders,
                                        const struct perf_event_header *header)
{
    const struct ptap_record *record;
    return header->type == PERF_RECORD_SAMPLE &&
                   ptap_decoder_decode(unwinders->threads[0]->decoder, header, header->size,
                                       &record, NULL) >= 0
               ? unwinders->threads[record->tid % unwinders->count]
               : NULL;
}

static void run_batch(struct unwinders *unwinders)
{
    for (size_t i = 0; i < unwinders->record_count; i++)
        unwinders->unwound[i] = (struct unwound){choose_unwinder(unwinders, unwinders->records[i])};
    unwinders->sites_epoch = unwinders->stacks->sites.epoch;
    pthread_mutex_lock(&unwinders->lock);
    unwinders->batch_number++;
    unwinders->busy = unwinders->count;
    pthread_cond_broadcast(&unwinders->has_work);
    while (unwinders->busy > 0)
        pthread_cond_wait(&unwinders->is_done, &unwinders->lock);
    pthread_mutex_unlock(&unwinders->lock);
}

const void *ptap_unwinders_take(struct unwinders *unwinders, struct backlog *backlog)
{
    if (unwinders->count == 0)
        return ptap_backlog_take(backlog);
    if (unwinders->taken == unwinders->record_count) {
        unwinders->taken = 0;
        unwinders->record_count =
            ptap_backlog_take_many(backlog, unwinders->records, UNWINDING_BATCH);
        if (unwinders->record_count == 0)
            return NULL;
        run_batch(unwinders);
    }
    return unwinders->records[unwinders->taken++];
}

static int learn_places(struct ptap_stacks *stacks, const struct ptap_record *record,
                        const uint64_t *places, size_t count, struct ptap_error *error)
{
    const struct ptap_sample sample = {.callchain = places, .callchain_count = count};
    struct ptap_record stand_in = *record;
    stand_in.as.sample = &sample;
    stand_in.fields &= ~(uint64_t)(PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    const uint64_t *same;
    return ptap_stacks_callchain(stacks, &stand_in, &same, &count, error);
}

/* A runtime's map may name any frame of its process, and at any time. */
int ptap_unwinders_callchain(struct unwinders *unwinders, const struct ptap_record *record,
                             const uint64_t **callchain, size_t *count, struct ptap_error *error)
{
    struct ptap_stacks *stacks = unwinders->stacks;
    const struct unwound *unwound =
        unwinders->taken ? &unwinders->unwound[unwinders->taken - 1] : NULL;
    struct thread *thread;
    if (!unwound || unwound->callchain_count == 0 ||
        stacks->sites.epoch != unwinders->sites_epoch ||
        ptap_stacks_find_thread(stacks, record, &thread, NULL) < 0)
        return ptap_stacks_callchain(stacks, record, callchain, count, error);
    *callchain = unwound->by->words.items + unwound->first_word;
    *count = unwound->callchain_count;
    const int result =
        thread->process->jit ? learn_places(stacks, record, *callchain, *count, error)
        : unwound->place_count > 0
            ? learn_places(stacks, record, *callchain + *count, unwound->place_count, error)
            : 0;
    return result < 0 ? result : unwound->end;
}
