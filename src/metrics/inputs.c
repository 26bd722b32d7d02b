/* Which events of a list the inputs of metrics are, and which of them form a group. */
#include "events/entry.h"
#include "events/pmu.h"
#include "metrics/metrics.h"

#include <stdio.h>
#include <stdlib.h>

/* An input, and the events that its text makes by itself. */
struct wanted_input {
    struct metric_input *input;
    struct ptap_events *alone;
};

struct placement_work {
    const struct scanner *scanner;
    struct ptap_events *events;
    ARRAY(struct wanted_input) grouped; /* Those that share the CPU's counters. */
};

static const struct event_entry *first_entry(const struct wanted_input *wanted)
{
    return wanted->alone->entries.items[0];
}

/* A word that is no event may be a misspelt metric, or a subtraction without its spaces. */
static int explain_unknown(const struct scanner *scanner, const struct metric_input *input)
{
    const struct text_span text = span_of(input->text);
    struct nearest nearest = {.wanted = input->text};
    const char *known;
    for (size_t i = 0; (known = ptap_metrics_known(i)); i++)
        ptap_nearest_consider(&nearest, known);
    if (nearest.advice[0] && nearest.distance <= 2)
        return fail_unknown(scanner, input->where, "unknown metric '%s'; %s", input->text,
                            nearest.advice);
    for (const char *dash = input->text; (dash = strchr(dash + 1, '-'));) {
        char before[LIMIT_EVENT_WORD + 1];
        snprintf(before, sizeof before, "%.*s", (int)(dash - text.start), text.start);
        struct ptap_events *events;
        if (ptap_events_open(&events, before, NULL) < 0)
            continue;
        const bool is_cache = events->entries.items[0]->attr.attr.type == PERF_TYPE_HW_CACHE;
        ptap_events_close(events);
        if (!is_cache)
            return fail_unknown(
                scanner, input->where,
                "unknown event '%s'; to subtract from %s, put spaces around the '-'", input->text,
                before);
    }
    return ptap_scanner_locate(scanner, input->where, -ENOENT);
}

static int parse_alone(const struct placement_work *work, struct wanted_input *wanted)
{
    const struct scanner *scanner = work->scanner;
    const struct metric_input *input = wanted->input;
    struct ptap_error failure;
    int result = ptap_events_open(&wanted->alone, NULL, &failure);
    if (result == 0) {
        ptap_events_set_finder(wanted->alone, work->events->finder);
        result = ptap_events_parse(wanted->alone, input->text, &failure);
    }
    if (result < 0) {
        if (scanner->error)
            *scanner->error = failure;
        if (failure.reason == PTAP_REASON_UNKNOWN_EVENT)
            return explain_unknown(scanner, input);
        return ptap_scanner_locate(scanner, input->where, result);
    }
    for (size_t i = 1; i < wanted->alone->entries.count; i++) {
        const struct event_entry *entry = wanted->alone->entries.items[i];
        if (entry->spec.leader != i ||
            (entry->spec.counter > 0 &&
             (entry->attr.attr.type != PERF_TYPE_TRACEPOINT ||
              first_entry(wanted)->attr.attr.type != PERF_TYPE_TRACEPOINT)))
            return fail_syntax(scanner, input->where, "expected one event; join several with '+'");
    }
    wanted->input->scale = first_entry(wanted)->spec.scale;
    return 0;
}

static bool is_of_cpu(const struct event_entry *entry)
{
    const uint32_t type = entry->attr.attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           entry->placement == PLACEMENT_CORE;
}

/* The events of a PMU are told by their names too, since a name may stand for several of them. */
static bool is_same_event(const struct event_entry *left, const struct event_entry *right)
{
    return memcmp(left->attr.bytes, right->attr.bytes, sizeof left->attr.bytes) == 0 &&
           !left->spec.filter && !right->spec.filter &&
           left->forbids_inherit == right->forbids_inherit &&
           ((!left->spec.pmu && !right->spec.pmu) ||
            strcmp(left->spec.name, right->spec.name) == 0);
}

/* Gives the input the count of an event from `first` to `end`, if any of them will do. */
static bool reuse(const struct ptap_events *events, size_t first, size_t end,
                  const struct wanted_input *wanted)
{
    for (size_t i = first; wanted->alone->counter_count == 1 && i < end; i++) {
        if (!is_same_event(events->entries.items[i], first_entry(wanted)))
            continue;
        wanted->input->first = events->entries.items[i]->spec.counter;
        wanted->input->end = wanted->input->first + 1;
        return true;
    }
    return false;
}

static int reuse_or_append(const struct placement_work *work, size_t first,
                           const struct wanted_input *wanted)
{
    struct ptap_events *events = work->events;
    if (reuse(events, first, events->entries.count, wanted))
        return 0;
    wanted->input->first = events->counter_count;
    const int result = ptap_events_parse(events, wanted->input->text, work->scanner->error);
    wanted->input->end = events->counter_count;
    return ptap_scanner_locate(work->scanner, wanted->input->where, result);
}

/* On a hybrid CPU the groups of each type of core lie side by side, and share their counts. */
static bool reuse_group(const struct placement_work *work)
{
    const struct ptap_events *events = work->events;
    for (size_t leader = 0, end; leader < events->entries.count; leader = end) {
        for (end = leader + 1; end < events->entries.count; end++)
            if (events->entries.items[end]->spec.leader != leader)
                break;
        size_t found = 0;
        while (found < work->grouped.count &&
               reuse(events, leader, end, &work->grouped.items[found]))
            found++;
        if (found == work->grouped.count)
            return true;
    }
    return false;
}

/* Returns an event that Intel's PMU works out from `slots`, which must then lead its group. */
static const struct event_entry *find_share_of_slots(const struct placement_work *work)
{
    enum { EVENT_BITS = 0xff, FIRST_SHARE = 0x8000, LAST_SHARE = 0x8700 };
    for (size_t i = 0; i < work->grouped.count; i++) {
        const struct ptap_events *alone = work->grouped.items[i].alone;
        for (size_t j = 0; j < alone->entries.count; j++) {
            const struct event_entry *entry = alone->entries.items[j];
            const uint64_t code = entry->attr.attr.config;
            if (entry->spec.pmu && strstr(entry->spec.name, "topdown-") && !(code & EVENT_BITS) &&
                code >= FIRST_SHARE && code <= LAST_SHARE)
                return entry;
        }
    }
    return NULL;
}

static int append_slots(const struct placement_work *work, const struct event_entry *share)
{
    const struct perf_event_attr *attr = &share->attr.attr;
    const bool has_levels = share->spec.flags & PTAP_SPEC_LEVELS_CHOSEN;
    char text[sizeof "slots:ukh"];
    snprintf(text, sizeof text, "slots%s%s%s%s", has_levels ? ":" : "",
             has_levels && !attr->exclude_user ? "u" : "",
             has_levels && !attr->exclude_kernel ? "k" : "",
             has_levels && !attr->exclude_hv ? "h" : "");
    return ptap_scanner_locate(work->scanner, work->grouped.items[0].input->where,
                               ptap_events_parse(work->events, text, work->scanner->error));
}

/* The group is weak, so that a metric with too many events is estimated and not refused. */
static int append_metric_group(const struct placement_work *work)
{
    struct ptap_events *events = work->events;
    const size_t first = events->entries.count;
    const struct event_entry *share = find_share_of_slots(work);
    int result = share ? append_slots(work, share) : 0;
    for (size_t i = 0; result == 0 && i < work->grouped.count; i++)
        result = reuse_or_append(work, first, &work->grouped.items[i]);
    for (size_t i = first; i < events->entries.count; i++)
        events->entries.items[i]->spec.flags |= PTAP_SPEC_WEAK_GROUP;
    return result < 0 ? result : ptap_events_group(events, first, work->scanner->error);
}

static int place_input(struct placement_work *work, struct metric_input *input)
{
    struct wanted_input wanted = {input};
    int result = parse_alone(work, &wanted);
    if (result == 0 && !is_of_cpu(first_entry(&wanted)))
        result = reuse_or_append(work, 0, &wanted);
    else if (result == 0 && array_push(&work->grouped, wanted))
        return 0;
    else if (result == 0)
        result = fail_memory(work->scanner->error);
    ptap_events_close(wanted.alone);
    return result;
}

int ptap_metrics_place_inputs(struct ptap_metrics *metrics, size_t first,
                              const struct scanner *scanner, struct ptap_events *events)
{
    struct placement_work work = {scanner, events};
    int result = 0;
    for (size_t i = first; result == 0 && i < metrics->inputs.count; i++)
        result = place_input(&work, &metrics->inputs.items[i]);
    if (result == 0 && work.grouped.count > 0 && !reuse_group(&work))
        result = append_metric_group(&work);
    for (size_t i = 0; i < work.grouped.count; i++)
        ptap_events_close(work.grouped.items[i].alone);
    free(work.grouped.items);
    return result;
}
