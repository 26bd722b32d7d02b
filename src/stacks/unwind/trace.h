/* The unwinder's state, which is one thread's own. */
#ifndef STACKS_UNWIND_TRACE_H
#define STACKS_UNWIND_TRACE_H

#include "base/limits.h"
#include "stacks/process/processes.h"

/* The stack that is being made. */
struct trace {
    struct ptap_stack view;
    const struct ptap_record *record;
    struct process *process;
    bool wants_frames; /* Otherwise addresses outside binaries take no memory, and have NO_SITE. */
    bool is_judged;    /* An ending of PTAP_STACK_UNCHECKED is final, whatever the last frame. */
    int failure;
    uint32_t frames[LIMIT_STACK_DEPTH];
    uint64_t addresses[LIMIT_STACK_DEPTH];
    bool is_exact[LIMIT_STACK_DEPTH]; /* The thread stopped there; it is not a return address. */
    uint64_t callchain[2 * LIMIT_STACK_DEPTH + 3];
};

/* Returns the address by which a frame is named. A call may be the last instruction of its
 * function. */
static inline uint64_t trace_place(const struct trace *trace, size_t index)
{
    return trace->addresses[index] - (!trace->is_exact[index] && trace->addresses[index] > 0);
}

/* All that the commonest frame takes, by its address in a process, in half a cache line. */
struct shortcut {
    uint64_t address, generation;
    uint32_t site;
    int32_t cfa_offset;
    int16_t return_slot, fp_slot; /* In bytes. The second is 0 if the frame pointer is not saved. */
    bool is_from_fp;
};

enum { SHORTCUT_BITS = 13 };

/* callchain.c */
struct user_chain {
    const uint64_t *addresses; /* As the kernel found them by frame pointers. */
    size_t count;
    bool is_full; /* The kernel stopped at its depth limit. */
};

/* Adds the frames of a callchain, or only those before user code if `user` is to get the rest. */
enum ptap_stack_end ptap_callchain_read(struct ptap_stacks *stacks, const uint64_t *words,
                                        size_t count, struct user_chain *user);
/* Whether this library wrote it, and said how its stack ends. */
bool ptap_callchain_has_end(const uint64_t *words, size_t count);
/* Returns the number of words that it put in the trace's `callchain`. */
size_t ptap_callchain_write(struct trace *trace);
/* Tells how a stack ends, where frame pointers led to its last frame and no further. */
enum ptap_stack_end ptap_callchain_judge(struct ptap_stacks *stacks);

/* unwind.c: adds the user frames of the trace's sample, from its registers and stack. */
enum ptap_stack_end ptap_unwind(struct ptap_stacks *stacks, const struct user_chain *chain);
/* Adds the frames of a chain alone, with the caller that a leaf function keeps in a register. */
enum ptap_stack_end ptap_unwind_chain(struct ptap_stacks *stacks, const struct user_chain *chain);

/* branches.c: adds the user frames of a sample whose branch records are a call stack. */
enum ptap_stack_end ptap_unwind_branches(struct ptap_stacks *stacks,
                                         const struct user_chain *chain);

#endif
