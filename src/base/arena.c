#include "base/arena.h"
#include "base/bytes.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 64 << 10 };

void *ptap_arena_allocate(struct arena *arena, size_t size)
{
    size = (size_t)align_up(size, sizeof(uint64_t));
    if (size > arena->unused_size) {
        const size_t block_size = MAX(size, BLOCK_SIZE);
        char *block = calloc(1, block_size);
        if (!block || !array_push(&arena->blocks, block)) {
            free(block);
            return NULL;
        }
        arena->size += block_size;
        arena->unused = block;
        arena->unused_size = block_size;
    }
    void *memory = arena->unused;
    arena->unused += size;
    arena->unused_size -= size;
    return memory;
}

const char *ptap_arena_name(struct arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t key = ptap_hash_bytes((uintptr_t)arena, text, length);
    for (const char *known; (known = map_get_pointer(&arena->names, key)); key++)
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return known;
    char *name = ptap_arena_allocate(arena, length + 1);
    if (!name || !ptap_map_put(&arena->names, key, (uintptr_t)name))
        return NULL;
    return memcpy(name, text, length);
}

const char *ptap_arena_string(struct arena *arena, const char *text)
{
    return ptap_arena_name(arena, text, strlen(text));
}

void ptap_arena_free(struct arena *arena)
{
    for (size_t i = 0; i < arena->blocks.count; i++)
        free(arena->blocks.items[i]);
    free(arena->blocks.items);
    ptap_map_free(&arena->names);
    *arena = (struct arena){0};
}
