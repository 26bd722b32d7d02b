/* The stack of a thread that is blocked, of whose registers /proc gives only two. */
#ifndef STACKS_UNWIND_BLOCKED_H
#define STACKS_UNWIND_BLOCKED_H

#include <perftap/stacks.h>

struct blocked_thread {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t sp, pc;
    const void *stack; /* From `sp` up. Without one, the callchain is the pc alone. */
    size_t stack_size;
};

/* Does what ptap_stacks_callchain() does for a sample. */
int ptap_unwind_blocked(struct ptap_stacks *stacks, const struct blocked_thread *thread,
                        const uint64_t **callchain, size_t *count, struct ptap_error *error);

#endif
