/* What a sample holds of a thread: its registers, and the innermost part of its stack. */
#ifndef STACKS_UNWIND_REGISTERS_H
#define STACKS_UNWIND_REGISTERS_H

#include "stacks/arch/arch.h"

struct registers {
    uint64_t pc;
    uint32_t known; /* Bit N: `values[N]` is right. */
    uint64_t values[MAX_REGISTERS];
};

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < MAX_REGISTERS && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

/* The copied part of a stack. */
struct window {
    const uint8_t *bytes;
    uint64_t start, size;
    uint8_t word_size;
    bool is_swapped; /* Its byte order is not this machine's. */
};

static inline struct window window_of(const struct arch *arch, const void *bytes, uint64_t start,
                                      uint64_t size)
{
    return (struct window){bytes, start, size, arch->word_size,
                           arch->is_big_endian != HOST_IS_BIG_ENDIAN};
}

/* Reads one of the process's words. */
static inline bool window_read(const struct window *window, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - window->start;
    if (offset >= window->size || window->size - offset < window->word_size)
        return false;
    const uint8_t *at = window->bytes + offset;
    const uint64_t word = window->word_size == sizeof word ? load_u64(at) : load_u32(at);
    *value = unlikely(window->is_swapped) ? swap_unsigned(word, window->word_size) : word;
    return true;
}

#endif
