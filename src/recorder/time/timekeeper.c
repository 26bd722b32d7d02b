#include "recorder/time/timekeeper.h"
#include "base/arena.h"
#include "base/error.h"
#include "stacks/unwind/blocked.h"

#include <stdlib.h>

typedef ARRAY(uint64_t) word_array;

struct thread_places {
    word_array wait, sample; /* The callchains of its latest wait and its latest sample. */
    ARRAY(char) wait_names;
    uint8_t wait_flags;
    uint64_t sampled_at;
};

static int add_shortfall(void *context, const struct shortfall *shortfall, struct ptap_error *error)
{
    struct timekeeper *keeper = context;
    keeper->totals.unsampled[shortfall->cause] += shortfall->amount;
    keeper->cpu += shortfall->amount;
    return keeper->store_shortfall ? keeper->store_shortfall(keeper->context, shortfall, error) : 0;
}

void ptap_timekeeper_start(struct timekeeper *keeper, struct ptap_stacks *stacks)
{
    keeper->ledger = (struct ledger){stacks, add_shortfall, keeper};
}

static void free_places(struct thread_places *places)
{
    if (!places)
        return;
    free(places->wait.items);
    free(places->sample.items);
    free(places->wait_names.items);
    free(places);
}

void ptap_timekeeper_free(struct timekeeper *keeper)
{
    for (size_t i = 0; i < keeper->places.capacity; i++)
        free_places((void *)(uintptr_t)keeper->places.slots[i].value);
    ptap_map_free(&keeper->places);
    ptap_ledger_free(&keeper->ledger);
}

/* Returns NULL when out of memory. */
static struct thread_places *places_of(struct timekeeper *keeper, uint32_t tid)
{
    struct thread_places *places = map_get_pointer(&keeper->places, tid);
    if (places || ((places = calloc(1, sizeof *places)) &&
                   ptap_map_put(&keeper->places, tid, (uintptr_t)places)))
        return places;
    free(places);
    return NULL;
}

/* Keeps the user part. False when out of memory. */
static bool keep_callchain(word_array *kept, const uint64_t *callchain, size_t count)
{
    for (; count > 0 && *callchain != (uint64_t)PERF_CONTEXT_USER; count--)
        callchain++;
    const size_t fitting = MIN(count, MOST_TIME_WORDS);
    if (!array_reserve(kept, fitting))
        return false;
    for (kept->count = 0; kept->count < fitting; kept->count++)
        kept->items[kept->count] = callchain[kept->count];
    if (fitting < count)
        kept->items[fitting - 1] = PTAP_CALLCHAIN_CUT + PTAP_STACK_CUT_DEPTH;
    return true;
}

int ptap_timekeeper_take_sample(struct timekeeper *keeper, const struct ptap_record *record,
                                const uint64_t *callchain, size_t count, struct ptap_error *error)
{
    struct ledger *ledger = &keeper->ledger;
    if (!ledger_takes(ledger, record->attr) || record->tid == 0)
        return 0;
    uint64_t time = ledger->is_clock ? record->as.sample->period : ledger->period;
    const int result = ptap_ledger_add_sample(ledger, record->tid, &time, error);
    keeper->totals.sampled += time;
    keeper->cpu += time;
    if (result < 0 || !keeper->takes_waits)
        return result;
    struct thread_places *places = places_of(keeper, record->tid);
    if (!places || !keep_callchain(&places->sample, callchain, count))
        return fail_memory(error);
    places->sampled_at = record->time;
    return 0;
}

int ptap_timekeeper_follow(struct timekeeper *keeper, const struct ptap_record *record,
                           struct ptap_error *error)
{
    const bool is_exec = record->type == PERF_RECORD_COMM && record->as.comm->exec;
    if (is_exec || record->type == PERF_RECORD_EXIT) {
        const uint32_t tid = is_exec ? record->as.comm->tid : record->as.task->tid;
        free_places(map_get_pointer(&keeper->places, tid));
        ptap_map_remove(&keeper->places, tid);
    }
    return ptap_ledger_follow(&keeper->ledger, record, error);
}

static int begin_wait(struct timekeeper *keeper, struct thread_places *places,
                      const struct time_entry *entry, struct ptap_error *error)
{
    const uint64_t *callchain = NULL;
    size_t count = 0;
    if (entry->word_count >= FIRST_STACK_WORD) {
        const struct blocked_thread thread = {
            .pid = entry->pid,
            .tid = entry->tid,
            .time = entry->time,
            .sp = entry->words[STACK_POINTER_WORD],
            .pc = entry->words[PC_WORD],
            .stack = entry->words + FIRST_STACK_WORD,
            .stack_size = (entry->word_count - FIRST_STACK_WORD) * sizeof *entry->words,
        };
        const int result =
            ptap_unwind_blocked(keeper->ledger.stacks, &thread, &callchain, &count, error);
        if (result < 0)
            return result;
    }
    if (!keep_callchain(&places->wait, callchain, count) ||
        !array_reserve(&places->wait_names, entry->names_size))
        return fail_memory(error);
    memcpy(places->wait_names.items, entry->names, places->wait_names.count = entry->names_size);
    places->wait_flags = entry->flags & TIME_UNREADABLE;
    return 0;
}

/*
 * The stack of a runnable thread cannot be read. One that has been woken is still in its wait, and
 * one that was preempted is about where a sample of the same stretch of time has it. Otherwise
 * there is no telling: looks find waits by their length, and a wake-up costs the same after any.
 */
static void place_runnable(const struct timekeeper *keeper, const struct thread_places *places,
                           struct time_entry *entry)
{
    const bool has_sample =
        places->sampled_at + entry->span + 2 * keeper->ledger.period >= entry->time;
    const word_array *place = entry->flags & TIME_SAME_WAIT                 ? &places->wait
                              : entry->flags & TIME_PREEMPTED && has_sample ? &places->sample
                                                                            : NULL;
    entry->flags = TIME_WALL | (place ? 0 : TIME_UNSEEN);
    entry->words = place ? place->items : NULL;
    entry->word_count = place ? place->count : 0;
}

static int place_wait(struct timekeeper *keeper, struct time_entry *entry, struct ptap_error *error)
{
    struct thread_places *places = places_of(keeper, entry->tid);
    if (!places)
        return fail_memory(error);
    const int result = entry->flags & TIME_RAW_STACK ? begin_wait(keeper, places, entry, error) : 0;
    if (entry->kind == TIME_RUNNABLE) {
        place_runnable(keeper, places, entry);
    } else if (entry->flags & (TIME_RAW_STACK | TIME_SAME_WAIT)) {
        entry->flags = TIME_WALL | places->wait_flags;
        entry->words = places->wait.items;
        entry->word_count = places->wait.count;
        entry->names = places->wait_names.items;
        entry->names_size = places->wait_names.count;
    }
    ptap_totals_add_wait(&keeper->totals, entry);
    keeper->blocked = keeper->totals.blocked;
    keeper->runnable = keeper->totals.runnable;
    return result;
}

int ptap_timekeeper_take_entry(struct timekeeper *keeper, const void *bytes, void *room,
                               struct time_entry *stored, struct ptap_error *error)
{
    const struct perf_event_header *header = bytes;
    struct time_entry entry;
    if (ptap_time_entry_decode(bytes, header->type, header->size, &entry, keeper->words) <= 0)
        return 0;
    keeper->takes_waits = entry.flags & TIME_WALL;
    const bool is_wait = is_wait_entry(&entry);
    const int result = is_wait ? place_wait(keeper, &entry, error)
                               : ptap_ledger_enter(&keeper->ledger, &entry, error);
    if (result < 0 || (is_wait && entry.amount == 0))
        return MIN(result, 0);
    if (keeper->store_shortfall && (entry.kind == TIME_CPU || entry.kind == TIME_UNCLAIMED)) {
        /* A counter's samples weigh less for a thread that is much in the kernel. */
        if (entry.kind != TIME_CPU || keeper->ledger.is_clock || keeper->ledger.period == 0)
            return 0;
        entry.flags |= TIME_SETTLED;
    }
    ptap_time_entry_encode(&entry, room);
    *stored = entry;
    return 1;
}
