/*
 * Text for the formats that write millions of lines, where printf() and a call of stdio for each
 * word would take most of the time.
 */
#ifndef PROFILE_FORMATS_TEXT_H
#define PROFILE_FORMATS_TEXT_H

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

static inline void put_text(struct buffer *text, const char *more)
{
    put_bytes(text, more, strlen(more));
}

/* Puts `fill` in front of it, up to `width` bytes. */
static inline void put_padded(struct buffer *text, const char *more, size_t size, size_t width,
                              char fill)
{
    const size_t padding = width - MIN(width, size);
    if (unlikely(!array_reserve(text, text->count + padding + size + 1))) {
        text->failed = true;
        return;
    }
    memset(text->items + text->count, fill, padding);
    memcpy(text->items + text->count + padding, more, size);
    text->count += padding + size;
}

static inline void put_digits(struct buffer *text, uint64_t value, unsigned base, size_t width,
                              char fill)
{
    char digits[sizeof "18446744073709551615"];
    size_t first = sizeof digits;
    do
        digits[--first] = "0123456789abcdef"[value % base];
    while ((value /= base) > 0);
    put_padded(text, digits + first, sizeof digits - first, width, fill);
}

static inline void put_signed(struct buffer *text, int64_t value, size_t width, char fill)
{
    char digits[sizeof "-9223372036854775808"];
    if (likely(value >= 0))
        put_digits(text, (uint64_t)value, 10, width, fill);
    else
        put_padded(text, digits, (size_t)snprintf(digits, sizeof digits, "%lld", (long long)value),
                   width, ' ');
}

/* Empties it into a file that is locked. False if it ran out of memory. */
static inline bool write_text_out(struct buffer *text, FILE *file)
{
    if (text->count > 0 && !text->failed)
        fwrite_unlocked(text->items, 1, text->count, file);
    text->count = 0;
    return !text->failed;
}

struct snippet {
    uint32_t start, size; /* The size is 0 until it is made. */
};

/* Pieces of text by number, which are made once and copied often. A zeroed set is empty. */
struct snippets {
    ARRAY(struct snippet) places; /* In `text`. */
    struct buffer text;
};

/* False if there is no such snippet yet. */
static inline bool put_snippet(struct buffer *text, const struct snippets *snippets, size_t number)
{
    if (number >= snippets->places.count || snippets->places.items[number].size == 0)
        return false;
    const struct snippet place = snippets->places.items[number];
    put_bytes(text, snippets->text.items + place.start, place.size);
    return true;
}

/* Keeps the end of `text`, from `start` on. Past a limit, it forgets the earlier snippets. */
void ptap_snippet_keep(struct snippets *snippets, size_t number, struct buffer *text, size_t start);
void ptap_snippets_free(struct snippets *snippets);

#endif
