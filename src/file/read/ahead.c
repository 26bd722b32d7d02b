#include "file/read/ahead.h"
#include "base/array.h"
#include "base/thread.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

struct read_request {
    struct input_block *block;
    uint8_t *bytes;
    uint64_t offset;
    size_t size;
    ssize_t got;
    int fd;
    bool is_done;
};

/* Requests are numbered. Only the input's thread takes and asks, but either thread may begin one.
 */
struct ahead {
    const struct input *input;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct read_request requests[BLOCKS_AHEAD];
    size_t taken, begun, asked;
    size_t depth; /* It grows with each block in a row, so that a file with seeks wastes little. */
    bool is_over;
};

static struct read_request *request_at(struct ahead *ahead, size_t number)
{
    return &ahead->requests[number % BLOCKS_AHEAD];
}

/* Does the next request, or else waits for a change. The lock is held. */
static void work_or_wait(struct ahead *ahead)
{
    if (ahead->begun == ahead->asked) {
        pthread_cond_wait(&ahead->changed, &ahead->lock);
        return;
    }
    struct read_request *request = request_at(ahead, ahead->begun++);
    pthread_mutex_unlock(&ahead->lock);
    const ssize_t got = pread(request->fd, request->bytes, request->size, (off_t)request->offset);
    pthread_mutex_lock(&ahead->lock);
    request->got = got;
    request->is_done = true;
    if (request == request_at(ahead, ahead->taken))
        pthread_cond_signal(&ahead->changed);
}

static void *run(void *context)
{
    struct ahead *ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_over)
        work_or_wait(ahead);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

void ptap_ahead_start(struct input *input)
{
    enum { STACK_SIZE = 256 << 10 };
    cpu_set_t cpus;
    if (!input->seekable || (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) < 2))
        return;
    struct ahead *ahead = malloc(sizeof *ahead);
    if (!ahead)
        return;
    *ahead = (struct ahead){input, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    if (start_quiet_thread(&ahead->thread, STACK_SIZE, run, ahead) == 0)
        input->pool->ahead = ahead;
    else
        free(ahead);
}

/* Returns the oldest request once it is done. The lock is held. */
static struct read_request take_oldest(struct ahead *ahead)
{
    const struct read_request *request = request_at(ahead, ahead->taken);
    while (!request->is_done)
        work_or_wait(ahead);
    ahead->taken++;
    return *request;
}

void ptap_ahead_cancel(struct block_pool *pool)
{
    struct ahead *ahead = pool->ahead;
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->asked > ahead->begun)
        block_release(request_at(ahead, --ahead->asked)->block);
    while (ahead->taken < ahead->asked)
        block_release(take_oldest(ahead).block);
    ahead->depth = 0;
    pthread_mutex_unlock(&ahead->lock);
}

void ptap_ahead_stop(struct block_pool *pool)
{
    struct ahead *ahead = pool->ahead;
    if (!ahead)
        return;
    ptap_ahead_cancel(pool);
    pthread_mutex_lock(&ahead->lock);
    ahead->is_over = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->thread, NULL);
    free(ahead);
    pool->ahead = NULL;
}

/* Each block is placed so that records stay aligned as the next one is. The lock is held. */
static void ask_for_more(struct ahead *ahead, const struct input *input)
{
    ahead->depth = MIN(ahead->depth + 1, BLOCKS_AHEAD);
    while (ahead->asked - ahead->taken < ahead->depth) {
        const struct read_request *last = request_at(ahead, ahead->asked - 1);
        const uint64_t offset =
            ahead->asked > ahead->taken ? last->offset + last->size : input->end_offset;
        struct input_block *block = offset < input->limit ? ptap_block_take(input->pool) : NULL;
        if (!block)
            break;
        const size_t start = BLOCK_HEADROOM - (input_offset(input) - offset) % sizeof(uint64_t);
        *request_at(ahead, ahead->asked++) =
            (struct read_request){block, block->bytes + start, offset,
                                  (size_t)MIN(BLOCK_SIZE, input->limit - offset), .fd = input->fd};
    }
}

bool ptap_ahead_take(struct input *input)
{
    struct ahead *ahead = input->pool->ahead;
    if (ahead->input != input)
        return false;
    const size_t left = input_left(input);
    if (ahead->taken < ahead->asked && request_at(ahead, ahead->taken)->offset != input->end_offset)
        ptap_ahead_cancel(input->pool);
    if (left > BLOCK_HEADROOM - sizeof(uint64_t))
        return false;

    pthread_mutex_lock(&ahead->lock);
    /* The thread is woken for several blocks at a time. */
    if (2 * (ahead->asked - ahead->taken) <= BLOCKS_AHEAD)
        ask_for_more(ahead, input);
    if (ahead->begun < ahead->asked && ahead->asked - ahead->taken > 1)
        pthread_cond_signal(&ahead->changed);
    const struct read_request next =
        ahead->taken < ahead->asked ? take_oldest(ahead) : (struct read_request){0};
    pthread_mutex_unlock(&ahead->lock);
    if (next.got <= 0) {
        block_release(next.block);
        return false;
    }
    if (left > 0)
        memcpy(next.bytes - left, input->at, left);
    block_release(input->block);
    input->block = next.block;
    input->at = next.bytes - left;
    input->end = next.bytes + next.got;
    input->end_offset += (uint64_t)next.got;
    return true;
}
