/* A walk up one sample's stack. */
#ifndef STACKS_UNWIND_WALK_H
#define STACKS_UNWIND_WALK_H

#include "stacks/stacks.h"

enum { LARGEST_FRAME = 16 << 20 }; /* A frame pointer further away is some other number. */

/* What a step returns once `registers` are the caller's. Any other value ends the stack. */
#define STEPPED PTAP_STACK_UNCHECKED

struct walk {
    struct ptap_stacks *stacks;
    const struct arch *arch; /* The process's. */
    struct ranges *mappings;
    struct window window;
    struct registers registers;
    uint64_t other_stack;  /* If not 0, the frames go on at this address, in a stack that was not
                              copied. */
    uint64_t signal_frame; /* The last that was stepped over. */
    bool is_exact;         /* The thread stopped at the pc, and is not returning to it. */
    bool sp_is_estimate;   /* It is only known to be no higher than the true one. */
    bool is_unchecked;     /* A step that nothing could confirm may have skipped a caller. */
    bool takes_shortcuts, took_shortcut; /* They follow only the stack and frame pointers. */
};

static inline uint64_t stack_pointer(const struct walk *walk)
{
    return walk->registers.values[walk->arch->sp];
}

/* A frame record is the caller's frame pointer and then the return address. */
static inline unsigned record_size(const struct arch *arch)
{
    return 2U * arch->word_size;
}

/* Returns an address without its signature or mode, or 0 if no code is there. */
static inline uint64_t code_address(const struct walk *walk, uint64_t address)
{
    if (walk->arch->guess_mode)
        address &= ~UINT64_C(1);
    if (likely(ranges_find(walk->mappings, address - 1)) || ranges_find(walk->mappings, address))
        return address;
    for (const uint8_t *bits = walk->arch->address_bits; *bits; bits++)
        if (ranges_find(walk->mappings, (address & low_bits(*bits)) - 1) ||
            ranges_find(walk->mappings, address & low_bits(*bits)))
            return address & low_bits(*bits);
    return 0;
}

/* unwind.c: adds the frame of the walk's registers, and all its callers. */
enum ptap_stack_end ptap_walk_on(struct walk *walk);

/*
 * steps.c: goes from the trace's last frame, whose site may be NULL, to its caller. A step that
 * fails has changed nothing.
 */
enum ptap_stack_end ptap_walk_step(struct walk *walk, struct site *site);
enum ptap_stack_end ptap_walk_step_by_offsets(struct walk *walk, const struct rule *rule);
enum ptap_stack_end ptap_walk_step_by_row(struct walk *walk, Dwarf_Frame *row);
/* False unless the kernel's signal frame is at the stack pointer, as `is_expected` by the code. */
bool ptap_walk_step_over_signal(struct walk *walk, bool is_expected);

/* guesses.c: the steps from code that has no table. They may move the sites. */
enum ptap_stack_end ptap_walk_guess(struct walk *walk, const struct site *site);
enum ptap_stack_end ptap_walk_step_by_frame_pointer(struct walk *walk);
/* Steps by a rule that no table gave, if it leads to the address after a call. */
enum ptap_stack_end ptap_walk_step_if_confirmed(struct walk *walk, const struct rule *rule);
/*
 * Go before 1.21 switches stacks and enters its write barrier without a frame record, so frame
 * pointers skip the function that asked for it. This adds that function, whose own return address
 * is given. False if it is not known which function that is.
 */
bool ptap_walk_add_skipped_caller(struct walk *walk, uint64_t return_address);
/* For assembly that has pushed a word or two which its table leaves out, as i386's memcpy does. */
bool ptap_walk_step_past_pushes(struct walk *walk, struct rule rule);
/*
 * False if a word cannot be a return address: no code is there, or its binary shows no call before
 * it. `target`, unless NULL, gets the address that was called, or 0 if that is not known.
 */
bool ptap_walk_follows_call(struct walk *walk, uint64_t word, uint64_t *target);

/* jit_steps.c: false unless a jitdump or the ways of the runtime tell how to step. */
bool ptap_walk_step_as_runtime_says(struct walk *walk);

/* recovery.c: steps from the trace's last frame, for which a register was not known. */
enum ptap_stack_end ptap_walk_recover(struct walk *walk, uint32_t site_number);
/* Returns where the function of the walk's frame starts in the process, or 0. */
uint64_t ptap_walk_function_start(const struct walk *walk, const struct site *site);

/* joins.c: adds the outer frames that the sample lacks, or else returns `cut`. */
enum ptap_stack_end ptap_join(const struct walk *walk, enum ptap_stack_end cut);
/* Is told of every other walk, once it has ended. */
void ptap_joins_remember(const struct walk *walk, enum ptap_stack_end end);

#endif
