/*
 * Samples are weighed by their routes, which are addresses, and routes get names in batches. Names
 * come late so that the kernel's symbols can load meanwhile, and in batches to bound the memory.
 */
#include "profile/collect.h"
#include "profile/recent.h"

#include <stdlib.h>

enum { BATCH_MEMORY = 8 << 20 };

struct weight {
    uint64_t samples, period;
};

struct collector {
    struct samples *samples;
    struct tally *tally;
    struct intern routes; /* Each is a `struct route` and its frame numbers. */
    ARRAY(struct weight) weights;
    ARRAY(uint8_t) scratch;
    struct recent recent;
};

static const uint32_t *numbers_of(const struct route *route)
{
    return (const uint32_t *)(route + 1);
}

static int name_user_frames(struct collector *collector, struct ptap_error *error)
{
    struct samples *samples = collector->samples;
    int result = 0;
    for (size_t i = 0; i < collector->routes.list.count; i++) {
        const struct route *route = collector->routes.list.items[i].bytes;
        for (size_t level = route->kernel_count; level < route->count && result >= 0; level++)
            result = namer_ensure(&samples->namer, samples->hits.stacks, numbers_of(route)[level],
                                  error);
    }
    return result;
}

static int tally_batch(struct collector *collector, struct ptap_error *error)
{
    struct samples *samples = collector->samples;
    int result = name_user_frames(collector, error);
    for (size_t i = 0; i < collector->weights.count && result >= 0; i++) {
        const struct route *route = collector->routes.list.items[i].bytes;
        if ((result = ptap_samples_name(samples, route, numbers_of(route), error)) < 0 ||
            (result = ptap_tally_find(collector->tally, samples->key.items, samples->key.count - 1,
                                      error)) < 0)
            break;
        struct ptap_profile_stack *stack = &collector->tally->stacks.items[result].view;
        stack->samples += collector->weights.items[i].samples;
        stack->period += collector->weights.items[i].period;
    }
    ptap_intern_free(&collector->routes);
    collector->weights.count = 0;
    recent_clear(&collector->recent);
    return MIN(result, 0);
}

/* Returns the index of the route of a sample that has its stack, or a negative errno. */
static int find_route(struct collector *collector, const struct taken *taken,
                      struct ptap_error *error)
{
    int result;
    if (collector->routes.memory > BATCH_MEMORY && (result = tally_batch(collector, error)) < 0)
        return result;
    const struct route route = route_of(taken);
    const size_t numbers_size = route.count * sizeof *taken->stack->frames;
    if (!array_reserve(&collector->scratch, sizeof route + numbers_size))
        return fail_memory(error);
    uint8_t *bytes = memcpy(collector->scratch.items, &route, sizeof route);
    if (numbers_size > 0)
        memcpy(bytes + sizeof route, taken->stack->frames, numbers_size);
    result = ptap_intern(&collector->routes, bytes, sizeof route + numbers_size, error);
    if (result >= 0 && (size_t)result == collector->weights.count &&
        !array_push(&collector->weights, (struct weight){0}))
        return fail_memory(error);
    return result;
}

static inline void weigh(struct collector *collector, const struct taken *taken,
                         const struct recent_entry *entry)
{
    struct weight *weight = &collector->weights.items[entry->route];
    weight->samples++;
    weight->period += samples_count(collector->samples, taken, entry->end);
}

static int add(struct collector *collector, struct taken *taken, struct ptap_error *error)
{
    const struct ptap_record *record = taken->hit.record;
    const struct ptap_sample *body = record->as.sample;
    const bool repeatable = !taken->stack && !body->regs_user;
    struct recent_entry entry = {.key = {taken->generation, body->ip, taken->thread,
                                         taken->hit.event, record->misc,
                                         (uint32_t)body->callchain_count}};
    const size_t slot = repeatable ? recent_slot(&entry.key, body->callchain) : 0;
    const struct recent_entry *found =
        repeatable ? recent_find(&collector->recent, slot, &entry.key, body->callchain) : NULL;
    if (likely(found)) {
        weigh(collector, taken, found);
        return 0;
    }

    int result;
    if ((result = ptap_samples_unwind(collector->samples, taken, error)) <= 0 ||
        (result = find_route(collector, taken, error)) < 0)
        return result;
    entry.route = (uint32_t)result;
    entry.end = taken->stack->end;
    if (repeatable)
        recent_add(&collector->recent, slot, &entry, body->callchain);
    weigh(collector, taken, &entry);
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
    ptap_intern_free(&collector->routes);
    free(collector->weights.items);
    free(collector->scratch.items);
    free(collector);
    return result;
}
