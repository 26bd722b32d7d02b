/* The numbers and strings of perf.data, put in a buffer. */
#ifndef FILE_BUFFER_H
#define FILE_BUFFER_H

#include "base/buffer.h"
#include "base/bytes.h"

static inline void put_u32(struct buffer *buffer, uint64_t value)
{
    put_bytes(buffer, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static inline void put_u64(struct buffer *buffer, uint64_t value)
{
    put_bytes(buffer, &value, sizeof value);
}

/* Fills in a count that was put before it was known. */
static inline void patch_u32(struct buffer *buffer, size_t at, uint64_t value)
{
    if (!buffer->failed)
        store_unsigned(buffer->items + at, sizeof(uint32_t), value);
}

/* perf measures a string by this padding, and not by its length, in process_cpu_topology(). */
static inline size_t padded_length(const char *text)
{
    return (size_t)align_up(strlen(text) + 1, 64);
}

static inline void put_padded(struct buffer *buffer, const char *text, size_t size)
{
    put_bytes(buffer, text, strlen(text));
    put_bytes(buffer, NULL, size - strlen(text));
}

/* A string of a feature. */
static inline void put_string(struct buffer *buffer, const char *text)
{
    put_u32(buffer, padded_length(text));
    put_padded(buffer, text, padded_length(text));
}

#endif
