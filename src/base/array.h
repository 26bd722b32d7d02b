/* Arrays that grow. A zeroed one is empty, and free(array.items) ends it. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))

#define ARRAY(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

/* Returns the items, moved if need be. Out of memory, it leaves them and `capacity` as they are. */
void *ptap_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `needed` items in all. False when out of memory. */
#define array_reserve(array, needed) \
    ((needed) <= (array)->capacity || \
     ((array)->items = ptap_array_grow((array)->items, &(array)->capacity, needed, \
                                       sizeof(__typeof__(*(array)->items))), \
      (needed) <= (array)->capacity))

/* Appends a value. False when out of memory. */
#define array_push(array, ...) \
    (array_reserve(array, (array)->count + 1) && \
     ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

#endif
