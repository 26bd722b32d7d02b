/* The shapes of attrs, features and perf's own records, for turning their byte order in place. */
#ifndef FILE_LAYOUTS_H
#define FILE_LAYOUTS_H

#include "base/cursor.h"

/* Turns the next integer and returns it. The cursor is a swapped one, over bytes that can change.
 */
static inline uint64_t turn_unsigned(struct cursor *cursor, size_t size)
{
    uint8_t *at = (uint8_t *)cursor->at;
    const uint64_t value = cursor_unsigned(cursor, size);
    if (!cursor->failed)
        store_unsigned(at, size, value);
    return value;
}

static inline void turn_rest(struct cursor *cursor, size_t size)
{
    while (cursor_left(cursor) >= size)
        turn_unsigned(cursor, size);
}

void ptap_turn_attr(void *attr, size_t size);

/* `cpus` is how many the recording has. An unknown feature stays as it is. */
void ptap_turn_feature(uint64_t feature, void *bytes, size_t size, uint64_t cpus);
bool ptap_can_turn_feature(uint32_t feature);

/* Turns the body of one of perf's own records. The decoder turns its header. */
void ptap_turn_own_record(uint32_t type, void *body, size_t size, uint64_t cpus);

#endif
