#include "base/map.h"

#include <stdlib.h>

enum { FIRST_SLOT_COUNT = 16 };

static bool grow(struct map *map)
{
    struct map grown = {.capacity = map->capacity ? 2 * map->capacity : FIRST_SLOT_COUNT,
                        .count = map->count};
    grown.slots = allocate_slots(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value != 0)
            *map_find(&grown, map->slots[i].key) = map->slots[i];
    /* In this order, a child that another thread forks just now can still free the map. */
    struct map_slot *outgrown = map->slots;
    *map = grown;
    free(outgrown);
    return true;
}

bool ptap_map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (2 * map->count >= map->capacity && !map_get(map, key) && !grow(map))
        return false;
    struct map_slot *slot = map_find(map, key);
    map->count += slot->value == 0;
    *slot = (struct map_slot){key, value};
    return true;
}

void ptap_map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_find(map, key) - map->slots);
    /* Moves back each later key whose search would otherwise stop at the hole. */
    for (size_t next = (hole + 1) & mask; map->slots[next].value != 0; next = (next + 1) & mask) {
        if (((next - map_home(map, map->slots[next].key)) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void ptap_map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
