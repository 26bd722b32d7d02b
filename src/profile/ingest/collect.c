/*
 * Samples are weighed by their routes, which are addresses, and routes get names in batches. Names
 * come late so that the kernel's symbols can load meanwhile, and in batches to bound the memory.
 */
#include "profile/ingest/collect.h"
#include "profile/ingest/recent.h"

#include <stdlib.h>

enum { BATCH_MEMORY = 6 << 20 };

struct weighed_route {
    struct route route;
    uint32_t first; /* Of its frames, in the batch's `numbers`. */
    uint64_t samples, period;
};

struct collector {
    struct samples *samples;
    struct tally *tally;
    ARRAY(struct weighed_route) batch; /* A route that `recent` has forgotten may be here twice. */
    ARRAY(uint32_t) numbers;
    struct recent recent;
};

static int name_user_frames(struct collector *collector, struct ptap_error *error)
{
    struct samples *samples = collector->samples;
    int result = 0;
    for (size_t i = 0; i < collector->batch.count; i++) {
        const struct weighed_route *item = &collector->batch.items[i];
        for (size_t at = item->route.kernel_count; at < item->route.count && result >= 0; at++)
            result = namer_ensure(&samples->namer, samples->hits.stacks,
                                  collector->numbers.items[item->first + at], error);
    }
    return result;
}

static int tally_batch(struct collector *collector, struct ptap_error *error)
{
    struct samples *samples = collector->samples;
    int result = name_user_frames(collector, error);
    for (size_t i = 0; i < collector->batch.count && result >= 0; i++) {
        const struct weighed_route *item = &collector->batch.items[i];
        const uint32_t *numbers = collector->numbers.items + item->first;
        if ((result = ptap_samples_name(samples, &item->route, numbers, error)) < 0 ||
            (result = ptap_tally_find(collector->tally, samples->key.items, samples->key.count - 1,
                                      error)) < 0)
            break;
        struct ptap_profiled_stack *stack = &collector->tally->stacks.items[result].view;
        stack->samples += item->samples;
        stack->period += item->period;
    }
    collector->batch.count = collector->numbers.count = 0;
    recent_clear(&collector->recent);
    return MIN(result, 0);
}

/* Adds the route of a sample that has its stack. Returns its index, or a negative errno. */
static int add_route(struct collector *collector, const struct taken *taken,
                     struct ptap_error *error)
{
    const size_t memory = collector->batch.count * sizeof *collector->batch.items +
                          collector->numbers.count * sizeof *collector->numbers.items;
    int result;
    if (memory > BATCH_MEMORY && (result = tally_batch(collector, error)) < 0)
        return result;
    const struct weighed_route item = {route_of(taken), (uint32_t)collector->numbers.count};
    if (!array_reserve(&collector->numbers, item.first + item.route.count + 1) ||
        !array_push(&collector->batch, item))
        return fail_memory(error);
    for (size_t i = 0; i < item.route.count; i++)
        collector->numbers.items[collector->numbers.count++] = taken->stack->frames[i];
    return (int)collector->batch.count - 1;
}

static inline void weigh(struct collector *collector, const struct taken *taken, uint32_t index)
{
    struct weighed_route *item = &collector->batch.items[index];
    item->samples++;
    item->period += samples_count(collector->samples, taken, item->route.end);
}

static int add(struct collector *collector, struct taken *taken, struct ptap_error *error)
{
    const struct ptap_record *record = taken->hit.record;
    const struct ptap_sample *body = record->as.sample;
    const bool repeatable = !taken->stack && !body->regs_user;
    const struct recent_key key = {taken->generation, body->ip,
                                   taken->thread,     taken->hit.event,
                                   record->misc,      (uint32_t)body->callchain_count};
    const size_t slot = repeatable ? recent_slot(&key, body->callchain) : 0;
    int index = repeatable && collector->batch.items
                    ? recent_find(&collector->recent, slot, &key, body->callchain)
                    : -1;
    if (unlikely(index < 0)) {
        const int result = ptap_samples_unwind(collector->samples, taken, error);
        if (result <= 0)
            return result;
        if ((index = add_route(collector, taken, error)) < 0)
            return index;
        if (repeatable)
            recent_add(&collector->recent, slot, &key, body->callchain, index);
    }
    weigh(collector, taken, (uint32_t)index);
    return 0;
}

int ptap_collect(struct samples *samples, struct tally *tally, struct ptap_error *error)
{
    struct collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return fail_memory(error);
    collector->samples = samples;
    collector->tally = tally;
    struct taken taken;
    int result;
    while ((result = ptap_samples_take(samples, &taken, error)) > 0 &&
           (result = add(collector, &taken, error)) >= 0)
        continue;
    if (result == 0)
        result = tally_batch(collector, error);
    free(collector->batch.items);
    free(collector->numbers.items);
    free(collector);
    return result;
}
