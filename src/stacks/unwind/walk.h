/* A walk up one sample's stack. */
#ifndef STACKS_UNWIND_WALK_H
#define STACKS_UNWIND_WALK_H

#include "stacks/stacks.h"

/* Of a frame record, which is the caller's frame pointer and then the return address. */
enum { RECORD_SIZE = 2 * WORD_SIZE };

/* What a step returns once `registers` are the caller's. Any other value ends the stack. */
#define STEPPED PTAP_STACK_UNCHECKED

struct walk {
    struct ptap_stacks *stacks;
    const struct arch *arch;
    struct ranges *mappings;
    struct window window;
    struct registers registers;
    bool is_exact;       /* The thread stopped at the pc, and is not returning to it. */
    bool sp_is_estimate; /* It is only known to be no higher than the true one. */
    bool takes_shortcuts, took_shortcut; /* They follow only the stack and frame pointers. */
};

static inline uint64_t stack_pointer(const struct walk *walk)
{
    return walk->registers.values[walk->arch->sp];
}

/* Returns an address without its signature, or 0 if no code is there. */
static inline uint64_t code_address(const struct walk *walk, uint64_t address)
{
    if (likely(ranges_find(walk->mappings, address - 1)) || ranges_find(walk->mappings, address))
        return address;
    for (const uint8_t *bits = walk->arch->address_bits; *bits; bits++)
        if (ranges_find(walk->mappings, (address & low_bits(*bits)) - 1))
            return address & low_bits(*bits);
    return 0;
}

/* Goes from the trace's last frame, whose site may be NULL, to its caller. */
enum ptap_stack_end ptap_walk_step(struct walk *walk, struct site *site);

#endif
