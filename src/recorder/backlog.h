/*
 * The records that have left the rings and are not yet written. One thread adds them as they come,
 * and another takes them in time order, so that a slow step in writing costs memory and no samples.
 */
#ifndef RECORDER_BACKLOG_H
#define RECORDER_BACKLOG_H

#include "base/array.h"
#include "base/heap.h"
#include "base/limits.h"

#include <pthread.h>
#include <unistd.h>

enum {
    LARGEST_RECORD_SIZE = 65528,
    BLOCK_SIZE = 1 << 20,
    MOST_BLOCKS = LIMIT_BACKLOG_SIZE / BLOCK_SIZE,
};

static inline uint64_t machine_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

struct backlog_block;

/* Blocks are numbered as they are handed over, and freed in the same order. */
struct backlog {
    /* The adding thread's. */
    struct backlog_block *filling;
    uint64_t most_blocks; /* Fewer than MOST_BLOCKS on a small machine. It never changes. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct backlog_block *blocks[MOST_BLOCKS];
    struct backlog_block *spares;
    size_t spare_count;
    uint64_t handed_over, freed;
    uint64_t handed_horizon;
    bool is_awaited, has_news, is_closed, is_abandoned;

    /* The taking thread's. */
    ARRAY(struct heap_item) heap;
    uint64_t indexed, horizon;
};

void ptap_backlog_init(struct backlog *backlog);
void ptap_backlog_free(struct backlog *backlog);

/* Waits until a record can be added. Returns 1, or 0 if nothing is taken any more, or -ENOMEM. */
int ptap_backlog_make_room(struct backlog *backlog);
/* Returns where a record of any size can be put, or NULL if it is time to hand over. */
void *ptap_backlog_room(const struct backlog *backlog);
/* Adds the record that was put there. */
void ptap_backlog_add(struct backlog *backlog, uint64_t time);
/* Passes on what was added. No record that is added later will have a time up to `horizon`. */
void ptap_backlog_hand_over(struct backlog *backlog, uint64_t horizon);
/* Whether to hand over a block that is not full. Too many such would leave no room for a burst. */
bool ptap_backlog_wants_more(struct backlog *backlog, bool is_overdue);
/* Passes on the rest, and the word that there is no more. */
void ptap_backlog_close(struct backlog *backlog);

/* Waits for the next handing over. Returns 1, or 0 if it was the last, or -ENOMEM. */
int ptap_backlog_wait(struct backlog *backlog);
/* Returns the oldest record that is due, which lasts until the next call, or NULL. */
const void *ptap_backlog_take(struct backlog *backlog);
/* The same for up to `most` records. Returns how many there are. */
size_t ptap_backlog_take_many(struct backlog *backlog, const void **records, size_t most);
/* Says that nothing more will be taken, so that the adding thread never waits for room again. */
void ptap_backlog_abandon(struct backlog *backlog);

#endif
