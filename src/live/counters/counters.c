#include "live/counters/counters.h"
#include "events/list.h"
#include "record/read.h"

#include <stdlib.h>

enum { KNOWN_FLAGS = (PTAP_COUNTERS_START_LATER << 1) - 1 };

/* Adds to each read_format what a count needs, and keeps what else the caller has set. */
static int choose_formats(struct ptap_events *events, struct ptap_error *error)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++) {
        const struct ptap_event_spec *next = ptap_events_at(events, i + 1);
        struct perf_event_attr *attr = ptap_events_attr(events, i);
        const int result =
            ptap_options_check_flags(attr->read_format, KNOWN_READ_FORMATS, "read_format", error);
        if (result < 0)
            return result;
        attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        if (spec->leader != i || (next && next->leader == i))
            attr->read_format |= PERF_FORMAT_GROUP;
    }
    return 0;
}

static int name_counts(struct ptap_counters *counters, struct ptap_error *error)
{
    const size_t event_count = ptap_events_count(counters->events);
    counters->names = calloc(event_count, sizeof *counters->names);
    counters->room = calloc(event_count, sizeof *counters->room);
    if (!counters->names || !counters->room)
        return fail_memory(error);
    for (size_t i = event_count; i-- > 0;) {
        const struct ptap_event_spec *spec = ptap_events_at(counters->events, i);
        counters->names[spec->counter] = spec->name;
        counters->count = MAX(counters->count, spec->counter + 1);
    }
    return 0;
}

/* The members of a group follow their leader in the set. */
static bool plan_source(struct ptap_counters *counters, size_t index)
{
    const struct ptap_event *event = counters->set.events.items[index];
    if (event->leader == event &&
        !array_push(&counters->groups, (struct group){.fd = event->info.fd, .first = index}))
        return false;
    struct group *group = &counters->groups.items[counters->groups.count - 1];
    const uint64_t format = event->leader->attr.attr.read_format;
    const size_t position = index - group->first;
    counters->sources[index].word =
        format & PERF_FORMAT_GROUP ? read_size(format, position) / sizeof(uint64_t) : 0;
    group->size = read_size(format, position + 1);
    group->end = index + 1;
    return true;
}

static bool has_piece(const struct ptap_counters *counters, size_t counter)
{
    for (size_t i = 0; i < counters->set.events.count; i++)
        if (counters->pieces[i].counter == counter)
            return true;
    return false;
}

/* A count of CPUs that lacks one type of core is not whole. A thread's times show that anyway. */
static void add_missing_pieces(struct ptap_counters *counters)
{
    const struct event_set *set = &counters->set;
    counters->piece_count = set->events.count;
    for (size_t i = 0; set->threads.count == 0 && i < set->left_out.count; i++) {
        const size_t counter = ptap_events_at(counters->events, set->left_out.items[i])->counter;
        if (has_piece(counters, counter))
            counters->pieces[counters->piece_count++] =
                (struct piece){.counter = counter, .tid = -1, .cpu = ANY_CPU, .is_absent = true};
    }
    counters->is_plain &= counters->piece_count == set->events.count;
}

static int plan_reads(struct ptap_counters *counters, struct ptap_error *error)
{
    const size_t count = counters->set.events.count;
    counters->pieces = calloc(count + counters->set.left_out.count + 1, sizeof *counters->pieces);
    counters->sources = calloc(count + 1, sizeof *counters->sources);
    if (!counters->pieces || !counters->sources)
        return fail_memory(error);
    counters->is_plain = count == counters->count;
    size_t largest = sizeof *counters->words;
    for (size_t i = 0; i < count; i++) {
        const struct ptap_event_info *info = &counters->set.events.items[i]->info;
        const struct ptap_event_spec *spec = ptap_events_at(counters->events, info->index);
        const bool never_waits =
            info->cpu >= 0 && !group_has_hardware(counters->events, spec->leader);
        const bool leaves_out_cpus = counters->set.leaves_out_cpus;
        counters->pieces[i] = (struct piece){.counter = spec->counter,
                                             .tid = info->tid,
                                             .cpu = info->cpu,
                                             .is_seamless = never_waits && !leaves_out_cpus,
                                             .is_unshared = never_waits && leaves_out_cpus};
        counters->is_plain &= spec->counter == i;
        if (!plan_source(counters, i))
            return fail_memory(error);
        largest = MAX(largest, counters->groups.items[counters->groups.count - 1].size);
    }
    add_missing_pieces(counters);
    counters->is_single = counters->is_plain && count == 1;
    return (counters->words = malloc(largest)) ? 0 : fail_memory(error);
}

static int open_counted_events(struct ptap_counters *counters,
                               const struct ptap_counters_options *options,
                               struct ptap_error *error)
{
    struct event_set_request request = {.events = counters->events,
                                        .target = options->target,
                                        .allow = options->allow,
                                        .start_later = options->flags & PTAP_COUNTERS_START_LATER,
                                        .by_cpu = options->flags & PTAP_COUNTERS_BY_CPU};
    if (options->flags & PTAP_COUNTERS_DIRECT_READ)
        ptap_direct_request(counters->events, options->target);
    if (options->flags & PTAP_COUNTERS_BY_THREAD)
        ptap_departures_request(&request);
    int result = ptap_yardsticks_request(&request, error);
    if (result == 0)
        result = ptap_event_set_open(&counters->set, &request, error);
    return result == 0 && request.has_yardstick ? ptap_yardsticks_adopt(counters, error) : result;
}

static int follow_threads(struct ptap_counters *counters, uint32_t flags, struct ptap_error *error)
{
    const bool by_thread = flags & PTAP_COUNTERS_BY_THREAD;
    if (!by_thread && (flags & PTAP_COUNTERS_UNWATCHED || !ptap_follower_is_useful(&counters->set)))
        return 0;
    return ptap_follower_open(&counters->follower, &counters->set, counters->events, by_thread,
                              error);
}

static int set_up(struct ptap_counters *counters, const char *text,
                  const struct ptap_counters_options *given, struct ptap_error *error)
{
    struct ptap_counters_options options;
    int result;
    if ((result = ptap_options_copy(&options, sizeof options, given, "options", error)) < 0 ||
        (result = ptap_options_check_flags(options.flags, KNOWN_FLAGS, "flags", error)) < 0 ||
        (result = ptap_options_check_flags(options.reserved, 0, "reserved", error)) < 0 ||
        (result = ptap_events_take(&counters->events, text, options.events, error)) < 0 ||
        (result = choose_formats(counters->events, error)) < 0 ||
        (result = open_counted_events(counters, &options, error)) < 0 ||
        (result = name_counts(counters, error)) < 0 || (result = plan_reads(counters, error)) < 0 ||
        (result = follow_threads(counters, options.flags, error)) < 0)
        return result;
    counters->is_checked =
        counters->follower || counters->yardsticks.list.count > 0 || counters->set.may_lack_threads;
    if (options.flags & PTAP_COUNTERS_DIRECT_READ &&
        (result = ptap_direct_open(counters, error)) < 0)
        return result;
    return ptap_counters_abridge_notes(counters, error);
}

int ptap_counters_open(struct ptap_counters **counters, const char *text,
                       const struct ptap_counters_options *options, struct ptap_error *error)
{
    if (!(*counters = calloc(1, sizeof **counters)))
        return fail_memory(error);
    const int result = set_up(*counters, text, options, error);
    if (result < 0) {
        ptap_counters_close(*counters);
        *counters = NULL;
    }
    return result;
}

void ptap_counters_close(struct ptap_counters *counters)
{
    if (!counters)
        return;
    ptap_direct_close(counters);
    ptap_follower_close(counters->follower);
    ptap_yardsticks_close(&counters->yardsticks);
    ptap_event_set_close(&counters->set);
    ptap_events_close(counters->events);
    ptap_notes_free(&counters->brief_notes);
    free(counters->pieces);
    free(counters->sources);
    free(counters->groups.items);
    free(counters->words);
    free(counters->room);
    free(counters->names);
    free(counters);
}

int ptap_counters_fd(const struct ptap_counters *counters)
{
    return counters->follower && counters->follower->epoll_fd >= 0 ? counters->follower->epoll_fd
                                                                   : -ENODATA;
}

int ptap_counters_drain(struct ptap_counters *counters, struct ptap_error *error)
{
    if (!counters->follower)
        return 0;
    const int result = ptap_follower_drain(counters->follower, error);
    return result < 0 ? result : ptap_counters_abridge_notes(counters, error);
}

/* Threads that have started by now get their own events in time to miss nothing. */
__attribute__((noinline)) static int start_checked(struct ptap_counters *counters)
{
    ptap_direct_check_pinned(counters);
    const int result = ptap_counters_drain(counters, NULL);
    if (counters->follower)
        counters->follower->shares.has_run = true;
    return result < 0 ? result : ptap_event_set_start(&counters->set);
}

int ptap_counters_start(struct ptap_counters *counters)
{
    return unlikely(counters->is_checked) ? start_checked(counters)
                                          : ptap_event_set_start(&counters->set);
}

int ptap_counters_stop(struct ptap_counters *counters)
{
    return ptap_event_set_stop(&counters->set);
}

size_t ptap_counters_count(const struct ptap_counters *counters)
{
    return counters->count;
}

const char *ptap_counters_name(const struct ptap_counters *counters, size_t index)
{
    return index < counters->count ? counters->names[index] : NULL;
}

const struct ptap_events *ptap_counters_events(const struct ptap_counters *counters)
{
    return counters->events;
}

struct ptap_event *ptap_counters_event(struct ptap_counters *counters, size_t index)
{
    return index < counters->set.events.count ? counters->set.events.items[index] : NULL;
}
