#include "profile/ingest/hits.h"
#include "base/options.h"

#include <sys/stat.h>

enum {
    RECORDS_PER_PROGRESS = 4096,
    FIRST_TYPE_OF_PERF = 64,       /* perf's own records, which make up a pipe's header. */
    MISC_DROPPED_BY_BPF = 1 << 15, /* On LOST_SAMPLES: a filter's doing, and so no loss. */
};

static int read_record(struct hits *hits, const struct ptap_record **record,
                       struct ptap_error *error)
{
    int result;
    while (unlikely((result = ptap_reader_next(hits->reader, record, error)) == -EINTR))
        continue;
    return result;
}

/* A pipe tells of its events and its machine in records of perf's own, which come first. */
static int read_header(struct hits *hits, struct ptap_error *error)
{
    if (!(ptap_reader_metadata(hits->reader)->flags & PTAP_RECORDING_PIPE))
        return 0;
    const struct ptap_record *record;
    int result;
    while ((result = read_record(hits, &record, error)) > 0 && record->type >= FIRST_TYPE_OF_PERF)
        continue;
    hits->pending = result > 0 ? record : NULL;
    return result;
}

static int open_stacks(struct hits *hits, const char *path,
                       const struct ptap_profile_options *options, struct ptap_error *error)
{
    struct ptap_stacks_options stacks;
    const int result =
        ptap_options_copy(&stacks, sizeof stacks, options->stacks, "options.stacks", error);
    if (result < 0)
        return result;
    const struct ptap_metadata *metadata = ptap_reader_metadata(hits->reader);
    struct stat status;
    stacks.size = sizeof stacks;
    stacks.flags |= (options->detail == PTAP_BY_LINE ? PTAP_STACKS_LINES : 0U) |
                    (options->flags & PTAP_PROFILE_INLINES ? PTAP_STACKS_INLINES : 0U);
    stacks.arch = stacks.arch ? stacks.arch : metadata->arch;
    stacks.os_release = stacks.os_release ? stacks.os_release : metadata->os_release;
    if (stacks.uid == 0 && hits->owns_reader && strcmp(path, "-") != 0 && stat(path, &status) == 0)
        stacks.uid = status.st_uid;
    return ptap_stacks_open(&hits->stacks, &stacks, error);
}

/* A pipe may bring more of them at any point. */
static int add_build_ids(struct hits *hits, struct ptap_error *error)
{
    const struct ptap_recorded_build_id *id;
    int result = 0;
    while (result >= 0 && (result = ptap_budget_check(&hits->budget, error)) == 0 &&
           (id = ptap_reader_build_id(hits->reader, hits->build_ids_added))) {
        hits->build_ids_added++;
        if (id->cpumode == PERF_RECORD_MISC_USER || id->cpumode == PERF_RECORD_MISC_KERNEL)
            result =
                ptap_stacks_add_build_id(hits->stacks, id->filename, id->bytes, id->size, error);
    }
    return result;
}

int ptap_hits_open(struct hits *hits, const char *path, const struct ptap_profile_options *options,
                   struct ptap_error *error)
{
    hits->progress = options->progress;
    hits->context = options->context;
    hits->until_progress = RECORDS_PER_PROGRESS;
    hits->reader = options->reader;
    hits->owns_reader = !options->reader;
    const struct ptap_reader_options ordered = {sizeof ordered, .flags = PTAP_READER_TIME_ORDER};
    int result;
    if ((hits->owns_reader &&
         (result = ptap_reader_open(&hits->reader, path, &ordered, error)) < 0) ||
        (result = read_header(hits, error)) < 0 ||
        (result = open_stacks(hits, path, options, error)) < 0)
        return result;
    hits->budget.reader = hits->reader;
    hits->budget.stacks = hits->stacks;
    return add_build_ids(hits, error);
}

void ptap_hits_close(struct hits *hits)
{
    if (hits->owns_reader)
        ptap_reader_close(hits->reader);
    ptap_stacks_close(hits->stacks);
    ptap_map_free(&hits->event_of_id);
    ptap_map_free(&hits->last_values);
}

static void add_capped(uint64_t *sum, uint64_t value)
{
    *sum += MIN(value, UINT64_MAX - *sum);
}

static int follow(struct hits *hits, const struct ptap_record *record, struct ptap_error *error)
{
    if (record->type >= FIRST_TYPE_OF_PERF)
        return add_build_ids(hits, error);
    if (record->type == PERF_RECORD_LOST)
        add_capped(&hits->lost_in_rings, record->as.lost->lost);
    if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_BPF))
        add_capped(&hits->lost_samples, record->as.lost->lost);
    hits->throttles += record->type == PERF_RECORD_THROTTLE;
    const int result = ptap_stacks_feed(hits->stacks, record, error);
    return result < 0 ? result : ptap_budget_check(&hits->budget, error);
}

static int put(struct hits *hits, struct map *map, uint64_t key, uint64_t value,
               struct ptap_error *error)
{
    const size_t count = map->count;
    if (!ptap_map_put(map, key, value))
        return fail_memory(error);
    return map->count > count ? ptap_budget_spend(&hits->budget, MAP_MEMORY_PER_KEY, error) : 0;
}

static int map_event_ids(struct hits *hits, struct ptap_error *error)
{
    const struct ptap_recorded_event *event;
    int result = 0;
    while (result == 0 && (event = ptap_reader_event(hits->reader, hits->events_mapped))) {
        hits->events_mapped++;
        for (size_t i = 0; result == 0 && i < event->id_count; i++)
            result = put(hits, &hits->event_of_id, event->ids[i], hits->events_mapped, error);
    }
    return result;
}

/* With `{a,b}:S` only the leader samples. Each member's period is how far its value has moved. */
static int next_member(struct hits *hits, struct hit *hit, struct ptap_error *error)
{
    const struct ptap_record *record = hits->group;
    int result = map_event_ids(hits, error);
    if (result < 0)
        return result;
    struct ptap_read_value member;
    while (ptap_read_get(record->as.sample->read, hits->next_member++, &member) == 0) {
        const uint64_t event = map_get(&hits->event_of_id, member.id);
        /* An inherited event has a value for each thread. */
        const uint64_t counter =
            record->attr->inherit ? hash_mix(member.id) ^ record->tid : member.id;
        const uint64_t last = MAX(map_get(&hits->last_values, counter), 1) - 1;
        if (event == 0 || member.value == last || member.value == UINT64_MAX)
            continue;
        if ((result = put(hits, &hits->last_values, counter, member.value + 1, error)) < 0)
            return result;
        const uint64_t period = member.value > last ? member.value - last : member.value;
        *hit = (struct hit){record, period, (uint32_t)(event - 1)};
        return 1;
    }
    hits->group = NULL;
    return 0;
}

static int tell_progress(struct hits *hits, struct ptap_error *error)
{
    uint64_t done, size;
    ptap_reader_progress(hits->reader, &done, &size);
    hits->until_progress = RECORDS_PER_PROGRESS;
    if (!hits->progress || hits->progress(done, size, hits->context) == 0)
        return ptap_budget_check(&hits->budget, error);
    return fail(error, ECANCELED, PTAP_REASON_NONE, "the reading of the recording was cancelled");
}

/* Returns 1 if the record is a hit as it stands. */
static int take(struct hits *hits, const struct ptap_record *record, struct hit *hit,
                struct ptap_error *error)
{
    const bool sample = record->type == PERF_RECORD_SAMPLE;
    if (unlikely(!sample && record->type != PTAP_RECORD_CALLCHAIN_DEFERRED)) {
        const int result = follow(hits, record, error);
        return MIN(result, 0);
    }
    const struct ptap_read *values = sample ? record->as.sample->read : NULL;
    if (unlikely(values && (values->format & PERF_FORMAT_ID))) {
        hits->group = record;
        hits->next_member = 0;
        return 0;
    }
    *hit = (struct hit){record, sample ? record->as.sample->period : 0, record->event};
    return 1;
}

int ptap_hits_next(struct hits *hits, struct hit *hit, struct ptap_error *error)
{
    for (int result;;) {
        if (hits->group && (result = next_member(hits, hit, error)) != 0)
            return result;
        if (hits->until_progress-- == 0 && (result = tell_progress(hits, error)) < 0)
            return result;
        const struct ptap_record *record = hits->pending;
        result = record ? 1 : read_record(hits, &record, error);
        hits->pending = NULL;
        if (result <= 0 || (result = take(hits, record, hit, error)) != 0)
            return result;
    }
}
