/* Work that takes more stack than the calling thread may have. */
#ifndef BASE_STACK_ROOM_H
#define BASE_STACK_ROOM_H

#include <perftap/error.h>
#include <stdbool.h>

/* Runs `work` on a thread with that much stack and no signals, and waits. False if it cannot. */
bool ptap_run_on_stack(size_t size, void *(*work)(void *context), void *context);

/* Returns what `work` does. It gets a thread of its own if this one has under 256 KiB left. */
int ptap_run_with_stack_room(int (*work)(void *context, struct ptap_error *error), void *context,
                             struct ptap_error *error);

#endif
