/*
 * Time order. A recording is the pieces of several rings, each nearly sorted already, so the
 * records stay in the blocks they were read into, and a heap merges the ascending runs.
 */
#ifndef FILE_READ_ORDER_H
#define FILE_READ_ORDER_H

#include "base/heap.h"
#include "file/read/spill.h"

#include <perftap/decoder.h>

struct order_run {
    const uint8_t *at, *end;
    struct input_block *block;
    uint64_t end_offset; /* Where `end` is in the file, or the compressed record of them all. */
    uint64_t last_time;
    bool inflated;
};

struct order {
    /* These are the reader's to set. */
    struct ptap_decoder *decoder;
    size_t sample_time_at; /* Where every event's samples have their time, or 0 to decode them. */
    size_t block_budget;
    uint64_t earlier_files_size; /* Of a directory, before the one that is being read. */
    bool swapped;

    ARRAY(struct heap_item) heap; /* A run's next time; its sequence number and its slot. */
    ARRAY(struct order_run) runs;
    ARRAY(uint32_t) free_slots;
    struct order_run *growing; /* The run that the next record may join. */
    uint64_t sequence;
    struct order_run ready; /* The records to give next, which have been cut from the top run. */
    struct spill spill;

    uint64_t last_time;     /* Of the last record that was held back. */
    uint64_t latest_time;   /* Of all so far. */
    uint64_t round_time;    /* The latest, as of the last round marker. */
    uint64_t released_time; /* No record up to this is still to come. */
    uint64_t given_time;    /* The latest of those given. */
    uint64_t late_count, late_offset;
};

/*
 * Holds back the stream's records. Returns 1 for the first one that does not wait, and 0 at the
 * end of the stream.
 */
int ptap_order_fill(struct order *order, struct file_stream *stream, struct raw_record *raw,
                    struct ptap_error *error);

/* Returns 1 for the earliest record, if it has been released, and otherwise 0. */
int ptap_order_take(struct order *order, struct raw_record *raw, struct ptap_error *error);

void ptap_order_free(struct order *order);

/* The offset of the record of `size` bytes that was just taken from those that are ready. */
static inline uint64_t order_offset(const struct order *order, size_t size)
{
    const struct order_run *ready = &order->ready;
    return ready->end_offset - (ready->inflated ? 0 : (size_t)(ready->end - ready->at) + size);
}

/* The fast path: takes a record if one is ready, without its `offset`. */
static inline bool order_take_ready(struct order *order, struct raw_record *raw)
{
    struct order_run *ready = &order->ready;
    if (ready->at == ready->end)
        return false;
    const struct perf_event_header header = record_header(ready->at, order->swapped);
    raw->bytes = ready->at;
    raw->type = header.type;
    raw->size = header.size;
    ready->at += header.size;
    return true;
}

/* Makes the next records ready if they are in memory and released. False if it did not. */
bool ptap_order_make_ready(struct order *order);

/*
 * perf marks a round when it has emptied each ring once. What it reads in the next round may be
 * older than this round's records, but not older than those of the round before.
 */
static inline void order_end_round(struct order *order)
{
    order->released_time = order->round_time;
    order->round_time = order->latest_time;
}

static inline void order_release_all(struct order *order)
{
    order->released_time = UINT64_MAX - 1; /* The latest that is ever held back. */
}

#endif
