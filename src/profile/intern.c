#include "profile/intern.h"
#include "base/limits.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 128 << 10,
    MEMORY_PER_ITEM = 96, /* Its share of the list, the map and its owner's tables. */
};

static void *reserve(struct intern *intern, size_t size)
{
    size = (size_t)align_up(size, sizeof(uint64_t));
    if (size >= intern->unused_size) {
        const size_t block_size = MAX(4 * size, BLOCK_SIZE);
        void *block = malloc(block_size);
        if (!block || !array_push(&intern->blocks, block)) {
            free(block);
            return NULL;
        }
        intern->unused = block;
        intern->unused_size = block_size;
    }
    intern->unused += size;
    intern->unused_size -= size;
    return intern->unused - size;
}

int ptap_intern(struct intern *intern, const void *bytes, size_t size, struct ptap_error *error)
{
    /* The set's address seeds the hash, so that a file cannot be made of items that collide. */
    uint64_t hash = hash_bytes((uintptr_t)intern, bytes, size);
    for (uint64_t found; (found = map_get(&intern->ids, hash)) != 0; hash++) {
        const struct interned *item = &intern->list.items[found - 1];
        if (item->size == size && memcmp(item->bytes, bytes, size) == 0)
            return (int)(found - 1);
    }

    intern->memory += size + MEMORY_PER_ITEM;
    if (intern->memory > LIMIT_PROFILE_MEMORY)
        return fail_limit(error,
                          "the profile has over %d MiB of distinct stacks or names; keep to one "
                          "event, a few processes or a range of time",
                          LIMIT_PROFILE_MEMORY >> 20);
    void *copy = reserve(intern, size);
    const size_t id = intern->list.count;
    if (!copy || !array_reserve(&intern->list, id + 1) || !ptap_map_put(&intern->ids, hash, id + 1))
        return fail_memory(error);
    intern->list.items[intern->list.count++] = (struct interned){memcpy(copy, bytes, size), size};
    return (int)id;
}

void ptap_intern_free(struct intern *intern)
{
    for (size_t i = 0; i < intern->blocks.count; i++)
        free(intern->blocks.items[i]);
    free(intern->blocks.items);
    free(intern->list.items);
    ptap_map_free(&intern->ids);
    *intern = (struct intern){0};
}
