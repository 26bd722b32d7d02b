/*
 * Decoding many samples in one loop. Each event has a row of decoded records that are set up once,
 * so a sample costs a check of its header and a move for each field.
 *
 * These calls never fail. They stop before any record that is not a sound sample of a known event,
 * and leave that record to ptap_decoder_decode_native().
 */
#ifndef RECORD_BATCH_H
#define RECORD_BATCH_H

#include "record/decoder.h"

/* Its records last until the decoder fills a batch again. */
struct batch {
    size_t count;
    const struct ptap_record *records[BATCH_SIZE];
};

/* Records that lie one after another, aligned and in native order. Taking one advances `at`. */
struct record_span {
    const uint8_t *at, *end;
    /* Only for ptap_batch_add_ascending(). Each sample that it takes becomes the `earliest`. */
    uint64_t earliest, latest;
};

/* Adds samples until the batch is full. */
void ptap_batch_add_span(struct ptap_decoder *decoder, struct batch *batch,
                         struct record_span *span);

/* The same, while their times ascend within the span's bounds. All events have TIME. */
void ptap_batch_add_ascending(struct ptap_decoder *decoder, struct batch *batch,
                              struct record_span *span);

/* The same, from a list of whole records. Returns how many it took. */
size_t ptap_batch_add_listed(struct ptap_decoder *decoder, struct batch *batch,
                             const uint8_t *const *list, size_t count);

static inline __attribute__((always_inline)) uint64_t without_misc(const void *header)
{
    const struct perf_event_header mask = {.type = UINT32_MAX, .size = UINT16_MAX};
    return load_u64(header) & load_u64(&mask);
}

/*
 * Where all samples are of one event and one size, a caller who takes them singly gets them fastest
 * if each is decoded only then, and always into the same place. A zeroed run is empty.
 */
struct plain_run {
    const uint8_t *at, *end;
    uint64_t header; /* Of every sample, without its `misc`. */
    size_t size;
    struct decoded *decoded;
    const uint8_t *start;
};

/* Returns an empty run if the decoder's samples are not like that. */
struct plain_run ptap_plain_run_begin(struct ptap_decoder *decoder, struct record_span span);

static inline size_t plain_run_taken(const struct plain_run *run)
{
    return run->start ? (size_t)(run->at - run->start) / run->size : 0;
}

/* False at the end of the run, and before a record of another kind. */
static inline __attribute__((always_inline)) bool plain_run_take(struct plain_run *run,
                                                                 const struct ptap_record **record)
{
    const uint8_t *at = run->at;
    if (unlikely(at == run->end || without_misc(at) != run->header))
        return false;
    struct decoded *decoded = run->decoded;
    run->at += run->size;
    *record = &decoded->record;
    decode_sample_head(decoded, at, decoded->record.fields);
    return true;
}

/* Puts an id of another place in the cache where `id` would be, so that looking it up misses. */
static inline void batch_forget_id(struct batch_plan *plan, uint64_t id)
{
    plan->ids[id % ID_CACHE_SIZE] = (struct cached_id){.id = id + 1};
}

/* Chooses the loop for the decoder's events, after `added` has joined them. */
void ptap_batch_plan(struct batch_plan *plan, struct layout *added);

#endif
