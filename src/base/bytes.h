/* Integers at any alignment, and the bits within them. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline uint16_t load_u16(const void *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* `size` is 1, 2, 4 or 8, here and below. A copy of unknown size is slow, so the usual are apart.
 */
static inline uint64_t load_unsigned(const void *at, size_t size)
{
    if (size == sizeof(uint64_t))
        return load_u64(at);
    if (size == sizeof(uint32_t))
        return load_u32(at);
    uint64_t value = 0;
    memcpy((uint8_t *)&value + (HOST_IS_BIG_ENDIAN ? sizeof value - size : 0), at, size);
    return value;
}

static inline void store_unsigned(void *at, size_t size, uint64_t value)
{
    if (size == sizeof(uint64_t))
        memcpy(at, &value, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(at, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    else
        memcpy(at, (const uint8_t *)&value + (HOST_IS_BIG_ENDIAN ? sizeof value - size : 0), size);
}

static inline uint64_t swap_unsigned(uint64_t value, size_t size)
{
    return __builtin_bswap64(value) >> (64 - 8 * size);
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* C bit fields fill a word from its low end, or on a big-endian machine from its high end. */
static inline unsigned bit_field_shift(unsigned word_size, unsigned first, unsigned width)
{
    return HOST_IS_BIG_ENDIAN ? 8 * word_size - first - width : first;
}

enum {
    CACHE_LINE = 64,
    /* Records. Each header tells where the next is, so without a guess every miss is waited for. */
    PREFETCH_AHEAD = 12,
};

/* Starts to load some bytes, which need not exist. */
static inline __attribute__((always_inline)) void prefetch_bytes(const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)bytes + at));
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

#endif
