#include "record/batch.h"

#include <stdlib.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    MOST_BATCHED_EVENTS = 64, /* Bounds the memory that a file with many events can ask for. */
};

enum batch_source { FROM_SPAN, FROM_ASCENDING_SPAN, FROM_LIST };
enum batch_head { HEAD_ANY, HEAD_USUAL, HEAD_USUAL_AFTER_ID };

#define IN_RECORD(member) offsetof(struct decoded, record.member)
#define IN_SAMPLE(member) offsetof(struct decoded, body.sample.member)

static struct usual_head find_usual_head(uint64_t fields)
{
    enum { NEEDED = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME, MOST_MORE = 2 };
    static const struct {
        uint64_t bit;
        uint16_t place;
    } more[] = {{PERF_SAMPLE_ADDR, IN_SAMPLE(addr)},
                {PERF_SAMPLE_ID, IN_RECORD(id)},
                {PERF_SAMPLE_STREAM_ID, IN_RECORD(stream_id)},
                {PERF_SAMPLE_CPU, IN_RECORD(cpu)},
                {PERF_SAMPLE_PERIOD, IN_SAMPLE(period)}};
    struct usual_head head = {.next_to_last = IN_RECORD(pid), .last = IN_RECORD(time)};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(more); i++) {
        if (fields & more[i].bit) {
            head.next_to_last = head.last;
            head.last = more[i].place;
            count++;
        }
    }
    head.applies = (fields & NEEDED) == NEEDED && count <= MOST_MORE;
    return head;
}

void ptap_batch_plan(struct batch_plan *plan, struct layout *added)
{
    for (uint64_t id = 0; id < ID_CACHE_SIZE; id++)
        batch_forget_id(plan, id);
    if (added->attr.attr.sample_period == 0)
        return;
    if (plan->sampling_events++ == 0) {
        plan->model = added;
        plan->head = find_usual_head(added->attr.attr.sample_type);
        plan->tail = added->tail_count == 0  ? TAIL_NONE
                     : added->only_callchain ? TAIL_CALLCHAIN
                                             : TAIL_ANY;
    } else if (added->attr.attr.sample_type != plan->model->attr.attr.sample_type) {
        plan->tail = TAIL_ANY;
    }
}

static bool has_row(struct batch_plan *plan, struct layout *layout)
{
    if (layout->row)
        return true;
    if (plan->rows == MOST_BATCHED_EVENTS ||
        !(layout->row = aligned_alloc(CACHE_LINE, BATCH_SIZE * sizeof *layout->row)))
        return false;
    plan->rows++;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        ptap_decoded_clone(&layout->row[i].decoded, &layout->decoded.record);
    return true;
}

/* Returns NULL if the samples with this id cannot be batched. */
static __attribute__((noinline)) struct layout *cache_id(struct ptap_decoder *decoder, uint64_t id)
{
    struct batch_plan *plan = &decoder->plan;
    const uint64_t found = map_get(&decoder->ids, id);
    struct layout *layout = found ? decoder->layouts.items[found - 1] : NULL;
    if (!layout ||
        (plan->tail != TAIL_ANY &&
         layout->attr.attr.sample_type != plan->model->attr.attr.sample_type) ||
        !has_row(plan, layout))
        return NULL;
    plan->ids[id % ID_CACHE_SIZE] = (struct cached_id){id, layout};
    return layout;
}

/* What stays the same through one loop. It is copied, since a store to a record could alias it. */
struct batch_loop {
    enum batch_source source;
    enum batch_tail tail;
    bool by_id;
    enum batch_head head;
    size_t next_to_last, last; /* As in `struct usual_head`. */
    uint64_t fields, header;   /* Of every sample, unless the tail is TAIL_ANY. */
    size_t smallest;           /* The bytes that are read before the layout is known. */
    size_t id_offset;
};

/* Returns the size of the sample at `at`, or 0. Only a span has an `end`. */
ALWAYS_INLINE size_t measure_sample(struct batch_loop loop, const uint8_t *at, const uint8_t *end)
{
    /* Stepping by the expected size spares each sample the wait for the last one's header. */
    if (loop.tail == TAIL_NONE)
        return without_misc(at) == loop.header ? loop.smallest : 0;
    const size_t left = loop.source == FROM_LIST ? SIZE_MAX : (size_t)(end - at);
    if (unlikely(left < HEADER_SIZE || load_u32(at) != PERF_RECORD_SAMPLE))
        return 0;
    const size_t size = load_u16(at + offsetof(struct perf_event_header, size));
    if (unlikely(size < loop.smallest || size > left || size % WORD != 0))
        return 0;
    if (loop.source != FROM_LIST)
        __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_AHEAD * size));
    return size;
}

/* All is loaded before anything is stored, and stores to one line follow one another. */
ALWAYS_INLINE void decode_usual_head(struct batch_loop loop, struct decoded *decoded,
                                     const uint8_t *at)
{
    uint8_t *const to = (uint8_t *)decoded;
    const uint8_t *const ip_at = at + HEADER_SIZE + (loop.head == HEAD_USUAL_AFTER_ID ? WORD : 0);
    const uint8_t *const end = at + loop.smallest - (loop.tail == TAIL_CALLCHAIN ? WORD : 0);
    const uint64_t header = load_u64(at), id = load_u64(at + HEADER_SIZE), ip = load_u64(ip_at);
    const uint64_t next_to_last = load_u64(end - (size_t)2 * WORD), last = load_u64(end - WORD);
    uint64_t ids_and_time[2];
    memcpy(ids_and_time, ip_at + WORD, sizeof ids_and_time);
    memcpy(to, &header, WORD);
    memcpy(to + IN_RECORD(pid), ids_and_time, sizeof ids_and_time);
    if (loop.head == HEAD_USUAL_AFTER_ID)
        decoded->record.id = id;
    decoded->record.bytes = at;
    decoded->body.sample.ip = ip;
    memcpy(to + loop.next_to_last, &next_to_last, WORD);
    memcpy(to + loop.last, &last, WORD);
}

ALWAYS_INLINE bool decode_in_row(struct batch_loop loop, const struct layout *layout,
                                 struct decoded *decoded, const uint8_t *at, size_t size)
{
    if (loop.tail == TAIL_ANY)
        return size >= layout->head_end && decode_sample(layout, decoded, at, size, NULL) == 0;
    if (loop.tail == TAIL_CALLCHAIN) {
        const uint64_t count = load_u64(at + loop.smallest - WORD);
        if (unlikely(count != (size - loop.smallest) / WORD))
            return false;
        decoded->body.sample.callchain = (const void *)(at + loop.smallest);
        decoded->body.sample.callchain_count = (size_t)count;
    }
    if (loop.head == HEAD_ANY)
        decode_sample_head(decoded, at, loop.fields);
    else
        decode_usual_head(loop, decoded, at);
    return true;
}

/* Every caller passes constants for the loop's kind, so each gets a loop with no test of it. */
ALWAYS_INLINE void fill_batch(struct ptap_decoder *decoder, struct batch *batch,
                              struct batch_loop loop, struct record_span *span,
                              const uint8_t *const *list, size_t limit)
{
    const uint8_t *at = span->at, *const end = span->end;
    uint64_t earliest = span->earliest;
    const uint64_t latest = span->latest;
    struct layout *layout = decoder->plan.model;
    const struct ptap_record **next = batch->records + batch->count, **const full = next + limit;
    size_t place =
        batch->count * sizeof(struct row_entry); /* In bytes, to spare a multiplication. */
    uint8_t *row = loop.by_id ? NULL : (uint8_t *)layout->row;
    for (; next < full; next++, place += sizeof(struct row_entry)) {
        if (loop.source == FROM_LIST)
            at = *list++;
        const size_t size = measure_sample(loop, at, end);
        if (unlikely(size == 0))
            break;
        if (loop.by_id) {
            const uint64_t id = load_u64(at + loop.id_offset);
            const struct cached_id *cached = &decoder->plan.ids[id % ID_CACHE_SIZE];
            if (likely(cached->id == id))
                layout = cached->layout;
            else if (!(layout = cache_id(decoder, id)))
                break;
            row = (uint8_t *)layout->row;
        }
        struct decoded *decoded = (struct decoded *)(void *)(row + place);
        if (unlikely(!decode_in_row(loop, layout, decoded, at, size)))
            break;
        if (loop.source == FROM_ASCENDING_SPAN) {
            if (unlikely(decoded->record.time < earliest || decoded->record.time > latest))
                break;
            earliest = decoded->record.time;
        }
        if (loop.by_id)
            layout->batched++;
        *next = &decoded->record;
        at += size;
    }
    const size_t count = (size_t)(next - batch->records);
    if (!loop.by_id)
        layout->batched += count - batch->count;
    batch->count = count;
    span->at = at;
    span->earliest = earliest;
}

static bool goes_by_id(const struct ptap_decoder *decoder)
{
    const struct batch_plan *plan = &decoder->plan;
    return decoder->layouts.count > 1 && (plan->sampling_events > 1 || !plan->is_live);
}

ALWAYS_INLINE void fill_by_plan(struct ptap_decoder *decoder, struct batch *batch,
                                enum batch_source source, struct record_span *span,
                                const uint8_t *const *list, size_t limit)
{
    struct batch_plan *plan = &decoder->plan;
    const bool by_id = goes_by_id(decoder);
    if (!plan->model || (by_id ? decoder->sample_id_offset == 0 : !has_row(plan, plan->model)))
        return;
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, plan->model->head_end};
    const uint64_t fields = plan->model->attr.attr.sample_type, expected = without_misc(&header);
    const size_t id_offset = decoder->sample_id_offset;
    const size_t smallest = plan->tail == TAIL_ANY
                                ? id_offset + WORD
                                : header.size + (plan->tail == TAIL_CALLCHAIN ? (size_t)WORD : 0);
    if (smallest == 0 || (by_id && smallest < id_offset + WORD))
        return;
    limit = MIN(limit, BATCH_SIZE - batch->count);
    if (source != FROM_LIST && plan->tail == TAIL_NONE &&
        limit * smallest > (size_t)(span->end - span->at))
        limit = (size_t)(span->end - span->at) / smallest;

#define FILL(tail, kind, by_id) \
    fill_batch(decoder, batch, \
               (struct batch_loop){source, tail, by_id, kind, plan->head.next_to_last, \
                                   plan->head.last, fields, expected, smallest, id_offset}, \
               span, list, limit)
    const bool is_usual = plan->head.applies, has_id = fields & PERF_SAMPLE_IDENTIFIER;
#define FILL_WITH_TAIL(tail) \
    (is_usual && has_id ? (by_id ? FILL(tail, HEAD_USUAL_AFTER_ID, true) \
                                 : FILL(tail, HEAD_USUAL_AFTER_ID, false)) \
     : by_id            ? FILL(tail, HEAD_ANY, true) \
     : is_usual         ? FILL(tail, HEAD_USUAL, false) \
                        : FILL(tail, HEAD_ANY, false))
    if (plan->tail == TAIL_NONE)
        FILL_WITH_TAIL(TAIL_NONE);
    else if (plan->tail == TAIL_CALLCHAIN)
        FILL_WITH_TAIL(TAIL_CALLCHAIN);
    else
        by_id ? FILL(TAIL_ANY, HEAD_ANY, true) : FILL(TAIL_ANY, HEAD_ANY, false);
#undef FILL_WITH_TAIL
#undef FILL
}

void ptap_batch_add_span(struct ptap_decoder *decoder, struct batch *batch,
                         struct record_span *span)
{
    fill_by_plan(decoder, batch, FROM_SPAN, span, NULL, BATCH_SIZE);
}

void ptap_batch_add_ascending(struct ptap_decoder *decoder, struct batch *batch,
                              struct record_span *span)
{
    fill_by_plan(decoder, batch, FROM_ASCENDING_SPAN, span, NULL, BATCH_SIZE);
}

size_t ptap_batch_add_listed(struct ptap_decoder *decoder, struct batch *batch,
                             const uint8_t *const *list, size_t count)
{
    const size_t before = batch->count;
    fill_by_plan(decoder, batch, FROM_LIST, &(struct record_span){0}, list, count);
    return batch->count - before;
}

struct plain_run ptap_plain_run_begin(struct ptap_decoder *decoder, struct record_span span)
{
    struct layout *layout = decoder->plan.model;
    if (!layout || decoder->plan.tail != TAIL_NONE || goes_by_id(decoder))
        return (struct plain_run){0};
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, layout->head_end};
    const size_t size = header.size, reach = (size_t)(span.end - span.at) / size * size;
    return (struct plain_run){span.at, span.at + reach,  without_misc(&header),
                              size,    &layout->decoded, span.at};
}

size_t ptap_decoder_decode_samples(struct ptap_decoder *decoder, const void *bytes, size_t size,
                                   const struct ptap_record **records, size_t capacity)
{
    if (decoder->swapped || (uintptr_t)bytes % WORD != 0 || size < HEADER_SIZE ||
        load_u32(bytes) != PERF_RECORD_SAMPLE)
        return 0;
    /* A batch that starts part full takes no more than the caller has room for. */
    const size_t first = BATCH_SIZE - MIN(capacity, BATCH_SIZE);
    struct batch batch;
    batch.count = first;
    ptap_batch_add_span(decoder, &batch,
                        &(struct record_span){bytes, (const uint8_t *)bytes + size});
    for (size_t i = first; i < batch.count; i++)
        records[i - first] = batch.records[i];
    return batch.count - first;
}
