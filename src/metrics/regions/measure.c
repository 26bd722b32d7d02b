/*
 * Beginning and ending regions. The counters are read on the way in and on the way out of each
 * call, so that no bookkeeping is counted. What is left is the same in every stretch of the
 * caller's code, and so can be measured once and subtracted.
 */
#include "base/clock.h"
#include "metrics/arithmetic.h"
#include "metrics/regions/regions.h"

#include <stdlib.h>

/* Returns the link to the first that has no thread, which is the list's end if all have one. */
static struct region_thread **find_unused(struct ptap_regions *regions)
{
    struct region_thread **link = &regions->threads;
    while (*link && (*link)->counters)
        link = &(*link)->next;
    return link;
}

/* Returns NULL when out of memory. */
static struct region_thread *take_thread(struct ptap_regions *regions,
                                         struct ptap_counters *counters)
{
    pthread_mutex_lock(&regions->lock);
    struct region_thread **link = find_unused(regions), *thread = *link;
    if (!thread &&
        (*link = thread = calloc(1, sizeof *thread + 2 * regions->count * sizeof *thread->reads))) {
        thread->regions = regions;
        thread->tree.count = regions->count;
        pthread_mutex_init(&thread->lock, NULL);
    }
    if (thread && pthread_setspecific(regions->key, thread) != 0)
        thread = NULL;
    if (thread) {
        thread->counters = counters;
        thread->current = &thread->tree.root;
    }
    pthread_mutex_unlock(&regions->lock);
    return thread;
}

__attribute__((cold)) static int
adopt_caller(struct ptap_regions *regions, struct region_thread **thread, struct ptap_error *error)
{
    struct ptap_counters *counters;
    int result = open_region_counters(&counters, regions, error);
    if (result == 0 && ptap_counters_start(counters) < 0)
        result = fail_errno(error, "cannot start a thread's counters");
    if (result == 0 && (*thread = take_thread(regions, counters)))
        return 0;
    ptap_counters_close(counters);
    return result < 0 ? result : fail_memory(error);
}

void ptap_region_thread_end(void *ended)
{
    struct region_thread *thread = ended;
    if (!*thread->regions->is_original)
        return;
    ptap_counters_close(thread->counters);
    pthread_mutex_lock(&thread->regions->lock);
    thread->counters = NULL;
    pthread_mutex_unlock(&thread->regions->lock);
}

/* A read that fails leaves the figures of its regions unknown, and their nesting whole. */
static inline void read_counts(const struct region_thread *thread, struct ptap_count *counts)
{
    if (ptap_counters_read(thread->counters, counts, thread->tree.count, NULL) < 0)
        for (size_t i = 0; i < thread->tree.count; i++)
            counts[i] = (struct ptap_count){.state = PTAP_COUNT_UNSUPPORTED};
}

static inline void end_stretch(struct region_thread *thread)
{
    const uint64_t now = monotonic_ns();
    struct ptap_count *after = thread->reads + thread->tree.count;
    read_counts(thread, after);
    struct region_cost *call = &thread->current->call;
    call->stretches++;
    call->elapsed += now - thread->began_at;
    for (size_t i = 0; i < thread->tree.count; i++) {
        const struct ptap_count between = ptap_count_subtract(after[i], thread->reads[i]);
        ptap_region_count_add(&call->counts[i], &between);
    }
}

static int enter_region(struct region_thread *thread, const char *name, struct ptap_error *error)
{
    if (!name)
        return fail_invalid(error, "the region's name is NULL");
    struct region_node *node;
    pthread_mutex_lock(&thread->lock);
    const int result = ptap_region_tree_child(&thread->tree, thread->current, name, &node, error);
    pthread_mutex_unlock(&thread->lock);
    if (result < 0)
        return result;
    node->call.stretches = node->call.elapsed = 0;
    memset(node->call.counts, 0, thread->tree.count * sizeof *node->call.counts);
    thread->current = node;
    return 0;
}

static int leave_region(struct region_thread *thread, uint64_t iterations, struct ptap_error *error)
{
    struct region_node *node = thread->current;
    if (!node->parent)
        return fail_invalid(error, "this thread is in no region; end each where it began");
    pthread_mutex_lock(&thread->lock);
    node->calls++;
    node->iterations = add_counted(node->iterations, iterations);
    ptap_region_cost_add(&node->total, &node->call, thread->tree.count);
    pthread_mutex_unlock(&thread->lock);
    thread->current = node->parent;
    if (node->parent->parent)
        ptap_region_cost_add(&node->parent->call, &node->call, thread->tree.count);
    return 0;
}

/* One function for both, so that a stretch costs the same whichever of them are around it. */
__attribute__((noinline)) static int cross_border(struct ptap_regions *regions, const char *name,
                                                  uint64_t iterations, bool is_begin,
                                                  struct ptap_error *error)
{
    if (!*regions->is_original)
        return fail_forked(error);
    struct region_thread *thread = pthread_getspecific(regions->key);
    int result = thread ? 0 : adopt_caller(regions, &thread, error);
    if (result < 0)
        return result;
    if (thread->current->parent)
        end_stretch(thread);
    result = is_begin ? enter_region(thread, name, error) : leave_region(thread, iterations, error);
    if (thread->current->parent) {
        read_counts(thread, thread->reads);
        thread->began_at = monotonic_ns();
    }
    return result;
}

__attribute__((noinline)) int ptap_region_begin(struct ptap_regions *regions, const char *name,
                                                struct ptap_error *error)
{
    return cross_border(regions, name, 0, true, error);
}

__attribute__((noinline)) int ptap_region_end(struct ptap_regions *regions, uint64_t iterations,
                                              struct ptap_error *error)
{
    return cross_border(regions, NULL, iterations, false, error);
}

static int compare_figures(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Of those that are known, which sort first. */
static uint64_t median_of(uint64_t *figures, size_t count)
{
    qsort(figures, count, sizeof *figures, compare_figures);
    while (count > 0 && figures[count - 1] == PTAP_UNKNOWN)
        count--;
    return count > 0 ? figures[count / 2] : 0;
}

int ptap_regions_calibrate(struct ptap_regions *regions, struct ptap_error *error)
{
    enum { TRIALS = 201 };
    const size_t count = regions->count;
    uint64_t(*trials)[TRIALS] = calloc(count + 1, sizeof *trials);
    if (!trials)
        return fail_memory(error);
    int result = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        if ((result = ptap_region_begin(regions, "", error)) < 0 ||
            (result = ptap_region_end(regions, 1, error)) < 0)
            break;
        const struct region_cost *call = &regions->threads->tree.root.first_child->call;
        for (size_t i = 0; i < count; i++)
            trials[i][trial] =
                call->counts[i].state == PTAP_COUNT_EXACT ? call->counts[i].value : PTAP_UNKNOWN;
        trials[count][trial] = call->elapsed;
    }
    for (size_t i = 0; result == 0 && i <= count; i++)
        regions->overheads[i] = median_of(trials[i], TRIALS);
    if (regions->threads)
        ptap_region_tree_clear(&regions->threads->tree);
    free(trials);
    return result;
}
