/* From the raw sums of each thread to the figures that a caller sees. */
#include "live/counters/count.h"
#include "metrics/arithmetic.h"
#include "metrics/regions/regions.h"

static int merge_threads(struct ptap_regions *regions, struct ptap_error *error)
{
    int result = 0;
    pthread_mutex_lock(&regions->lock);
    for (struct region_thread *thread = regions->threads; result == 0 && thread;
         thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        result = ptap_region_tree_merge(&regions->collected, &thread->tree, error);
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_unlock(&regions->lock);
    return result;
}

/* Scales a raw sum, and subtracts `overhead`. Returns how much of that was in its `value`. */
static uint64_t conclude_count(struct ptap_count *count, uint64_t overhead)
{
    const struct ptap_count raw = *count;
    *count = ptap_count_of((struct count_reading){raw.value, raw.time_enabled, raw.time_running});
    /* A pinned event that lost the hardware has stopped its clock too. */
    if (count->state < raw.state) {
        const bool never_ran = raw.state == PTAP_COUNT_ESTIMATED && raw.time_running == 0;
        count->state = never_ran ? PTAP_COUNT_NEVER_RAN : raw.state;
        count_flags(*count) = raw.state == PTAP_COUNT_ESTIMATED ? PTAP_COUNT_INCOMPLETE : 0;
    }
    if (!count_is_known(count)) {
        count->value = count->scaled = PTAP_UNKNOWN;
        return 0;
    }
    const uint64_t before = count->value;
    count->scaled = subtract_counted(count->scaled, overhead);
    if (raw.time_running < raw.time_enabled)
        overhead =
            (uint64_t)((double)overhead * (double)raw.time_running / (double)raw.time_enabled);
    count->value = subtract_counted(count->value, overhead);
    return before - count->value;
}

static bool make_view(struct ptap_regions *regions, const struct region_node *node,
                      struct ptap_region *view)
{
    struct arena *memory = &regions->collected.memory;
    const struct region_cost *cost = &node->total;
    const size_t count = regions->count;
    const size_t value_count = regions->metrics ? ptap_metrics_count(regions->metrics) : 0;
    uint64_t *overheads = ptap_arena_allocate(memory, count * sizeof *overheads);
    struct ptap_value *values = ptap_arena_allocate(memory, (value_count + 1) * sizeof *values);
    if (!overheads || !values)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (node->calls == 0)
            cost->counts[i].state = PTAP_COUNT_NEVER_RAN;
        overheads[i] = conclude_count(&cost->counts[i], cost->stretches * regions->overheads[i]);
    }
    const uint64_t elapsed =
        subtract_counted(cost->elapsed, cost->stretches * regions->overheads[count]);
    if (regions->metrics)
        ptap_metrics_evaluate(regions->metrics, cost->counts, count, elapsed, values, value_count);
    *view = (struct ptap_region){.name = node->name,
                                 .depth = node->depth - 1,
                                 .calls = node->calls,
                                 .iterations = node->iterations,
                                 .elapsed = elapsed,
                                 .elapsed_overhead = cost->elapsed - elapsed,
                                 .count = count,
                                 .counts = cost->counts,
                                 .overheads = overheads,
                                 .value_count = value_count,
                                 .values = values};
    return true;
}

int ptap_regions_collect(struct ptap_regions *regions, struct ptap_error *error)
{
    if (!*regions->is_original)
        return fail_forked(error);
    struct region_tree *tree = &regions->collected;
    regions->view_count = 0;
    ptap_region_tree_clear(tree);
    const int result = merge_threads(regions, error);
    if (result < 0)
        return result;
    struct ptap_region *view = regions->views =
        ptap_arena_allocate(&tree->memory, (tree->node_count + 1) * sizeof *view);
    if (!view)
        return fail_memory(error);
    const struct ptap_region *parent = NULL;
    for (const struct region_node *node = &tree->root; (node = ptap_region_next(node));) {
        if (!make_view(regions, node, view))
            return fail_memory(error);
        while (parent && parent->depth >= view->depth)
            parent = parent->parent;
        view->parent = parent;
        parent = view++;
    }
    return (int)(regions->view_count = tree->node_count);
}

const struct ptap_region *ptap_regions_at(const struct ptap_regions *regions, size_t index)
{
    return index < regions->view_count ? &regions->views[index] : NULL;
}
