/*
 * A window that slides over a file or a pipe. Its bytes are in blocks, which time order can keep
 * without copying them. Files are read, since a mapped one that shrinks would raise SIGBUS.
 */
#ifndef FILE_READ_INPUT_H
#define FILE_READ_INPUT_H

#include <perftap/error.h>
#include <stdalign.h>
#include <stdbool.h>

/* It holds three of the largest records, and a few fit in a core's own cache. */
enum { BLOCK_SIZE = 256 << 10 };
/* A block that was read ahead takes the first part of a record from the block before it. */
enum { BLOCK_HEADROOM = (64 << 10) + sizeof(uint64_t) };

struct block_pool {
    struct input_block *spare;
    size_t used;
    struct ahead *ahead; /* NULL unless a thread reads ahead for one of its inputs. */
};

struct input_block {
    struct block_pool *pool;
    struct input_block *next_spare;
    size_t users;
    alignas(uint64_t) uint8_t bytes[BLOCK_HEADROOM + BLOCK_SIZE];
};

struct input {
    const uint8_t *at; /* The bytes from here to `end` are yet to be taken. */
    uint8_t *end;
    struct input_block *block;
    struct block_pool *pool;
    const char *name;
    uint64_t end_offset; /* Where `end` is in the file. */
    uint64_t limit;      /* It reads no further than this offset. */
    int fd;
    bool seekable;
    bool waits; /* Even if the descriptor does not block. */
};

/* Returns NULL when out of memory. */
struct input_block *ptap_block_take(struct block_pool *pool);

static inline void block_release(struct input_block *block)
{
    if (!block || --block->users > 0)
        return;
    block->next_spare = block->pool->spare;
    block->pool->spare = block;
    block->pool->used--;
}

/* Frees the blocks that are not in use. */
void ptap_block_pool_free(struct block_pool *pool);

static inline size_t input_left(const struct input *input)
{
    return (size_t)(input->end - input->at);
}

static inline size_t input_room(const struct input *input)
{
    return input->block ? (size_t)(input->block->bytes + sizeof input->block->bytes - input->end)
                        : 0;
}

static inline uint64_t input_offset(const struct input *input)
{
    return input->end_offset - input_left(input);
}

/* Drops what a seekable input has in view, and goes on at `offset`. */
static inline void input_seek(struct input *input, uint64_t offset)
{
    block_release(input->block);
    input->block = NULL;
    input->at = input->end = NULL;
    input->end_offset = offset;
}

/* Makes room for `size` bytes from `at`, at most a block. It may move the bytes in view. */
int ptap_input_reserve(struct input *input, size_t size, struct ptap_error *error);

/* Reads until `size` bytes are in view. Returns 1, or 0 if the input ends first. */
int ptap_input_need(struct input *input, size_t size, struct ptap_error *error);

#endif
