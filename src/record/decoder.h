/* The decoder's insides, so that the sampler can decode without a call. */
#ifndef RECORD_DECODER_H
#define RECORD_DECODER_H

#include "base/array.h"
#include "base/map.h"
#include "record/layout.h"

#include <perftap/decoder.h>

enum { BATCH_SIZE = 64, ID_CACHE_SIZE = 64 };

/* What follows the head in the samples of every event. */
enum batch_tail { TAIL_NONE, TAIL_CALLCHAIN, TAIL_ANY };

struct cached_id {
    uint64_t id;
    struct layout *layout;
};

/*
 * The usual head has IP, TID and TIME, and at most two more words. Moving those three, and then the
 * last two words whichever they are, decodes it with no test of its fields.
 */
struct usual_head {
    bool applies;
    uint16_t next_to_last, last; /* Where those two words go in a `struct decoded`. */
};

/* What batch.c knows of a decoder's events. */
struct batch_plan {
    struct layout *model; /* The first event that samples, or NULL. */
    size_t sampling_events;
    struct usual_head head;
    enum batch_tail tail;
    bool is_live; /* The kernel wrote the records, so an event with no period has no samples. */
    size_t rows;
    struct cached_id ids[ID_CACHE_SIZE];
};

struct ptap_decoder {
    /* Where records have their id, from the start of a sample and the end of any other, or 0. */
    size_t sample_id_offset, trailer_id_offset;
    uint64_t last_id;
    struct layout *last; /* The layout of `last_id`. */
    struct layout
        *fallback; /* For an id that is absent or unknown: the only event, or `unknown`. */
    ARRAY(struct layout *) layouts;
    struct map ids; /* To an index in `layouts`, plus 1. */
    bool swapped;
    bool samples_differ;  /* So a sample cannot be decoded without knowing its event. */
    struct decoded other; /* The last record that was not a sample. */
    struct layout unknown;
    struct batch_plan plan;
    uint64_t aligned[(UINT16_MAX + 1) / WORD]; /* A swapped or misaligned record. */
};

/* Decodes a whole record: aligned, in native order, and of the size that its header gives. */
int ptap_decoder_decode_native(struct ptap_decoder *decoder, const uint8_t *bytes,
                               const struct ptap_record **record, struct ptap_error *error);

/* The same, with a short way for a sample of the same event as the last record. */
static inline int decoder_decode(struct ptap_decoder *decoder, const uint8_t *bytes, size_t size,
                                 const struct ptap_record **record, struct ptap_error *error)
{
    struct layout *layout = decoder->last;
    const size_t offset = decoder->sample_id_offset;
    if (unlikely(
            load_u32(bytes) != PERF_RECORD_SAMPLE || layout == &decoder->unknown ||
            (offset && (size < offset + WORD || load_u64(bytes + offset) != decoder->last_id))))
        return ptap_decoder_decode_native(decoder, bytes, record, error);
    *record = &layout->decoded.record;
    return decode_sample(layout, &layout->decoded, bytes, size, error);
}

#endif
