/*
 * The binaries that have been read, which several handles and their threads may share.
 *
 * Files with the same build id, size and names are one binary, whatever their paths. The cache
 * closes the least recently used binaries when their tables take too much memory, so its users keep
 * a binary's key, and open the file again if the key finds nothing.
 *
 * libelf and libdw fill their tables as they are read, so a thread visits the cache alone. A binary
 * that it gets is its own until it leaves.
 */
#ifndef STACKS_BINARY_CACHE_H
#define STACKS_BINARY_CACHE_H

#include "stacks/binary/binary.h"

#include <pthread.h>
#include <stdatomic.h>

struct binary_cache {
    pthread_mutex_t lock;
    size_t user_count;
    struct map by_key;
    TAILQ_HEAD(binary_queue, binary) by_use; /* The most recently used is the first. */
    uint64_t visit;                          /* The number of the visit that is going on. */
    struct binary *largest;                  /* It stays, and does not count against `allowance`. */
    size_t memory, allowance;
    _Atomic size_t ceiling; /* What its users can spare. The allowance gives way to it. */
    size_t spare_descriptors;
};

/* One user's way in. */
struct cache_user {
    struct binary_cache *cache;
    bool is_visiting;
};

/*
 * A cache for processes that are running keeps no file open, which would keep its file system from
 * being unmounted and its space from being freed. False when out of memory.
 */
bool ptap_cache_open(struct cache_user *user, bool is_live);
/* Gives up the user's cache for that of `other`. */
void ptap_cache_share(struct cache_user *user, const struct cache_user *other);
void ptap_cache_close(struct cache_user *user);

/* These start a visit if need be. The first returns NULL if the binary has been closed. */
struct binary *ptap_cache_find(struct cache_user *user, uint64_t key);
/* Takes over a binary that has just been opened, and may give an equal one in its place. */
int ptap_cache_add(struct cache_user *user, struct binary **binary);

/* Keeps `held`, such as a debug file, for as long as `binary`. False when out of memory. */
bool ptap_cache_hold(struct binary *binary, struct binary *held);

/* Says how much of a budget is left for binaries. It holds from the next visit on. */
static inline void cache_set_ceiling(const struct cache_user *user, size_t ceiling)
{
    atomic_store_explicit(&user->cache->ceiling, ceiling, memory_order_relaxed);
}

void ptap_cache_end_visit(struct cache_user *user);

static inline void cache_leave(struct cache_user *user)
{
    if (user->is_visiting)
        ptap_cache_end_visit(user);
}

#endif
