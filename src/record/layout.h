/* Where an attr's records keep their fields, worked out once so that decoding is a few moves. */
#ifndef RECORD_LAYOUT_H
#define RECORD_LAYOUT_H

#include "base/attr.h"
#include "base/cursor.h"
#include "record/sample_fields.h"

enum { MOST_HEAD_WORDS = 9 };

struct layout {
    /*
     * The last sample. Every sample of one attr fills the same members, so the others are set once
     * and nothing is cleared between samples.
     */
    struct decoded decoded;
    /* The head is the run of one-word fields that a sample starts with. The tail is the rest. */
    uint8_t head_words, tail_count, trailer_words;
    uint8_t head_offsets[MOST_HEAD_WORDS];
    bool only_callchain; /* The tail of most profiles, so it is decoded without a call. */
    uint16_t head_end;   /* From the start of the record. */
    const struct sample_field *tail[SAMPLE_FIELD_COUNT];
    union attr attr;
};

/* `attr` may be NULL, for records that come before any event is known. */
void ptap_layout_init(struct layout *layout, const struct perf_event_attr *attr, uint32_t event);

/* Where `bit` is in a sample, from its start, or 0 if it is not in the head. */
size_t ptap_layout_head_offset(uint64_t sample_type, uint64_t bit);
/* Where `bit` is in another record, back from its end, or 0 if it is not in the trailer. */
size_t ptap_layout_trailer_offset(uint64_t sample_type, uint64_t bit);

/* These take a whole record: aligned, in native order, and of the size that its header gives. */
int ptap_decode_sample_tail(struct layout *layout, const uint8_t *bytes, size_t size,
                            struct ptap_error *error);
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

/* Fills the header and the head, which the caller has seen to fit. */
static inline void decode_sample_head(struct layout *layout, const uint8_t *bytes)
{
    uint8_t *decoded = (uint8_t *)&layout->decoded;
    layout->decoded.record.bytes = bytes;
    memcpy(decoded, bytes, HEADER_SIZE);
#define MOVE(word) \
    memcpy(decoded + layout->head_offsets[(word)-1], bytes + (size_t)(word)*WORD, WORD)
    /* clang-format off */
    switch (layout->head_words) {
    case 9: MOVE(9); __attribute__((fallthrough));
    case 8: MOVE(8); __attribute__((fallthrough));
    case 7: MOVE(7); __attribute__((fallthrough));
    case 6: MOVE(6); __attribute__((fallthrough));
    case 5: MOVE(5); __attribute__((fallthrough));
    case 4: MOVE(4); __attribute__((fallthrough));
    case 3: MOVE(3); __attribute__((fallthrough));
    case 2: MOVE(2); __attribute__((fallthrough));
    case 1: MOVE(1); __attribute__((fallthrough));
    case 0: break;
    default: __builtin_unreachable();
    }
    /* clang-format on */
#undef MOVE
}

static inline int decode_sample(struct layout *layout, const uint8_t *bytes, size_t size,
                                struct ptap_error *error)
{
    if (unlikely(size < layout->head_end))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "a SAMPLE record has %zu bytes, but its event's fields need %u", size,
                    layout->head_end);
    decode_sample_head(layout, bytes);
    struct cursor tail = {.at = bytes + layout->head_end, .end = bytes + size};
    if (layout->tail_count == 0 ||
        (layout->only_callchain && decode_callchain(&layout->decoded.body.sample, &tail)))
        return 0;
    return ptap_decode_sample_tail(layout, bytes, size, error);
}

#endif
