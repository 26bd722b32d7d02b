#include "file/read/input.h"
#include "base/array.h"
#include "base/error.h"
#include "file/read/ahead.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct input_block *ptap_block_take(struct block_pool *pool)
{
    struct input_block *block = pool->spare;
    if (block)
        pool->spare = block->next_spare;
    else if (!(block = malloc(sizeof *block)))
        return NULL;
    block->pool = pool;
    block->users = 1;
    pool->used++;
    return block;
}

void ptap_block_pool_free(struct block_pool *pool)
{
    while (pool->spare) {
        struct input_block *block = pool->spare;
        pool->spare = block->next_spare;
        free(block);
    }
}

int ptap_input_reserve(struct input *input, size_t size, struct ptap_error *error)
{
    const size_t left = input_left(input);
    if (left + input_room(input) >= size)
        return 0;
    struct input_block *old = input->block;
    struct input_block *block = old && old->users == 1 ? old : ptap_block_take(input->pool);
    if (!block)
        return fail_memory(error);
    uint8_t *start = block->bytes + BLOCK_HEADROOM;
    if (left > 0)
        memmove(start, input->at, left);
    if (block != old)
        block_release(old);
    input->block = block;
    input->at = start;
    input->end = start + left;
    return 0;
}

int ptap_input_need(struct input *input, size_t size, struct ptap_error *error)
{
    while (input_left(input) < size) {
        if (input->end_offset >= input->limit)
            return 0;
        if (input->pool->ahead && ptap_ahead_take(input))
            continue;
        const int result = ptap_input_reserve(input, size, error);
        if (result < 0)
            return result;
        const size_t wanted = (size_t)MIN(input_room(input), input->limit - input->end_offset);
        const ssize_t got = input->seekable
                                ? pread(input->fd, input->end, wanted, (off_t)input->end_offset)
                                : read(input->fd, input->end, wanted);
        if (got < 0 && errno == EAGAIN && input->waits) {
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
            continue;
        }
        if (got < 0)
            return fail_errno(error, "cannot read %s", input->name);
        if (got == 0)
            input->limit = input->end_offset;
        input->end += got;
        input->end_offset += (uint64_t)got;
    }
    return 1;
}
