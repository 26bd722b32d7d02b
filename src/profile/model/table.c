#include "profile/model/table.h"

enum { FEWEST_SLOTS = 64 };

static bool make_room(struct table_index *index, size_t count)
{
    struct table_index grown = {.capacity = FEWEST_SLOTS};
    while (grown.capacity <= 2 * count)
        grown.capacity *= 2;
    if (!(grown.slots = allocate_slots(grown.capacity, sizeof *grown.slots)))
        return false;
    free(index->slots);
    *index = grown;
    return true;
}

static inline void put_row(struct table_index *index, size_t row, const void *key, size_t key_size)
{
    size_t at = table_home(index, key, key_size);
    while (index->slots[at] != 0)
        at = (at + 1) & (index->capacity - 1);
    index->slots[at] = (uint32_t)row + 1;
}

bool ptap_table_grow(struct table_index *index, const void *rows, size_t count, size_t row_size,
                     size_t key_size)
{
    if (!make_room(index, count))
        return false;
    for (size_t row = 0; row < count; row++)
        put_row(index, row, (const char *)rows + row * row_size, key_size);
    return true;
}

bool ptap_tree_grow(struct table_index *index, const struct tree_row *rows, size_t count)
{
    /* An index that was dropped, or never made, has not counted them. */
    size_t branches = index->branches;
    for (size_t row = 0; index->capacity == 0 && row < count; row++)
        branches += rows[row].parent + 1 != row;
    if (!make_room(index, branches))
        return false;
    index->branches = branches;
    for (size_t row = 0; row < count; row++)
        if (rows[row].parent + 1 != row)
            put_row(index, row, &rows[row], sizeof *rows);
    return true;
}
