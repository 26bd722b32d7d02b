#include "recorder/store.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/options.h"
#include "recorder/windows/windows.h"
#include "stacks/stacks.h"

#include <stdlib.h>

#include <time.h>

enum { RAW_STACK_FIELDS = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER };

static int open_stacks(struct ptap_stacks **stacks, const struct ptap_recorder_options *options,
                       struct ptap_error *error)
{
    struct ptap_stacks_options wanted;
    int result =
        ptap_options_copy(&wanted, sizeof wanted, options->stacks, "options.stacks", error);
    wanted.size = sizeof wanted;
    wanted.flags = (wanted.flags | PTAP_STACKS_LIVE) & ~(uint32_t)PTAP_STACKS_FETCH;
    return result < 0 ? result : ptap_stacks_open(stacks, &wanted, error);
}

int ptap_store_open_stacks(struct store *store, const struct ptap_recorder_options *options,
                           struct ptap_error *error)
{
    store->call_graph = options->call_graph;
    store->sample_limit = options->sample_limit ? options->sample_limit : UINT64_MAX;
    const int result = open_stacks(&store->stacks, options, error);
    if (result < 0)
        return result;
    store->unwinders.stacks = store->stacks;
    store->asks_runtimes = options->flags & PTAP_RECORDER_RUNTIMES;
    store->stacks->keeper.is_on = !(options->flags & PTAP_RECORDER_NO_NAMES);
    return 0;
}

/*
 * Makes an event's attr describe the samples as they will be stored. perf refuses an attr with bits
 * that are newer than itself, so those go too where no record's layout depends on them.
 */
static int describe_stored_form(struct store *store, size_t index, struct ptap_error *error)
{
    struct perf_event_attr *attr = store->header.events.items[index]->attr;
    const bool has_stack = attr->sample_type & PERF_SAMPLE_STACK_USER;
    const bool is_unwound = has_stack && store->call_graph == PTAP_CALL_GRAPH_DWARF;
    const bool has_values = attr->sample_type & PERF_SAMPLE_READ || attr->inherit_stat;
    const struct {
        bool applies;
        enum ptap_attr_field field;
        uint64_t value;
    } changes[] = {
        {is_unwound, PTAP_ATTR_SAMPLE_TYPE, attr->sample_type & ~(uint64_t)RAW_STACK_FIELDS},
        {is_unwound, PTAP_ATTR_SAMPLE_REGS_USER, 0},
        {is_unwound, PTAP_ATTR_SAMPLE_STACK_USER, 0},
        {has_stack && store->call_graph == PTAP_CALL_GRAPH_OFFLINE,
         PTAP_ATTR_EXCLUDE_CALLCHAIN_USER, 1},
        {!has_values, PTAP_ATTR_READ_FORMAT, attr->read_format & ~(uint64_t)PTAP_FORMAT_LOST},
        {true, PTAP_ATTR_BUILD_ID, 0},
    };
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(changes); i++)
        if (changes[i].applies)
            result = ptap_attr_set(attr, changes[i].field, changes[i].value, error);
    return result;
}

static int add_to_decoder(struct ptap_decoder *decoder, const struct header *header, size_t index,
                          struct ptap_error *error)
{
    const struct ptap_recorded_event *event = header_event(header, index);
    int result = ptap_decoder_add(decoder, event->attr, error);
    for (size_t i = 0; result >= 0 && i < event->id_count; i++)
        result = ptap_decoder_add_id(decoder, index, event->ids[i], error);
    return result;
}

int ptap_store_start(struct store *store, struct ptap_sampler *sampler, struct sink *sink,
                     struct ptap_error *error)
{
    const struct header *header = &store->header;
    store->sink = sink;
    ptap_timekeeper_start(&store->time, store->stacks);
    int result;
    if ((result = ptap_header_describe_sampler(&store->header, sampler, error)) < 0 ||
        (result = ptap_decoder_open(&store->decoder, NULL, error)) < 0 ||
        (result = ptap_decoder_open(&store->stored_decoder, NULL, error)) < 0)
        return result;
    for (size_t i = 0; i < header->events.count; i++) {
        store->samples_kernel |= !header_event(header, i)->attr->exclude_kernel;
        ptap_ledger_add_event(&store->time.ledger, header_event(header, i)->attr);
        if ((result = add_to_decoder(store->decoder, header, i, error)) < 0 ||
            (result = describe_stored_form(store, i, error)) < 0 ||
            (result = add_to_decoder(store->stored_decoder, header, i, error)) < 0)
            return result;
    }
    const struct perf_event_attr *first = header_event(header, 0)->attr;
    store->stacks->joins.is_on = store->call_graph == PTAP_CALL_GRAPH_DWARF && first->use_clockid &&
                                 first->clockid == CLOCK_MONOTONIC;
    store->stacks->ignores_user_chains = store->call_graph == PTAP_CALL_GRAPH_OFFLINE;
    return sink->start(sink, header, error);
}

/* `header` has the events as the sampler gives them. */
static int add_unwinder(struct store *store, const struct header *header,
                        const struct ptap_recorder_options *options, struct ptap_error *error)
{
    struct ptap_stacks *stacks = NULL;
    struct ptap_decoder *decoder;
    int result = ptap_decoder_open(&decoder, NULL, error);
    for (size_t i = 0; result >= 0 && i < header->events.count; i++)
        result = add_to_decoder(decoder, header, i, error);
    if (result < 0 || (result = open_stacks(&stacks, options, error)) < 0) {
        ptap_decoder_close(decoder);
        return result;
    }
    stacks->joins.is_on = store->stacks->joins.is_on;
    stacks->ignores_user_chains = store->stacks->ignores_user_chains;
    return ptap_unwinders_add(&store->unwinders, stacks, decoder, error);
}

int ptap_store_add_unwinders(struct store *store, struct ptap_sampler *sampler,
                             const struct ptap_recorder_options *options, size_t count,
                             struct ptap_error *error)
{
    struct header header = {0};
    int result = count > 0 ? ptap_header_describe_sampler(&header, sampler, error) : 0;
    while (result >= 0 && store->unwinders.count < count)
        result = add_unwinder(store, &header, options, error);
    ptap_header_free(&header);
    return result;
}

void ptap_store_close(struct store *store)
{
    ptap_unwinders_close(&store->unwinders);
    ptap_decoder_close(store->stored_decoder);
    ptap_decoder_close(store->decoder);
    ptap_timekeeper_free(&store->time);
    ptap_header_free(&store->header);
    ptap_stacks_close(store->stacks);
    free(store->held.items);
}

/* A reader that unwinds would show the frames of the kernel's walk through user code twice. */
static size_t count_kernel_part(const struct ptap_sample *sample)
{
    size_t count = 0;
    while (count < sample->callchain_count &&
           sample->callchain[count] != (uint64_t)PERF_CONTEXT_USER)
        count++;
    return count;
}

/* Every sample is unwound, even where the result is not stored, to learn its binaries and its end.
 */
static int store_sample(struct store *store, const struct ptap_record *record,
                        struct ptap_error *error)
{
    struct ptap_sample sample = *record->as.sample;
    const uint64_t *callchain;
    size_t count;
    const int end = ptap_unwinders_callchain(&store->unwinders, record, &callchain, &count, error);
    if (end < 0)
        return end;
    int result = ptap_timekeeper_take_sample(&store->time, record, callchain, count, error);
    if (result < 0)
        return result;
    if (store->call_graph == PTAP_CALL_GRAPH_OFFLINE) {
        sample.callchain_count = count_kernel_part(&sample);
    } else {
        sample.callchain = callchain;
        sample.callchain_count = count;
    }
    struct ptap_record stored = *record;
    stored.as.sample = &sample;
    const size_t event = record->event == PTAP_NO_EVENT ? 0 : record->event;
    result = ptap_record_encode(&stored, header_event(&store->header, event)->attr, store->buffer,
                                sizeof store->buffer, error);
    if (result >= 0 && store->windows)
        result = ptap_windows_introduce(store->windows, record->pid, record->tid, true, error);
    if (result < 0 || (result = ptap_store_pass_on(store, store->buffer, error)) < 0)
        return result;
    store->samples++;
    if (end == PTAP_STACK_JOINED || end == PTAP_STACK_CUT_OTHER_STACK ||
        end == PTAP_STACK_CUT_NOT_COPIED)
        store->lacked_frames = true;
    if (end >= PTAP_STACK_CUT) {
        store->cut++;
        store->cut_causes[MIN(end - PTAP_STACK_CUT, CUT_CAUSE_COUNT - 1)]++;
    }
    return 0;
}

static int store_own(struct store *store, const void *bytes, struct ptap_error *error)
{
    const struct perf_event_header *header = bytes;
    struct windows *windows = store->windows;
    struct cursor body;
    if (own_record_body(bytes, header->type, header->size, OWN_KIND_CUT, &body)) {
        struct window_cut cut;
        return ptap_windows_cut(windows, *(struct window_cut *)memcpy(&cut, body.at, sizeof cut),
                                error);
    }
    uint64_t time;
    own_record_time(bytes, header->type, header->size, &time);
    store->last_time = MAX(store->last_time, time);
    if (own_timed_body(bytes, header->type, header->size, OWN_KIND_LABELS, &body)) {
        uint32_t pid;
        if (windows)
            ptap_labels_decode(bytes, header->type, header->size, &pid, windows->labels);
        return ptap_store_pass_on(store, bytes, error);
    }
    struct time_entry entry;
    int result = ptap_timekeeper_take_entry(&store->time, bytes, store->buffer, &entry, error);
    if (result <= 0 || (windows && entry.kind != TIME_BEGIN &&
                        (result = ptap_windows_introduce(windows, entry.pid, entry.tid,
                                                         entry.word_count > 0, error)) < 0))
        return result;
    return ptap_store_pass_on(store, store->buffer, error);
}

static int store_record(struct store *store, const void *bytes, struct ptap_error *error)
{
    if (store->samples == store->sample_limit)
        return 0;
    const struct perf_event_header *header = bytes;
    const struct ptap_record *record;
    int result;
    if (header->type == OWN_RECORD_TYPE)
        return store_own(store, bytes, error);
    if ((result = ptap_decoder_decode(store->decoder, bytes, header->size, &record, error)) < 0)
        return result;
    store->last_time = MAX(store->last_time, record->time);
    if (record->type == PERF_RECORD_SAMPLE)
        return store_sample(store, record, error);
    if (record->type == PERF_RECORD_LOST)
        store->lost_in_rings += record->as.lost->lost;
    if (record->type == PERF_RECORD_THROTTLE)
        store->throttles++;
    ptap_detachments_feed(&store->detachments, record);
    if ((result = ptap_timekeeper_follow(&store->time, record, error)) < 0 ||
        (result = ptap_stacks_feed(store->stacks, record, error)) < 0 ||
        (store->windows && !ptap_windows_follow(store->windows, record)) ||
        (result = ptap_store_pass_on(store, bytes, error)) < 0)
        return result;
    return ptap_store_copied_text(store, record, error);
}

int ptap_store_take_due(struct store *store, struct backlog *backlog, struct ptap_error *error)
{
    int result = 0;
    for (const void *bytes;
         result >= 0 && (bytes = ptap_unwinders_take(&store->unwinders, backlog));)
        result = store_record(store, bytes, error);
    return result;
}

int ptap_store_synthesize(struct store *store, size_t event, struct ptap_record record,
                          struct ptap_error *error)
{
    const struct ptap_recorded_event *writing = header_event(&store->header, event);
    if (writing->id_count == 0)
        return 0;
    record.id = record.stream_id = writing->ids[0];
    record.time = store->last_time;
    int result =
        ptap_record_encode(&record, writing->attr, store->buffer, sizeof store->buffer, error);
    if (result < 0 || (result = ptap_stacks_feed(store->stacks, &record, error)) < 0)
        return result;
    return ptap_store_pass_on(store, store->buffer, error);
}

static int add_build_id(struct store *store, const struct ptap_module *module,
                        struct ptap_error *error)
{
    /* perf would look for the vDSO in its cache of binaries. Without an id it takes its own. */
    if (module->build_id_size == 0 || strcmp(module->path, "[vdso]") == 0)
        return 0;
    /* A window leaves out the binaries that only earlier ones have met. */
    if (store->windows && module->kind != PTAP_MODULE_KERNEL && store->stacks->keeper.is_on &&
        !map_get(&store->stacks->keeper.modules, (uintptr_t)module))
        return 0;
    const struct ptap_recorded_build_id id = {
        .filename = module->path,
        .bytes = module->build_id,
        .size = module->build_id_size,
        .cpumode =
            module->kind == PTAP_MODULE_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
        .pid = -1,
    };
    return store->sink->add_build_id(store->sink, &id, error);
}

int ptap_store_finish(struct store *store, struct ptap_error *error)
{
    int result = ptap_ledger_settle(&store->time.ledger, error);
    if (result >= 0)
        result = ptap_store_settle_names(store, error);
    const struct ptap_module *module;
    for (size_t i = 0; result >= 0 && (module = ptap_stacks_module(store->stacks, i)); i++)
        result = add_build_id(store, module, error);
    return result < 0 ? result : store->sink->finish(store->sink, error);
}
