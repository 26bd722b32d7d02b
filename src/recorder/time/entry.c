#include "recorder/time/entry.h"

#include <endian.h>
#include <errno.h>

struct stored_time_entry {
    uint64_t time, span, amount, in_kernel;
    uint32_t pid, tid;
    uint8_t kind, flags;
    uint16_t word_count, names_size, cause;
};

_Static_assert(sizeof(struct stored_time_entry) + MOST_TIME_WORDS * sizeof(uint64_t) +
                       LARGEST_TIME_NAMES <=
                   LARGEST_OWN_BODY,
               "an entry fits in a record");

void ptap_time_entry_encode(const struct time_entry *entry, void *room)
{
    const struct stored_time_entry stored = {
        .time = htole64(entry->time),
        .span = htole64(entry->span),
        .amount = htole64(entry->amount),
        .in_kernel = htole64(entry->in_kernel),
        .pid = htole32(entry->pid),
        .tid = htole32(entry->tid),
        .kind = entry->kind,
        .flags = entry->flags,
        .word_count = htole16((uint16_t)entry->word_count),
        .names_size = htole16((uint16_t)entry->names_size),
        .cause = htole16(entry->cause),
    };
    const struct own_record_head head = own_record_head(
        OWN_KIND_TIME, sizeof stored + entry->word_count * sizeof(uint64_t) + entry->names_size);
    memset((char *)room + head.header.size - sizeof(uint64_t), 0, sizeof(uint64_t));
    uint64_t *word = mempcpy(mempcpy(room, &head, sizeof head), &stored, sizeof stored);
    for (size_t i = 0; i < entry->word_count; i++)
        *word++ = htole64(entry->words[i]);
    if (entry->names_size > 0)
        memcpy(word, entry->names, entry->names_size);
}

int ptap_time_entry_decode(const void *bytes, uint32_t type, size_t size, struct time_entry *entry,
                           uint64_t words[MOST_TIME_WORDS])
{
    struct cursor body;
    if (!own_timed_body(bytes, type, size, OWN_KIND_TIME, &body))
        return 0;
    entry->time = cursor_u64(&body);
    entry->span = cursor_u64(&body);
    entry->amount = cursor_u64(&body);
    entry->in_kernel = cursor_u64(&body);
    entry->pid = cursor_u32(&body);
    entry->tid = cursor_u32(&body);
    entry->kind = cursor_u8(&body);
    entry->flags = cursor_u8(&body);
    entry->word_count = cursor_u16(&body);
    entry->names_size = cursor_u16(&body);
    entry->cause = cursor_u16(&body);
    if (entry->word_count > MOST_TIME_WORDS || entry->names_size > LARGEST_TIME_NAMES)
        return -EBADMSG;
    for (size_t i = 0; i < entry->word_count; i++)
        words[i] = cursor_u64(&body);
    entry->words = words;
    entry->names = cursor_bytes(&body, entry->names_size);
    /* Nearly a day, where a recorder makes entries each second. */
    const uint64_t longest = UINT64_C(1) << 46;
    if (body.failed || (entry->names_size > 0 && entry->names[entry->names_size - 1] != '\0') ||
        entry->amount > longest || entry->in_kernel > entry->amount || entry->span > entry->time)
        return -EBADMSG;
    return entry->kind < TIME_KIND_COUNT;
}
