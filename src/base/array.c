#include "base/array.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8 };

void *ptap_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    const size_t doubled = MAX(2 * *capacity, FIRST_CAPACITY), wanted = MAX(needed, doubled);
    void *grown = reallocarray(items, wanted, item_size);
    if (!grown)
        return items;
    *capacity = wanted;
    return grown;
}
