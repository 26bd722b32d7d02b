#include "file/read/order.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/own_records.h"

#include <stdlib.h>

/* A record with no time of its own stays behind the one before it, whose time is `previous`. */
static uint64_t decode_time(struct order *order, const struct raw_record *raw, uint64_t previous)
{
    const struct ptap_record *record;
    uint64_t time;
    if (own_record_time(raw->bytes, raw->type, raw->size, &time))
        return time;
    if (ptap_decoder_decode(order->decoder, raw->bytes, raw->size, &record, NULL) < 0 ||
        !(record->fields & PERF_SAMPLE_TIME))
        return previous;
    return record->time;
}

static inline uint64_t time_of(struct order *order, const struct raw_record *raw, uint64_t previous)
{
    const size_t at = order->sample_time_at;
    if (unlikely(raw->type != PERF_RECORD_SAMPLE || at == 0 || at + sizeof(uint64_t) > raw->size))
        return decode_time(order, raw, previous);
    const uint64_t time = load_u64(raw->bytes + at);
    return unlikely(order->swapped) ? __builtin_bswap64(time) : time;
}

/* Makes the top run's first record ready, and with it those that are earlier than `bound`. */
static void cut_top_run(struct order *order, uint64_t bound)
{
    struct heap_item top = order->heap.items[0];
    const uint32_t slot = top.value % LIMIT_ORDER_RUNS;
    struct order_run *run = &order->runs.items[slot], *ready = &order->ready;
    block_release(ready->block);
    *ready = *run;
    bound = MIN(bound, heap_runner_up(order->heap.items, order->heap.count));
    if (run->last_time >= bound) {
        const uint8_t *at = run->at + record_header(run->at, order->swapped).size;
        for (ready->last_time = top.key; at < run->end; ready->last_time = top.key) {
            const struct perf_event_header header = record_header(at, order->swapped);
            const struct raw_record next = {.bytes = at, .type = header.type, .size = header.size};
            if ((top.key = time_of(order, &next, top.key)) >= bound)
                break;
            at += header.size;
        }
        ready->end = at;
    }
    if (ready->end == run->end) {
        order->free_slots.items[order->free_slots.count++] = slot;
        heap_pop(order->heap.items, order->heap.count--);
        return;
    }
    ready->end_offset -= run->inflated ? 0 : (size_t)(run->end - ready->end);
    ready->block->users++;
    run->at = ready->end;
    heap_replace_top(order->heap.items, order->heap.count, top);
}

static bool take_ready(struct order *order, struct raw_record *raw)
{
    if (!order_take_ready(order, raw))
        return false;
    raw->offset = order_offset(order, raw->size);
    return true;
}

static int spill_memory(struct order *order, struct ptap_error *error)
{
    int result = 0;
    while (result == 0 && order->heap.count > 0) {
        const uint64_t time = order->heap.items[0].key;
        struct raw_record raw;
        cut_top_run(order, time + 1);
        while (result == 0 && take_ready(order, &raw))
            result = ptap_spill_add(&order->spill, time, &raw, error);
    }
    return result < 0 ? result : ptap_spill_end_batch(&order->spill, error);
}

static int start_run(struct order *order, struct file_stream *stream, const struct raw_record *raw,
                     uint64_t time, struct ptap_error *error)
{
    struct input_block *block = stream->current->block;
    if (block->pool->used > order->block_budget || order->heap.count == LIMIT_ORDER_RUNS) {
        order->spill.recording_size = order->earlier_files_size + stream->file.end_offset;
        order->spill.packs |= stream->inflater.context != NULL;
        const int result = spill_memory(order, error);
        if (result < 0)
            return result;
    }
    const size_t count = order->heap.count + 1;
    if (!array_reserve(&order->heap, count) || !array_reserve(&order->runs, count) ||
        !array_reserve(&order->free_slots, count))
        return fail_memory(error);
    const size_t slot = order->free_slots.count > 0
                            ? order->free_slots.items[--order->free_slots.count]
                            : order->runs.count++;
    order->growing = &order->runs.items[slot];
    *order->growing = (struct order_run){
        .at = raw->bytes,
        .block = block,
        .inflated = stream->current != &stream->file,
    };
    block->users++;
    const struct heap_item item = {time, order->sequence++ * LIMIT_ORDER_RUNS + slot};
    heap_push(order->heap.items, order->heap.count++, item);
    return 0;
}

/* Takes the samples in view that go on with the run, which is where most of a recording goes. */
static void take_ascending_samples(struct order *order, struct input *input)
{
    const size_t time_at = order->sample_time_at, smallest = time_at + sizeof(uint64_t);
    if (time_at == 0 || order->swapped || order->last_time < order->given_time)
        return;
    const uint8_t *at = input->at;
    uint64_t last_time = order->last_time;
    for (size_t left = input_left(input); left >= smallest;) {
        const struct perf_event_header header = record_header(at, false);
        const uint64_t time = load_u64(at + time_at);
        if (header.type != PERF_RECORD_SAMPLE || header.size < smallest || header.size > left ||
            time < last_time || time == UINT64_MAX)
            break;
        __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_AHEAD * (size_t)header.size));
        last_time = time;
        at += header.size;
        left -= header.size;
    }
    input->at = at;
    order->last_time = last_time;
}

int ptap_order_fill(struct order *order, struct file_stream *stream, struct raw_record *raw,
                    struct ptap_error *error)
{
    order->growing = NULL;
    for (;;) {
        int result;
        if (unlikely(!stream_take(stream, raw))) {
            if ((result = ptap_file_stream_next(stream, raw, error)) <= 0)
                return result;
            uint64_t own_time;
            if ((raw->type == 0 || raw->type >= PTAP_RECORD_USER_TYPE_START) &&
                !own_record_time(raw->bytes, raw->type, raw->size, &own_time))
                return 1;
        }
        const uint64_t time = time_of(order, raw, order->last_time);
        /* perf stamps the records that it makes up with 0, and once did with all ones. */
        if (unlikely(time == 0 || time == UINT64_MAX)) {
            raw->offset = stream_offset(stream, raw->size);
            return 1;
        }
        if (unlikely(time < order->given_time) && order->late_count++ == 0)
            order->late_offset = stream_offset(stream, raw->size);
        const bool joins =
            order->growing && order->growing->end == raw->bytes && time >= order->last_time;
        if (!joins && (result = start_run(order, stream, raw, time, error)) < 0)
            return result;
        order->last_time = time;
        take_ascending_samples(order, stream->current);
        order->growing->end = stream->current->at;
        order->growing->end_offset = stream_offset(stream, 0);
        order->growing->last_time = order->last_time;
        order->latest_time = MAX(order->latest_time, order->last_time);
    }
}

bool ptap_order_make_ready(struct order *order)
{
    const struct spill_file *file =
        order->spill.files.count > 0 ? ptap_spill_earliest(&order->spill) : NULL;
    const uint64_t bound = MIN(order->released_time + 1, file ? file->time : UINT64_MAX);
    if (order->heap.count == 0 || order->heap.items[0].key >= bound)
        return false;
    cut_top_run(order, bound);
    order->given_time = MAX(order->given_time, order->ready.last_time);
    return true;
}

int ptap_order_take(struct order *order, struct raw_record *raw, struct ptap_error *error)
{
    if (take_ready(order, raw) || (ptap_order_make_ready(order) && take_ready(order, raw)))
        return 1;
    struct spill_file *file = ptap_spill_earliest(&order->spill);
    if (!file || file->time > order->released_time)
        return 0;
    order->given_time = MAX(order->given_time, file->time);
    const int result = ptap_spill_take(&order->spill, file, raw, error);
    return result < 0 ? result : 1;
}

void ptap_order_free(struct order *order)
{
    for (size_t i = 0; i < order->heap.count; i++)
        block_release(order->runs.items[order->heap.items[i].value % LIMIT_ORDER_RUNS].block);
    block_release(order->ready.block);
    ptap_spill_free(&order->spill);
    free(order->heap.items);
    free(order->runs.items);
    free(order->free_slots.items);
}
