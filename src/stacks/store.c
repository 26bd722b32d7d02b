#include "stacks/store.h"
#include "base/bytes.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 64 << 10 };

void *ptap_store_allocate(struct store *store, size_t size)
{
    size = (size_t)align_up(size, sizeof(uint64_t));
    if (size > store->unused_size) {
        const size_t block_size = MAX(size, BLOCK_SIZE);
        char *block = calloc(1, block_size);
        if (!block || !array_push(&store->blocks, block)) {
            free(block);
            return NULL;
        }
        store->size += block_size;
        store->unused = block;
        store->unused_size = block_size;
    }
    void *memory = store->unused;
    store->unused += size;
    store->unused_size -= size;
    return memory;
}

uint64_t ptap_hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = hash_mix(seed + size);
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(sizeof word, size - at));
        hash = hash_mix(hash ^ word);
    }
    return hash;
}

const char *ptap_store_name(struct store *store, const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t key = ptap_hash_bytes((uintptr_t)store, text, length);
    for (const char *known; (known = map_get_pointer(&store->names, key)); key++)
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return known;
    char *name = ptap_store_allocate(store, length + 1);
    if (!name || !ptap_map_put(&store->names, key, (uintptr_t)name))
        return NULL;
    return memcpy(name, text, length);
}

const char *ptap_store_string(struct store *store, const char *text)
{
    return ptap_store_name(store, text, strlen(text));
}

void ptap_store_free(struct store *store)
{
    for (size_t i = 0; i < store->blocks.count; i++)
        free(store->blocks.items[i]);
    free(store->blocks.items);
    ptap_map_free(&store->names);
    *store = (struct store){0};
}
