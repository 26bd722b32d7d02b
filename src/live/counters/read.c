/* Reading counters. A reset only moves their zero, so it also forgets children that have exited. */
#include "events/list.h"
#include "live/counters/count.h"
#include "live/counters/counters.h"
#include "live/counters/hardware.h"
#include "live/open/event.h"

#include <unistd.h>

static inline struct count_reading since(const struct count_reading *zero, struct count_reading now)
{
    return (struct count_reading){now.value - zero->value, now.enabled - zero->enabled,
                                  now.running - zero->running};
}

/* Member by member, since compilers build a whole struct on the stack and copy it. */
static inline void store_exact(struct ptap_count *count, struct count_reading reading)
{
    count->value = count->scaled = reading.value;
    count->time_enabled = reading.enabled;
    count->time_running = reading.running;
    count->state = PTAP_COUNT_EXACT;
    count_flags(*count) = 0;
}

static int sum_some(struct ptap_counters *counters, const struct piece *pieces, size_t piece_count,
                    int cpu, struct ptap_count *counts, size_t capacity)
{
    const size_t count = MIN(capacity, counters->count);
    ptap_sum_pieces(pieces, piece_count, cpu, counters->room, counts, count);
    return (int)count;
}

__attribute__((noinline)) static int sum_all(struct ptap_counters *counters,
                                             struct ptap_count *counts, size_t capacity)
{
    return sum_some(counters, counters->pieces, counters->piece_count, ANY_CPU, counts, capacity);
}

/* Returns 1 if the words are there after all, and 0 for a pinned group that lost the hardware. */
__attribute__((cold)) static int recover(struct ptap_counters *counters, const struct group *group,
                                         ssize_t size, struct ptap_error *error)
{
    if (size < 0 && (size = ptap_event_read_again(group->fd, counters->words, group->size)) < 0)
        return fail_errno(error, "cannot read %s",
                          counters->names[counters->pieces[group->first].counter]);
    if (size != 0 && (size_t)size != group->size)
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "reading %s gave %zd bytes, not %zu",
                    counters->names[counters->pieces[group->first].counter], size, group->size);
    return size != 0;
}

/* Backwards, like a stop, so that each event's time lies within that of the one before it. */
__attribute__((noinline)) static int read_groups(struct ptap_counters *counters,
                                                 struct ptap_count *counts, size_t capacity,
                                                 struct ptap_error *error)
{
    const uint64_t *words = counters->words;
    bool is_finished = counters->is_plain && capacity >= counters->count;
    counters->was_direct = false;
    for (size_t left = counters->groups.count; left > 0; left--) {
        const struct group *group = &counters->groups.items[left - 1];
        const ssize_t size = read(group->fd, counters->words, group->size);
        const int has_words =
            (size_t)size == group->size ? 1 : recover(counters, group, size, error);
        if (unlikely(has_words < 0))
            return has_words;
        const bool is_absent = !has_words || (counters->set.waits_for_exec && !words[WORD_ENABLED]);
        for (size_t i = group->first; i < group->end; i++) {
            const struct piece_reader *source = &counters->sources[i];
            struct count_reading reading = {0};
            if (!is_absent)
                reading = since(&source->zero,
                                (struct count_reading){words[source->word], words[WORD_ENABLED],
                                                       words[WORD_RUNNING]});
            counters->pieces[i].reading = reading;
            counters->pieces[i].is_absent = is_absent;
            if ((is_finished &= !is_absent && reading.enabled == reading.running))
                store_exact(&counts[i], reading);
        }
    }
    return is_finished ? (int)counters->count : sum_all(counters, counts, capacity);
}

static bool lacks_threads(const struct ptap_counters *counters, size_t index)
{
    const struct event_set *set = &counters->set;
    const struct ptap_event_info *info = &set->events.items[index]->info;
    const struct follower *follower = counters->follower;
    if (set->may_lack_threads || (follower && follower->has_detached))
        return true;
    return follower && follower->has_seen_start && set->misses_heirs && !info->attr->inherit &&
           !ptap_events_forbids_inherit(counters->events, info->index);
}

__attribute__((noinline)) static int read_checked(struct ptap_counters *counters,
                                                  struct ptap_count *counts, size_t capacity,
                                                  struct ptap_error *error)
{
    struct follower *follower = counters->follower;
    int result = ptap_counters_drain(counters, error);
    if (result < 0)
        return result;
    if (follower)
        ptap_shares_read(&follower->shares);
    if ((result = ptap_yardsticks_read(&counters->yardsticks, error)) < 0 ||
        (result = read_groups(counters, counts, 0, error)) < 0)
        return result;
    ptap_yardsticks_apply(counters);
    for (size_t i = 0; i < counters->set.events.count; i++)
        counters->pieces[i].flags = lacks_threads(counters, i) ? PTAP_COUNT_INCOMPLETE : 0;
    return sum_all(counters, counts, capacity);
}

__attribute__((noinline)) static int read_by_calls(struct ptap_counters *counters,
                                                   struct ptap_count *counts, size_t capacity,
                                                   struct ptap_error *error)
{
    return unlikely(counters->is_checked) ? read_checked(counters, counts, capacity, error)
                                          : read_groups(counters, counts, capacity, error);
}

/* It calls nothing on the way, since each of its instructions shows in what the caller measures. */
__attribute__((always_inline)) static inline int
read_directly(struct ptap_counters *counters, size_t count, bool is_finished,
              struct ptap_count *counts, size_t capacity, struct ptap_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const struct piece_reader *source = &counters->sources[i];
        struct count_reading now;
        if (!control_page_read(source->page, hardware_counter, hardware_ticks, &now))
            return read_by_calls(counters, counts, capacity, error);
        const struct count_reading reading = since(&source->zero, now);
        counters->pieces[i].reading = reading;
        counters->pieces[i].is_absent = false;
        if ((is_finished &= reading.enabled == reading.running))
            store_exact(&counts[i], reading);
    }
    counters->was_direct = true;
    return is_finished ? (int)count : sum_all(counters, counts, capacity);
}

__attribute__((noinline)) static int read_several_directly(struct ptap_counters *counters,
                                                           struct ptap_count *counts,
                                                           size_t capacity,
                                                           struct ptap_error *error)
{
    const size_t count = counters->set.events.count;
    return read_directly(counters, count, counters->is_plain && capacity >= count, counts, capacity,
                         error);
}

int ptap_counters_read(struct ptap_counters *counters, struct ptap_count *counts, size_t capacity,
                       struct ptap_error *error)
{
    if (!counters->direct_reader || *counters->direct_reader != thread_identity())
        return read_by_calls(counters, counts, capacity, error);
    if (capacity == 0 || !counters->is_single)
        return read_several_directly(counters, counts, capacity, error);
    return read_directly(counters, 1, true, counts, capacity, error);
}

int ptap_counters_lap(struct ptap_counters *counters, struct ptap_count *counts, size_t capacity,
                      struct ptap_error *error)
{
    const int result = ptap_counters_read(counters, counts, capacity, error);
    for (size_t i = 0; result >= 0 && i < counters->set.events.count; i++) {
        struct count_reading *zero = &counters->sources[i].zero;
        const struct count_reading *reading = &counters->pieces[i].reading;
        zero->value += reading->value;
        zero->enabled += reading->enabled;
        zero->running += reading->running;
    }
    if (result >= 0 && counters->follower)
        ptap_shares_lap(&counters->follower->shares);
    return result;
}

int ptap_counters_reset(struct ptap_counters *counters, struct ptap_error *error)
{
    struct ptap_count unused;
    return ptap_counters_lap(counters, &unused, 0, error);
}

static struct thread_shares *shares_of(const struct ptap_counters *counters)
{
    return counters->follower && counters->follower->shares.set ? &counters->follower->shares
                                                                : NULL;
}

/* Each thread has the same events on the same CPUs. */
int ptap_counters_by_thread(struct ptap_counters *counters, size_t index, pid_t *tid,
                            struct ptap_count *counts, size_t capacity)
{
    const struct event_set *set = &counters->set;
    struct thread_shares *shares = shares_of(counters);
    if (index >= (shares ? shares->read_count : set->threads.count))
        return -ERANGE;
    if (shares) {
        const struct thread_share *thread = shares->threads.items[index];
        *tid = thread->tid;
        return sum_some(counters, shares->pieces,
                        ptap_shares_pieces(shares, thread, counters->pieces), ANY_CPU, counts,
                        capacity);
    }
    const size_t each = set->events.count / set->threads.count;
    *tid = set->threads.items[index];
    return sum_some(counters, counters->pieces + index * each, each, ANY_CPU, counts, capacity);
}

const char *ptap_counters_thread_name(const struct ptap_counters *counters, size_t index)
{
    const struct thread_shares *shares = shares_of(counters);
    return shares && index < shares->read_count ? shares->threads.items[index]->name : NULL;
}

int ptap_counters_by_cpu(struct ptap_counters *counters, size_t index, int *cpu,
                         struct ptap_count *counts, size_t capacity)
{
    if (index >= counters->set.cpus.count)
        return -ERANGE;
    *cpu = counters->set.cpus.items[index];
    return sum_some(counters, counters->pieces, counters->set.events.count, *cpu, counts, capacity);
}

int ptap_counters_was_direct(const struct ptap_counters *counters)
{
    return counters->was_direct;
}
