#include "stacks/binary/cache.h"
#include "base/clock.h"
#include "base/limits.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Later binaries are opened anew for each part, which leaves the host its descriptors. */
    KEPT_DESCRIPTORS = 64,
    /* Most programs that a long recording meets never run again, so its cache starts small. */
    FIRST_LIVE_ALLOWANCE = 8 << 20,
    MOST_HASHED_NAMES = 4 << 20,
};

bool ptap_cache_open(struct cache_user *user, bool is_live)
{
    struct binary_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return false;
    *cache = (struct binary_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .user_count = 1,
        .by_use = TAILQ_HEAD_INITIALIZER(cache->by_use),
        .allowance = is_live ? FIRST_LIVE_ALLOWANCE : LIMIT_BINARIES_MEMORY,
        .ceiling = SIZE_MAX,
        .spare_descriptors = is_live ? 0 : KEPT_DESCRIPTORS,
    };
    *user = (struct cache_user){cache};
    return true;
}

static struct binary_cache *visit(struct cache_user *user)
{
    if (!user->is_visiting) {
        pthread_mutex_lock(&user->cache->lock);
        user->cache->visit++;
        user->is_visiting = true;
    }
    return user->cache;
}

void ptap_cache_share(struct cache_user *user, const struct cache_user *other)
{
    ptap_cache_close(user);
    user->cache = other->cache;
    visit(user)->user_count++;
    cache_leave(user);
}

void ptap_cache_close(struct cache_user *user)
{
    struct binary_cache *cache = user->cache;
    if (!cache)
        return;
    const bool is_last = --visit(user)->user_count == 0;
    pthread_mutex_unlock(&cache->lock);
    *user = (struct cache_user){0};
    if (!is_last)
        return;
    for (size_t i = 0; i < cache->by_key.capacity; i++)
        ptap_binary_close((void *)(uintptr_t)cache->by_key.slots[i].value);
    ptap_map_free(&cache->by_key);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* NOLINTNEXTLINE(misc-no-recursion): a binary, its debug file, and the files that that names. */
static void use(struct binary_cache *cache, struct binary *binary)
{
    struct cache_entry *entry = &binary->cached;
    if (entry->last_visit == cache->visit)
        return;
    entry->last_visit = cache->visit;
    TAILQ_REMOVE(&cache->by_use, binary, cached.link);
    TAILQ_INSERT_HEAD(&cache->by_use, binary, cached.link);
    for (size_t i = 0; i < entry->held.count; i++)
        use(cache, entry->held.items[i]);
}

struct binary *ptap_cache_find(struct cache_user *user, uint64_t key)
{
    struct binary *binary = map_get_pointer(&visit(user)->by_key, key);
    if (binary)
        use(user->cache, binary);
    return binary;
}

/* GNU ld leaves .strtab out of a build id, so renaming a static function does not change it. */
static uint64_t hash_names(uint64_t hash, struct binary *binary)
{
    uint8_t block[4096];
    const uint64_t size = MIN(binary->strtab_size, MOST_HASHED_NAMES);
    for (uint64_t at = 0; at < size; at += sizeof block) {
        const size_t length = (size_t)MIN(sizeof block, size - at);
        if (!ptap_binary_read(binary, binary->strtab_offset + at, block, length))
            break;
        hash = ptap_hash_bytes(hash, block, length);
    }
    return hash + binary->strtab_size;
}

/*
 * Stripping a file leaves its build id, so the size tells the forms of one build apart. The cache's
 * address seeds the hash, so that files cannot be made to collide.
 */
static uint64_t key_of(const struct binary_cache *cache, struct binary *binary)
{
    const struct stat *status = &binary->status;
    const uint64_t seed = hash_mix((uintptr_t)cache) + (uint64_t)status->st_size;
    const uint64_t file[] = {status->st_dev, status->st_ino, nanoseconds_of(status->st_mtim),
                             nanoseconds_of(status->st_ctim)};
    const struct build_id *id = &binary->build_id;
    const uint64_t hash = id->size > 0
                              ? hash_names(ptap_hash_bytes(seed, id->bytes, id->size), binary)
                              : ptap_hash_bytes(seed, file, sizeof file);
    return hash | 1;
}

static void give_back_descriptor(struct binary_cache *cache, struct binary *binary)
{
    cache->spare_descriptors += binary->cached.has_descriptor;
    binary->cached.has_descriptor = false;
}

int ptap_cache_add(struct cache_user *user, struct binary **binary)
{
    struct binary_cache *cache = visit(user);
    struct binary *added = *binary;
    const uint64_t key = key_of(cache, added);
    if ((*binary = ptap_cache_find(user, key))) {
        give_back_descriptor(cache, *binary);
        ptap_binary_take_file(*binary, added);
    } else if (ptap_map_put(&cache->by_key, key, (uintptr_t)added)) {
        added->cached = (struct cache_entry){.key = key, .last_visit = cache->visit};
        TAILQ_INSERT_HEAD(&cache->by_use, added, cached.link);
        *binary = added;
    } else {
        ptap_binary_close(added);
        return -ENOMEM;
    }
    if (!(*binary)->has_path)
        return 0;
    if (((*binary)->cached.has_descriptor = cache->spare_descriptors > 0))
        cache->spare_descriptors--;
    else
        ptap_binary_let_go(*binary);
    return 0;
}

bool ptap_cache_hold(struct binary *binary, struct binary *held)
{
    if (!array_push(&binary->cached.held, held))
        return false;
    held->cached.holder_count++;
    return true;
}

/* What had to be read a second time shows that the allowance is too small for the work. */
static void count_memory(struct binary_cache *cache, struct binary *binary)
{
    struct cache_entry *entry = &binary->cached;
    const size_t memory = ptap_binary_memory(binary);
    if (memory <= entry->memory)
        return;
    cache->memory += memory - entry->memory;
    if (entry->was_closed_before)
        cache->allowance = MIN(cache->allowance + (memory - entry->memory), LIMIT_BINARIES_MEMORY);
    entry->memory = memory;
    if (!cache->largest || memory > cache->largest->cached.memory)
        cache->largest = binary;
}

static void evict(struct binary_cache *cache, struct binary *binary)
{
    struct cache_entry *entry = &binary->cached;
    for (size_t i = 0; i < entry->held.count; i++)
        entry->held.items[i]->cached.holder_count--;
    cache->memory -= entry->memory;
    give_back_descriptor(cache, binary);
    ptap_map_remove(&cache->by_key, entry->key);
    TAILQ_REMOVE(&cache->by_use, binary, cached.link);
    ptap_binary_close(binary);
}

/* With less than a live cache starts with, the same few binaries would be read over and over. */
static bool is_too_full(const struct binary_cache *cache)
{
    const size_t ceiling = cache->ceiling;
    return cache->largest && cache->memory - cache->largest->cached.memory >
                                 MIN(cache->allowance, MAX(ceiling, FIRST_LIVE_ALLOWANCE));
}

/* A held binary comes before its holder in the queue, and so is free by the time it is reached. */
static void trim(struct binary_cache *cache)
{
    struct binary *binary = TAILQ_LAST(&cache->by_use, binary_queue);
    while (binary && binary->cached.last_visit != cache->visit && is_too_full(cache)) {
        struct binary *newer = TAILQ_PREV(binary, binary_queue, cached.link);
        if (binary != cache->largest && binary->cached.holder_count == 0)
            evict(cache, binary);
        binary = newer;
    }
}

void ptap_cache_end_visit(struct cache_user *user)
{
    struct binary_cache *cache = user->cache;
    for (struct binary *binary = TAILQ_FIRST(&cache->by_use);
         binary && binary->cached.last_visit == cache->visit;
         binary = TAILQ_NEXT(binary, cached.link))
        count_memory(cache, binary);
    trim(cache);
    user->is_visiting = false;
    pthread_mutex_unlock(&cache->lock);
}
