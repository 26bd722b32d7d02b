#include "record/read.h"

#include <errno.h>

bool ptap_read_decode(struct ptap_read *read, struct cursor *cursor, uint64_t format)
{
    const bool group = format & PERF_FORMAT_GROUP;
    read->format = format;
    read->words = (const void *)cursor->at;
    /* The first word is a group's size, or a lone event's value. */
    const uint64_t first = cursor_u64(cursor);
    read->count = group ? first : 1;
    read->time_enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(cursor) : 0;
    read->time_running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? cursor_u64(cursor) : 0;
    if (group)
        cursor_array(cursor, read->count, read_value_words(format) * sizeof(uint64_t));
    else
        cursor_array(cursor, read_value_words(format) - 1, sizeof(uint64_t));
    return !cursor->failed;
}

int ptap_read_get(const struct ptap_read *read, size_t index, struct ptap_read_value *value)
{
    if (index >= read->count)
        return -ERANGE;
    const uint64_t format = read->format;
    const uint64_t *next = read->words + 1 + read_time_words(format);
    next += index * read_value_words(format);
    value->value = format & PERF_FORMAT_GROUP ? *next++ : read->words[0];
    value->id = format & PERF_FORMAT_ID ? *next++ : 0;
    value->lost = format & PTAP_FORMAT_LOST ? *next : PTAP_UNKNOWN;
    return 0;
}
