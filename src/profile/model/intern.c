#include "profile/model/intern.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 128 << 10,
    MEMORY_PER_ITEM = 192, /* Of the list, the map and its owner's tables, just as they double. */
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

    /* The end of a block goes unused, which for long items is up to a quarter. */
    const size_t memory = size + (size > BLOCK_SIZE / 32 ? size / 3 : 0) + MEMORY_PER_ITEM;
    const int result = intern->budget ? ptap_budget_spend(intern->budget, memory, error) : 0;
    if (result < 0)
        return result;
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
