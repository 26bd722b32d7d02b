/*
 * The entries in which a recording keeps its names, as docs/perf-data.md describes them. Each is a
 * tag, a size and a body. Numbers are unsigned LEB128, and strings end in a NUL.
 */
#ifndef STACKS_KEPT_ENTRIES_H
#define STACKS_KEPT_ENTRIES_H

#include "base/buffer.h"
#include "base/cursor.h"

enum entry_tag { ENTRY_PADDING, ENTRY_MODULE, ENTRY_FUNCTIONS, ENTRY_JIT_CODE };

/* The flags of ENTRY_JIT_CODE. */
enum { JIT_CODE_IS_LATE = 1 << 0 }; /* It names samples that came before it and had no name. */

enum { NUMBER_BITS = 7, NUMBER_GOES_ON = 1 << NUMBER_BITS };

static inline void put_number(struct buffer *buffer, uint64_t number)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= NUMBER_GOES_ON; number >>= NUMBER_BITS)
        bytes[size++] = (uint8_t)(number | NUMBER_GOES_ON);
    bytes[size++] = (uint8_t)number;
    put_bytes(buffer, bytes, size);
}

static inline void put_sized(struct buffer *buffer, const void *bytes, size_t size)
{
    put_number(buffer, size);
    put_bytes(buffer, bytes, size);
}

/* Puts NULL as an empty string. */
static inline void put_name(struct buffer *buffer, const char *name)
{
    put_bytes(buffer, name, name ? strlen(name) + 1 : 1);
}

static inline uint64_t cursor_number(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += NUMBER_BITS) {
        const uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte & ~NUMBER_GOES_ON) << shift;
        if (byte < NUMBER_GOES_ON)
            return number;
    }
    cursor_fail(cursor);
    return 0;
}

static inline struct cursor cursor_sized(struct cursor *cursor)
{
    const uint64_t size = cursor_number(cursor);
    const void *bytes = cursor_bytes(cursor, size);
    return cursor_over(bytes, cursor->failed ? 0 : (size_t)size, false);
}

#endif
