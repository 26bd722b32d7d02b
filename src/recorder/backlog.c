#include "recorder/backlog.h"
#include "base/bytes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>

enum {
    MOST_SPARES = 8, /* Enough that a steady recording allocates nothing. */
    FEWEST_BLOCKS = 4,
    SHARE_OF_MEMORY = 16,
};

/* Its bytes are a time, a record, a time, a record and so on. */
struct backlog_block {
    _Alignas(uint64_t) uint8_t bytes[BLOCK_SIZE];
    size_t used, untaken;
    struct backlog_block *next_spare;
};

static size_t item_size(const uint8_t *item)
{
    const uint8_t *record = item + sizeof(uint64_t);
    return sizeof(uint64_t) + load_u16(record + offsetof(struct perf_event_header, size));
}

void ptap_backlog_init(struct backlog *backlog)
{
    const uint64_t share = machine_memory() / SHARE_OF_MEMORY / BLOCK_SIZE;
    *backlog = (struct backlog){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .most_blocks = MAX(MIN(share, MOST_BLOCKS), FEWEST_BLOCKS)};
}

void ptap_backlog_free(struct backlog *backlog)
{
    for (uint64_t number = backlog->freed; number < backlog->handed_over; number++)
        free(backlog->blocks[number % MOST_BLOCKS]);
    while (backlog->spares) {
        struct backlog_block *spare = backlog->spares;
        backlog->spares = spare->next_spare;
        free(spare);
    }
    free(backlog->filling);
    free(backlog->heap.items);
    pthread_cond_destroy(&backlog->changed);
    pthread_mutex_destroy(&backlog->lock);
}

int ptap_backlog_make_room(struct backlog *backlog)
{
    if (backlog->filling)
        return 1;
    pthread_mutex_lock(&backlog->lock);
    while (backlog->handed_over - backlog->freed == backlog->most_blocks && !backlog->is_abandoned)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    const bool is_abandoned = backlog->is_abandoned;
    struct backlog_block *block = is_abandoned ? NULL : backlog->spares;
    if (block) {
        backlog->spares = block->next_spare;
        backlog->spare_count--;
    }
    pthread_mutex_unlock(&backlog->lock);
    if (is_abandoned)
        return 0;
    if (!block && !(block = malloc(sizeof *block)))
        return -ENOMEM;
    block->used = block->untaken = 0;
    backlog->filling = block;
    return 1;
}

void *ptap_backlog_room(const struct backlog *backlog)
{
    struct backlog_block *block = backlog->filling;
    const size_t start = block->used + sizeof(uint64_t);
    return start + LARGEST_RECORD_SIZE <= BLOCK_SIZE ? block->bytes + start : NULL;
}

void ptap_backlog_add(struct backlog *backlog, uint64_t time)
{
    struct backlog_block *block = backlog->filling;
    memcpy(block->bytes + block->used, &time, sizeof time);
    block->used += item_size(block->bytes + block->used);
    block->untaken++;
}

static void pass_on(struct backlog *backlog, uint64_t horizon, bool is_last)
{
    pthread_mutex_lock(&backlog->lock);
    if (backlog->filling && backlog->filling->used > 0) {
        backlog->blocks[backlog->handed_over++ % MOST_BLOCKS] = backlog->filling;
        backlog->filling = NULL;
    }
    backlog->handed_horizon = horizon;
    backlog->has_news = true;
    backlog->is_closed = is_last;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_broadcast(&backlog->changed);
}

void ptap_backlog_hand_over(struct backlog *backlog, uint64_t horizon)
{
    pass_on(backlog, horizon, false);
}

bool ptap_backlog_wants_more(struct backlog *backlog, bool is_overdue)
{
    pthread_mutex_lock(&backlog->lock);
    const bool is_idle = backlog->is_awaited && !backlog->has_news;
    const bool has_blocks = backlog->handed_over - backlog->freed < backlog->most_blocks / 2;
    pthread_mutex_unlock(&backlog->lock);
    return is_overdue ? is_idle || has_blocks : is_idle && has_blocks;
}

void ptap_backlog_close(struct backlog *backlog)
{
    pass_on(backlog, UINT64_MAX, true);
}

/* Whether the record at `at` goes on with the ascending run that has reached `time`. */
static bool continues_run(const struct backlog_block *block, size_t at, uint64_t time)
{
    return at < block->used && load_u64(block->bytes + at) >= time;
}

/*
 * Puts each ascending run of a block on the heap. An item's value is where the run's next record
 * is, which also keeps equal times in their order.
 */
static int index_block(struct backlog *backlog, uint64_t number)
{
    const struct backlog_block *block = backlog->blocks[number % MOST_BLOCKS];
    uint64_t time = 0;
    for (size_t at = 0; at < block->used; at += item_size(block->bytes + at)) {
        const bool starts_run = at == 0 || !continues_run(block, at, time);
        time = load_u64(block->bytes + at);
        if (!starts_run)
            continue;
        if (!array_reserve(&backlog->heap, backlog->heap.count + 1))
            return -ENOMEM;
        heap_push(backlog->heap.items, backlog->heap.count++,
                  (struct heap_item){time, number * BLOCK_SIZE + at});
    }
    return 0;
}

int ptap_backlog_wait(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->is_awaited = true;
    while (!backlog->has_news)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    backlog->is_awaited = false;
    backlog->has_news = false;
    backlog->horizon = backlog->handed_horizon;
    const uint64_t handed_over = backlog->handed_over;
    const bool is_closed = backlog->is_closed;
    pthread_mutex_unlock(&backlog->lock);

    for (; backlog->indexed < handed_over; backlog->indexed++)
        if (index_block(backlog, backlog->indexed) < 0)
            return -ENOMEM;
    return !is_closed;
}

static void free_oldest_block(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    struct backlog_block *block = backlog->blocks[backlog->freed++ % MOST_BLOCKS];
    if (backlog->spare_count < MOST_SPARES) {
        block->next_spare = backlog->spares;
        backlog->spares = block;
        backlog->spare_count++;
        block = NULL;
    }
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_broadcast(&backlog->changed);
    free(block);
}

static const void *take_oldest(struct backlog *backlog)
{
    if (backlog->heap.count == 0)
        return NULL;
    const struct heap_item oldest = backlog->heap.items[0];
    /* Past half the blocks, order gives way to progress, so that adding never waits for ever. */
    if (oldest.key > backlog->horizon &&
        backlog->indexed - backlog->freed <= backlog->most_blocks / 2)
        return NULL;
    struct backlog_block *block = backlog->blocks[oldest.value / BLOCK_SIZE % MOST_BLOCKS];
    const size_t at = oldest.value % BLOCK_SIZE, size = item_size(block->bytes + at);
    if (continues_run(block, at + size, oldest.key))
        heap_replace_top(
            backlog->heap.items, backlog->heap.count,
            (struct heap_item){load_u64(block->bytes + at + size), oldest.value + size});
    else
        heap_pop(backlog->heap.items, backlog->heap.count--);
    block->untaken--;
    return block->bytes + at + sizeof(uint64_t);
}

size_t ptap_backlog_take_many(struct backlog *backlog, const void **records, size_t most)
{
    while (backlog->freed < backlog->indexed &&
           backlog->blocks[backlog->freed % MOST_BLOCKS]->untaken == 0)
        free_oldest_block(backlog);
    size_t count = 0;
    while (count < most && (records[count] = take_oldest(backlog)))
        count++;
    return count;
}

const void *ptap_backlog_take(struct backlog *backlog)
{
    const void *record;
    return ptap_backlog_take_many(backlog, &record, 1) ? record : NULL;
}

void ptap_backlog_abandon(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->is_abandoned = true;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_broadcast(&backlog->changed);
}
