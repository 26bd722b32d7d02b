#include "base/array.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8, LARGE_SIZE = 32 << 20 };

void *ptap_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    /* A large array moves without a copy, and its unused room would use up the address space. */
    const size_t more = *capacity * item_size < LARGE_SIZE ? *capacity : *capacity / 8;
    const size_t wanted = MAX(needed, MAX(*capacity + more, FIRST_CAPACITY));
    void *grown = reallocarray(items, wanted, item_size);
    if (!grown)
        return items;
    *capacity = wanted;
    return grown;
}
