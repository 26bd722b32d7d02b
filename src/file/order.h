/*
 * Time order. A recording is the pieces of several rings, each nearly sorted already, so the
 * records stay in the blocks they were read into, and a heap merges the ascending runs.
 */
#ifndef FILE_ORDER_H
#define FILE_ORDER_H

#include "base/heap.h"
#include "file/spill.h"

#include <perftap/decoder.h>

struct run {
    const uint8_t *at, *end;
    struct block *block;
    uint64_t offset; /* Of `at`. */
    bool inflated;   /* Its records share the offset of the compressed one. */
};

struct order {
    /* These are the reader's to set. */
    struct ptap_decoder *decoder;
    size_t sample_time_at; /* Where every event's samples have their time, or 0 to decode them. */
    size_t block_budget;
    bool swapped;

    ARRAY(struct heap_item) heap; /* A run's next time; its sequence number and its slot. */
    ARRAY(struct run) runs;
    ARRAY(uint32_t) free_slots;
    struct run *growing; /* The run that the next record may join. */
    uint64_t sequence;
    struct block *given; /* Keeps the last record of a run that has ended. */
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
int ptap_order_fill(struct order *order, struct stream *stream, struct raw_record *raw,
                    struct ptap_error *error);

/* Returns 1 for the earliest record, if it has been released, and otherwise 0. */
int ptap_order_take(struct order *order, struct raw_record *raw, struct ptap_error *error);

/* The fast path of that, which may also give false when there is such a record. */
bool ptap_order_take_quickly(struct order *order, struct raw_record *raw);

void ptap_order_free(struct order *order);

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
    order->released_time = UINT64_MAX;
}

#endif
