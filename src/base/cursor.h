/*
 * The one way to read untrusted bytes. A read past the end gives 0 or NULL and sets `failed`, which
 * stays set, so a parser may read a whole structure and check once.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/bytes.h"

struct cursor {
    const uint8_t *at, *end;
    bool swapped; /* The bytes are in the other byte order. */
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swapped)
{
    const uint8_t *start = bytes;
    return (struct cursor){.at = start, .end = size ? start + size : start, .swapped = swapped};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Steps over `count` items and returns the first. */
static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    if (unlikely(count > cursor_left(cursor) / item_size)) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *items = cursor->at;
    cursor->at += (size_t)count * item_size;
    return items;
}

static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    return cursor_array(cursor, size, 1);
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    if (unlikely(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return 0;
    }
    const uint64_t value = load_unsigned(cursor->at, size);
    cursor->at += size;
    return cursor->swapped ? swap_unsigned(value, size) : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, sizeof(uint64_t));
}

/* Steps over a string and its NUL. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const size_t left = cursor_left(cursor);
    return cursor_bytes(cursor, left ? strnlen((const char *)cursor->at, left) + 1 : 1);
}

#endif
