#include "profile/model/table.h"

enum { FEWEST_SLOTS = 64 };

bool ptap_table_grow(struct table_index *index, const void *rows, size_t count, size_t row_size,
                     size_t key_size)
{
    struct table_index grown = {.capacity = FEWEST_SLOTS};
    while (grown.capacity <= 2 * count)
        grown.capacity *= 2;
    if (!(grown.slots = calloc(grown.capacity, sizeof *grown.slots)))
        return false;
    free(index->slots);
    for (size_t row = 0; row < count; row++) {
        size_t at = table_home(&grown, (const char *)rows + row * row_size, key_size);
        while (grown.slots[at] != 0)
            at = (at + 1) & (grown.capacity - 1);
        grown.slots[at] = (uint32_t)row + 1;
    }
    *index = grown;
    return true;
}
