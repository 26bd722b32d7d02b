/*
 * Reads a file's next blocks on a second thread, since the kernel's copying is up to half of the
 * work of making a profile. It only ever saves time: whatever it does not have, the input reads.
 */
#ifndef FILE_READ_AHEAD_H
#define FILE_READ_AHEAD_H

#include "file/read/input.h"

enum { BLOCKS_AHEAD = 6 };

/* Sets the `ahead` of the input's pool, if there is a second CPU and a thread can be had. */
void ptap_ahead_start(struct input *input);
void ptap_ahead_stop(struct block_pool *pool);

/* Moves the input on to the next block, if that has been read or asked for. */
bool ptap_ahead_take(struct input *input);
/* Forgets what has been asked for, as before a file is closed. */
void ptap_ahead_cancel(struct block_pool *pool);

#endif
