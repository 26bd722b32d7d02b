#include "metrics/regions/regions.h"
#include "base/options.h"
#include "events/list.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_REGION_EVENTS "task-clock,page-faults,{cycles,instructions}"

static int choose_events(struct ptap_regions *regions, const char *text,
                         const struct ptap_regions_options *options, struct ptap_error *error)
{
    const int result =
        text || options->events
            ? ptap_events_take(&regions->events, text, options->events, error)
            : ptap_events_open(&regions->events, options->metrics ? NULL : DEFAULT_REGION_EVENTS,
                               error);
    if (result < 0 || !options->metrics)
        return result;
    return ptap_metrics_open(&regions->metrics, options->metrics, regions->events, error);
}

/* One event of the kernel's own makes each read a system call, which then needs no note. */
static bool may_read_directly(const struct ptap_events *events)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++)
        if (!spec_is_hardware(spec))
            return false;
    return true;
}

/* Keeps the events as the kernel accepts them, so that all threads count the same. */
static int try_events(struct ptap_regions *regions, struct ptap_error *error)
{
    regions->counter_flags = may_read_directly(regions->events) ? PTAP_COUNTERS_DIRECT_READ : 0;
    struct ptap_counters *counters;
    int result = open_region_counters(&counters, regions, error);
    if (result < 0)
        return result;
    regions->collected.count = regions->count = ptap_counters_count(counters);
    ptap_events_close(regions->events);
    result = ptap_events_take(&regions->events, NULL, ptap_counters_events(counters), error);
    const struct ptap_error *note;
    for (size_t i = 0; result == 0 && (note = ptap_counters_brief_note(counters, i)); i++)
        result = ptap_notes_add(&regions->notes, note, error);
    ptap_counters_close(counters);
    return result;
}

static int prepare_for_threads(struct ptap_regions *regions, struct ptap_error *error)
{
    const size_t size = (size_t)getpagesize();
    bool *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return fail_memory(error);
    regions->is_original = page;
    *page = true;
    madvise(page, size, MADV_WIPEONFORK); /* Before Linux 4.14 a fork goes unnoticed. */
    if ((errno = pthread_key_create(&regions->key, ptap_region_thread_end)) != 0)
        return fail_errno(error, "cannot keep regions for each thread");
    regions->has_key = true;
    return 0;
}

static int set_up_regions(struct ptap_regions *regions, const char *text,
                          const struct ptap_regions_options *given, struct ptap_error *error)
{
    struct ptap_regions_options options;
    int result;
    if ((result = ptap_options_copy(&options, sizeof options, given, "options", error)) < 0 ||
        (result = ptap_options_check_flags(options.reserved, 0, "options.reserved", error)) < 0 ||
        (result = choose_events(regions, text, &options, error)) < 0 ||
        (result = try_events(regions, error)) < 0 ||
        (result = prepare_for_threads(regions, error)) < 0)
        return result;
    if (!(regions->overheads = calloc(regions->count + 1, sizeof *regions->overheads)))
        return fail_memory(error);
    return ptap_regions_calibrate(regions, error);
}

int ptap_regions_open(struct ptap_regions **regions, const char *text,
                      const struct ptap_regions_options *options, struct ptap_error *error)
{
    if (!(*regions = calloc(1, sizeof **regions)))
        return fail_memory(error);
    pthread_mutex_init(&(*regions)->lock, NULL);
    const int result = set_up_regions(*regions, text, options, error);
    if (result < 0) {
        ptap_regions_close(*regions);
        *regions = NULL;
    }
    return result;
}

void ptap_regions_close(struct ptap_regions *regions)
{
    if (!regions)
        return;
    if (regions->has_key)
        pthread_key_delete(regions->key);
    for (struct region_thread *thread = regions->threads, *next; thread; thread = next) {
        next = thread->next;
        ptap_counters_close(thread->counters);
        ptap_region_tree_clear(&thread->tree);
        free(thread);
    }
    if (regions->is_original)
        munmap(regions->is_original, (size_t)getpagesize());
    ptap_region_tree_clear(&regions->collected);
    ptap_notes_free(&regions->notes);
    ptap_metrics_close(regions->metrics);
    ptap_events_close(regions->events);
    free(regions->overheads);
    free(regions);
}

const struct ptap_events *ptap_regions_events(const struct ptap_regions *regions)
{
    return regions->events;
}

const struct ptap_metrics *ptap_regions_metrics(const struct ptap_regions *regions)
{
    return regions->metrics;
}

const struct ptap_error *ptap_regions_note(const struct ptap_regions *regions, size_t index)
{
    return ptap_notes_at(&regions->notes, index);
}
