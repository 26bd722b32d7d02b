/* Where an attr's records keep their fields, worked out once so that decoding is a few moves. */
#ifndef RECORD_LAYOUT_H
#define RECORD_LAYOUT_H

#include "base/attr.h"
#include "base/cursor.h"
#include "base/sample_format.h"
#include "record/sample_fields.h"

/* On a line of its own, so that a usual sample's members take as few lines of the cache as they
 * can. */
struct row_entry {
    _Alignas(CACHE_LINE) struct decoded decoded;
};

struct layout {
    /*
     * The last sample. Every sample of one attr fills the same members, so the others are set once
     * and nothing is cleared between samples.
     */
    struct decoded decoded;
    /* The head is the fields up to PERIOD, which are a word each. The tail is the rest. */
    uint8_t tail_count, trailer_words;
    bool only_callchain; /* The tail of most profiles, so it is decoded without a call. */
    uint16_t head_end;   /* From the start of the record. */
    const struct sample_field *tail[SAMPLE_FIELD_COUNT];
    struct row_entry *row; /* BATCH_SIZE more like `decoded`, or NULL until a batch needs them. */
    uint64_t batched;      /* How many samples have been decoded into the row. */
    union attr attr;
};

/* `attr` may be NULL, for records that come before any event is known. */
void ptap_layout_init(struct layout *layout, const struct perf_event_attr *attr, uint32_t event);

/* Where `bit` is in a record that is no sample, back from its end, or 0 if it is not in the
 * trailer. */
size_t ptap_layout_trailer_offset(uint64_t sample_type, uint64_t bit);

/* These take a whole record: aligned, in native order, and of the size that its header gives. */
int ptap_decode_sample_tail(const struct layout *layout, struct decoded *decoded,
                            const uint8_t *bytes, size_t size, struct ptap_error *error);
int ptap_decode_body(const struct layout *layout, struct decoded *decoded, const uint8_t *bytes,
                     struct ptap_error *error);

/* An array of words, which is refused if an earlier field's odd length has left it misaligned. */
static inline const uint64_t *cursor_words(struct cursor *cursor, uint64_t count, size_t item_size)
{
    if (unlikely((uintptr_t)cursor->at % WORD != 0)) {
        cursor_fail(cursor);
        return NULL;
    }
    return cursor_array(cursor, count, item_size);
}

static inline bool decode_callchain(struct ptap_sample *sample, struct cursor *cursor)
{
    const uint64_t count = cursor_u64(cursor);
    sample->callchain = cursor_words(cursor, count, WORD);
    sample->callchain_count = (size_t)count;
    return !cursor->failed;
}

static inline const uint8_t *move_word_if(uint64_t present, void *member, const uint8_t *at)
{
    if (!present)
        return at;
    memcpy(member, at, WORD);
    return at + WORD;
}

/*
 * Fills the header and the head, which the caller has seen to fit. The tests come out the same for
 * every sample, and so cost less than looking up where each word goes.
 */
static inline __attribute__((always_inline)) void
decode_sample_head(struct decoded *decoded, const uint8_t *bytes, uint64_t fields)
{
/* A word may span two members. */
#define MEMBER(name) ((uint8_t *)record + offsetof(struct ptap_record, name))
    enum { USUAL = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME };
    struct ptap_record *record = &decoded->record;
    struct ptap_sample *sample = &decoded->body.sample;
    const uint8_t *at = move_word_if(true, record, bytes);
    record->bytes = bytes;
    if (likely((fields & (USUAL | PERF_SAMPLE_IDENTIFIER)) == USUAL)) {
        at = move_word_if(true, &sample->ip, at);
        memcpy(MEMBER(pid), at, (size_t)2 * WORD);
        at += (size_t)2 * WORD;
    } else {
        at = move_word_if(fields & PERF_SAMPLE_IDENTIFIER, &record->id, at);
        at = move_word_if(fields & PERF_SAMPLE_IP, &sample->ip, at);
        at = move_word_if(fields & PERF_SAMPLE_TID, MEMBER(pid), at);
        at = move_word_if(fields & PERF_SAMPLE_TIME, &record->time, at);
    }
    at = move_word_if(fields & PERF_SAMPLE_ADDR, &sample->addr, at);
    if (unlikely(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU))) {
        at = move_word_if(fields & PERF_SAMPLE_ID, &record->id, at);
        at = move_word_if(fields & PERF_SAMPLE_STREAM_ID, &record->stream_id, at);
        at = move_word_if(fields & PERF_SAMPLE_CPU, MEMBER(cpu), at);
    }
    move_word_if(fields & PERF_SAMPLE_PERIOD, &sample->period, at);
#undef MEMBER
}

static inline int decode_sample(const struct layout *layout, struct decoded *decoded,
                                const uint8_t *bytes, size_t size, struct ptap_error *error)
{
    if (unlikely(size < layout->head_end))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "a SAMPLE record has %zu bytes, but its event's fields need %u", size,
                    layout->head_end);
    decode_sample_head(decoded, bytes, layout->attr.attr.sample_type);
    struct cursor tail = {.at = bytes + layout->head_end, .end = bytes + size};
    if (layout->tail_count == 0 ||
        (layout->only_callchain && decode_callchain(&decoded->body.sample, &tail)))
        return 0;
    return ptap_decode_sample_tail(layout, decoded, bytes, size, error);
}

#endif
