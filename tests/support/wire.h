/* Records built word by word, as the kernel's documentation gives them, without our encoder. */
#ifndef SUPPORT_WIRE_H
#define SUPPORT_WIRE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct wire {
    _Alignas(uint64_t) uint8_t bytes[UINT16_MAX + 1];
    size_t size;
    bool swapped; /* Writes integers in the other byte order. */
};

static inline void wire_store(const struct wire *wire, uint8_t *at, uint64_t value, size_t size)
{
    const bool big_endian = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != wire->swapped;
    for (size_t i = 0; i < size; i++)
        at[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

/* Each of these keeps the header's size true. */
static inline void wire_bytes(struct wire *wire, const void *bytes, size_t size)
{
    memcpy(wire->bytes + wire->size, bytes, size);
    wire->size += size;
    wire_store(wire, wire->bytes + offsetof(struct perf_event_header, size), wire->size, 2);
}

static inline void wire_integer(struct wire *wire, uint64_t value, size_t size)
{
    uint8_t bytes[sizeof value];
    wire_store(wire, bytes, value, size);
    wire_bytes(wire, bytes, size);
}

static inline void wire_u64(struct wire *wire, uint64_t value)
{
    wire_integer(wire, value, sizeof value);
}

static inline void wire_pair(struct wire *wire, uint32_t first, uint32_t second)
{
    wire_integer(wire, first, sizeof first);
    wire_integer(wire, second, sizeof second);
}

static inline void wire_pad(struct wire *wire)
{
    while (wire->size % sizeof(uint64_t) != 0)
        wire_bytes(wire, "", 1);
}

static inline void wire_string(struct wire *wire, const char *text)
{
    wire_bytes(wire, text, strlen(text) + 1);
    wire_pad(wire);
}

static inline void wire_begin(struct wire *wire, uint32_t type, uint16_t misc)
{
    wire->size = 0;
    wire_integer(wire, type, sizeof type);
    wire_integer(wire, misc, sizeof misc);
    wire_integer(wire, 0, sizeof(uint16_t));
}

static inline void wire_words(struct wire *wire, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wire_u64(wire, words[i]);
}

#define WIRE_WORDS(wire, ...) \
    wire_words(wire, (const uint64_t[]){__VA_ARGS__}, \
               sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* A seeded generator, so that a failure can be repeated. */
static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 32 | *state << 32;
}

static inline uint32_t random_below(uint64_t *state, uint64_t bound)
{
    return (uint32_t)((uint32_t)next_random(state) % bound);
}

#endif
