/* Memory that lasts as long as its owner, and names kept once each. A zeroed store is empty. */
#ifndef STACKS_STORE_H
#define STACKS_STORE_H

#include "base/array.h"
#include "base/map.h"

struct store {
    ARRAY(void *) blocks;
    char *unused;
    size_t unused_size;
    size_t size; /* Of all the blocks. */
    struct map names;
};

/* These return NULL when out of memory. The memory is zeroed, and equal names are one pointer. */
void *ptap_store_allocate(struct store *store, size_t size);
const char *ptap_store_name(struct store *store, const char *text, size_t length);
const char *ptap_store_string(struct store *store, const char *text);

void ptap_store_free(struct store *store);

uint64_t ptap_hash_bytes(uint64_t seed, const void *bytes, size_t size);

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key);
}

#endif
