/*
 * An array of rows in which no two have the same key, and a row is found by its key. The key is the
 * first bytes of the row, and has no padding. A zeroed table is empty.
 */
#ifndef PROFILE_MODEL_TABLE_H
#define PROFILE_MODEL_TABLE_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/map.h"

#include <stdlib.h>

/* In place of a row's number: there is none, or there was no memory for it. */
#define NO_ROW UINT32_MAX

struct table_index {
    uint32_t *slots; /* A row's number + 1, or 0. At most half are used. */
    size_t capacity;
    size_t branches; /* In a tree, the rows that it has. */
};

#define TABLE(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
        struct table_index index; \
    }

/* The index's address seeds the hash, so that a file cannot be made of keys that all collide. */
static inline size_t table_home(const struct table_index *index, const void *key, size_t key_size)
{
    return (size_t)ptap_hash_bytes((uintptr_t)index->slots, key, key_size) & (index->capacity - 1);
}

/* Makes room for one more row. False when out of memory. */
bool ptap_table_grow(struct table_index *index, const void *rows, size_t count, size_t row_size,
                     size_t key_size);

static inline __attribute__((always_inline)) uint32_t
table_add_row(struct table_index *index, void *rows, size_t *count, size_t row_size,
              const void *row, size_t key_size)
{
    if (unlikely(2 * *count >= index->capacity) &&
        !ptap_table_grow(index, rows, *count, row_size, key_size))
        return NO_ROW;
    size_t at = table_home(index, row, key_size);
    for (uint32_t slot; (slot = index->slots[at]) != 0; at = (at + 1) & (index->capacity - 1))
        if (memcmp((char *)rows + (slot - 1) * row_size, row, key_size) == 0)
            return slot - 1;
    memcpy((char *)rows + *count * row_size, row, row_size);
    index->slots[at] = (uint32_t)++ * count;
    return index->slots[at] - 1;
}

/* Returns the number of the row with the key of `*row`, which is added if it is new, or NO_ROW. */
#define table_add(table, row, key_size) \
    (array_reserve(table, (table)->count + 1) \
         ? table_add_row(&(table)->index, (table)->items, &(table)->count, sizeof *(table)->items, \
                         true ? (row) : (table)->items, key_size) \
         : NO_ROW)

/*
 * A tree is a table whose rows are a parent's number, or NO_ROW, and one more number. A stack's new
 * nodes come one after another, so most lie just behind their parent, and the index is spared them.
 */
struct __attribute__((may_alias)) tree_row {
    uint32_t parent, key;
};

bool ptap_tree_grow(struct table_index *index, const struct tree_row *rows, size_t count);

static inline uint32_t tree_add_row(struct table_index *index, struct tree_row *rows, size_t *count,
                                    struct tree_row row)
{
    const uint32_t behind = row.parent + 1;
    if (behind == *count)
        rows[(*count)++] = row;
    if (memcmp(&rows[behind], &row, sizeof row) == 0)
        return behind;
    if (unlikely(2 * index->branches >= index->capacity) && !ptap_tree_grow(index, rows, *count))
        return NO_ROW;
    size_t at = table_home(index, &row, sizeof row);
    for (uint32_t slot; (slot = index->slots[at]) != 0; at = (at + 1) & (index->capacity - 1))
        if (memcmp(&rows[slot - 1], &row, sizeof row) == 0)
            return slot - 1;
    rows[*count] = row;
    index->branches++;
    index->slots[at] = (uint32_t)++ * count;
    return index->slots[at] - 1;
}

/* As table_add(), for a table that nothing else adds to. */
#define tree_add(table, parent, key) \
    (array_reserve(table, (table)->count + 1) \
         ? tree_add_row(&(table)->index, (struct tree_row *)(table)->items, &(table)->count, \
                        (struct tree_row){parent, key}) \
         : NO_ROW)

/* Frees the index of a table that is complete. The next table_add() would build it again. */
#define table_drop_index(table) \
    (free((table)->index.slots), (table)->index = (struct table_index){0})
#define table_free(table) (free((table)->items), free((table)->index.slots))

/* Room that was never used takes no memory, and a growing index briefly takes half as much again.
 */
#define array_memory(array) ((array)->count * sizeof *(array)->items)
#define table_memory(table) (array_memory(table) + (table)->index.capacity * sizeof(uint32_t))

#endif
