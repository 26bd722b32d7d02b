#include "print/output.h"
#include "print/message.h"

#include <perftap/text.h>
#include <stdlib.h>
#include <string.h>

char *escape_text(const char *text, size_t size, uint32_t flags)
{
    const size_t capacity = 4 * size + 1;
    char *escaped = allocated(malloc(capacity));
    ptap_text_escape(escaped, capacity, text, size, flags);
    return escaped;
}

size_t print_text(FILE *stream, const char *text, size_t size)
{
    char *escaped = escape_text(text, size, 0);
    const size_t length = strlen(escaped);
    fwrite_unlocked(escaped, 1, length, stream);
    free(escaped);
    return length;
}

/* printf() would take most of the time of printing a record. */
static inline char *format_digits(char room[NUMBER_ROOM], uint64_t value, unsigned base, bool group)
{
    char *at = room + NUMBER_ROOM;
    *--at = '\0';
    for (unsigned digits = 0; digits == 0 || value > 0; digits++, value /= base) {
        if (group && digits > 0 && digits % 3 == 0)
            *--at = ',';
        *--at = "0123456789abcdef"[value % base];
    }
    return at;
}

const char *format_decimal(char room[NUMBER_ROOM], uint64_t value)
{
    return format_digits(room, value, 10, false);
}

const char *format_signed(char room[NUMBER_ROOM], int64_t value)
{
    char *at = format_digits(room, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, false);
    if (value < 0)
        *--at = '-';
    return at;
}

const char *format_hex(char room[NUMBER_ROOM], uint64_t value)
{
    char *at = format_digits(room, value, 16, false);
    *--at = 'x';
    *--at = '0';
    return at;
}

const char *format_grouped(char room[NUMBER_ROOM], uint64_t value)
{
    return value == PTAP_UNKNOWN ? "unknown" : format_digits(room, value, 10, true);
}
