/*
 * Bytes being put together. Running out of memory sets `failed`, which stays set, so that a whole
 * structure can be put and checked once. A zeroed one is empty, and free(buffer.items) ends it.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/array.h"
#include "base/bytes.h"

struct buffer {
    uint8_t *items;
    size_t count, capacity;
    bool failed;
};

/* Puts zeros for NULL. */
static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (unlikely(!array_reserve(buffer, buffer->count + size))) {
        buffer->failed = true;
        return;
    }
    if (bytes)
        memcpy(buffer->items + buffer->count, bytes, size);
    else
        memset(buffer->items + buffer->count, 0, size);
    buffer->count += size;
}

#endif
