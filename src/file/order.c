#include "file/order.h"
#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

/* A record with no time of its own stays behind the one before it, whose time is `previous`. */
static uint64_t decode_time(struct order *order, const struct raw_record *raw, uint64_t previous)
{
    const struct ptap_record *record;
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

static inline void peek(const struct order *order, const struct run *run, struct raw_record *raw)
{
    const struct perf_event_header header = record_header(run->at, order->swapped);
    *raw = (struct raw_record){run->at, run->offset, header.type, header.size};
}

static void end_top_run(struct order *order, uint32_t slot)
{
    block_release(order->given);
    order->given = order->runs.items[slot].block;
    order->free_slots.items[order->free_slots.count++] = slot;
    heap_pop(order->heap.items, order->heap.count--);
}

static inline void take_from_memory(struct order *order, struct raw_record *raw)
{
    struct heap_item top = order->heap.items[0];
    const uint32_t slot = top.value % LIMIT_ORDER_RUNS;
    struct run *run = &order->runs.items[slot];
    peek(order, run, raw);
    run->at += raw->size;
    run->offset += run->inflated ? 0 : raw->size;
    if (unlikely(run->at == run->end)) {
        end_top_run(order, slot);
        return;
    }
    struct raw_record next;
    peek(order, run, &next);
    top.key = time_of(order, &next, top.key);
    heap_replace_top(order->heap.items, order->heap.count, top);
}

static int spill_memory(struct order *order, struct ptap_error *error)
{
    while (order->heap.count > 0) {
        const uint64_t time = order->heap.items[0].key;
        struct raw_record raw;
        take_from_memory(order, &raw);
        const int result = ptap_spill_add(&order->spill, time, &raw, error);
        if (result < 0)
            return result;
    }
    return ptap_spill_end_batch(&order->spill, error);
}

static int start_run(struct order *order, struct stream *stream, const struct raw_record *raw,
                     uint64_t time, struct ptap_error *error)
{
    struct block *block = stream->current->block;
    if (block->pool->used > order->block_budget || order->heap.count == LIMIT_ORDER_RUNS) {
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
    *order->growing = (struct run){
        .at = raw->bytes,
        .end = raw->bytes + raw->size,
        .block = block,
        .offset = stream_offset(stream, raw->size),
        .inflated = stream->current != &stream->file,
    };
    block->users++;
    const struct heap_item item = {time, order->sequence++ * LIMIT_ORDER_RUNS + slot};
    heap_push(order->heap.items, order->heap.count++, item);
    return 0;
}

int ptap_order_fill(struct order *order, struct stream *stream, struct raw_record *raw,
                    struct ptap_error *error)
{
    order->growing = NULL;
    for (;;) {
        int result;
        if (unlikely(!stream_take(stream, raw))) {
            if ((result = ptap_file_stream_next(stream, raw, error)) <= 0)
                return result;
            if (raw->type == 0 || raw->type >= PTAP_RECORD_USER_TYPE_START)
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
        if (likely(order->growing && order->growing->end == raw->bytes && time >= order->last_time))
            order->growing->end += raw->size;
        else if ((result = start_run(order, stream, raw, time, error)) < 0)
            return result;
        order->last_time = time;
        order->latest_time = MAX(order->latest_time, time);
    }
}

static inline bool take_released(struct order *order, struct raw_record *raw)
{
    if (unlikely(order->heap.count == 0 || order->heap.items[0].key > order->released_time))
        return false;
    order->given_time = MAX(order->given_time, order->heap.items[0].key);
    take_from_memory(order, raw);
    return true;
}

bool ptap_order_take_quickly(struct order *order, struct raw_record *raw)
{
    return likely(order->spill.files.count == 0) && take_released(order, raw);
}

int ptap_order_take(struct order *order, struct raw_record *raw, struct ptap_error *error)
{
    struct spill_file *file = ptap_spill_earliest(&order->spill);
    if (!file || file->time > order->released_time ||
        (order->heap.count > 0 && order->heap.items[0].key < file->time))
        return take_released(order, raw);
    order->given_time = MAX(order->given_time, file->time);
    const int result = ptap_spill_take(&order->spill, file, raw, error);
    return result < 0 ? result : 1;
}

void ptap_order_free(struct order *order)
{
    for (size_t i = 0; i < order->heap.count; i++)
        block_release(order->runs.items[order->heap.items[i].value % LIMIT_ORDER_RUNS].block);
    block_release(order->given);
    ptap_spill_free(&order->spill);
    free(order->heap.items);
    free(order->runs.items);
    free(order->free_slots.items);
}
