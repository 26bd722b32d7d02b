/* Memory that lasts as long as its owner, and names kept once each. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/array.h"
#include "base/map.h"

struct arena {
    ARRAY(void *) blocks;
    char *unused;
    size_t unused_size;
    size_t size; /* Of all the blocks. */
    struct map names;
};

/* These return NULL when out of memory. The memory is zeroed, and equal names are one pointer. */
void *ptap_arena_allocate(struct arena *arena, size_t size);
const char *ptap_arena_name(struct arena *arena, const char *text, size_t length);
const char *ptap_arena_string(struct arena *arena, const char *text);

void ptap_arena_free(struct arena *arena);

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key);
}

#endif
