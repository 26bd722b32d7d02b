#include "options/units.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct unit_suffix {
    const char *names; /* Separated by commas. NULL ends a table. */
    uint64_t factor;
};

#define THOUSAND UINT64_C(1000)
#define MILLION (THOUSAND * THOUSAND)
#define BILLION (THOUSAND * MILLION)

static const struct unit_suffix counts[] = {
    {"k", THOUSAND}, {"m", MILLION}, {"g", BILLION}, {NULL}};
static const struct unit_suffix frequencies[] = {
    {"hz", 1}, {"k,khz", THOUSAND}, {"m,mhz", MILLION}, {NULL}};
static const struct unit_suffix sizes[] = {
    {"b,bytes", 1}, {"k,kb,kib", 1 << 10}, {"m,mb,mib", 1 << 20}, {"g,gb,gib", 1 << 30}, {NULL}};
static const struct unit_suffix durations[] = {
    {"ns", 1},
    {"us,µs", THOUSAND},
    {"ms,msec", MILLION},
    {"s,sec,second,seconds", BILLION},
    {"m,min,minute,minutes", 60 * BILLION},
    {"h,hour,hours", 3600 * BILLION},
    {NULL},
};

/* Returns 0 if `text` names no unit. */
static uint64_t find_factor(const char *text, const struct unit_suffix *unit, uint64_t bare_factor)
{
    if (is_word(text, strlen(text), ""))
        return bare_factor;
    for (; unit->names; unit++) {
        for (const char *name = unit->names; *name; name += *name == ',') {
            char word[sizeof "minutes"] = {0};
            const size_t length = strcspn(name, ",");
            if (is_word(text, strlen(text), memcpy(word, name, length)))
                return unit->factor;
            name += length;
        }
    }
    return 0;
}

/* A separator counts only before exactly three digits, so that "1,5" is refused, not misread. */
static bool is_thousands_separator(const char *at)
{
    return (*at == ',' || *at == '_') && strspn(at + 1, "0123456789") == 3;
}

static bool parse_whole(const char **at, uint64_t *whole)
{
    const char *text = *at;
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
        char *end;
        errno = 0;
        *whole = strtoull(text, &end, 16);
        *at = end;
        return errno == 0;
    }
    for (*whole = 0; isdigit((unsigned char)**at); *at += is_thousands_separator(*at + 1) ? 2 : 1)
        if (__builtin_mul_overflow(*whole, 10, whole) ||
            __builtin_add_overflow(*whole, (uint64_t)(**at - '0'), whole))
            return false;
    return *at > text || (text[0] == '.' && isdigit((unsigned char)text[1]));
}

/* In integers throughout, since a double cannot hold a time in nanoseconds. */
static bool parse_quantity(const char *text, const struct unit_suffix *units, uint64_t bare_factor,
                           uint64_t *value)
{
    const char *at = text + strspn(text, " \t");
    uint64_t whole;
    if (!parse_whole(&at, &whole))
        return false;
    const char *fraction = at + (*at == '.');
    const size_t digits = strspn(fraction, "0123456789");
    const uint64_t factor = find_factor(fraction + digits, units, bare_factor);
    uint64_t part = 0;
    for (size_t i = digits; i-- > 0;)
        part = (part + (uint64_t)(fraction[i] - '0') * factor) / 10;
    const bool splits_a_unit = factor == 1 && strspn(fraction, "0") < digits;
    return factor != 0 && !splits_a_unit && !__builtin_mul_overflow(whole, factor, value) &&
           !__builtin_add_overflow(*value, part, value);
}

static bool parse_positive(const char *text, const struct unit_suffix *units, uint64_t *value)
{
    return parse_quantity(text, units, 1, value) && *value > 0;
}

const char *parse_number(const char *text, void *value)
{
    return parse_quantity(text, counts, 1, value) ? NULL : "a whole number, such as 100 or 4k";
}

const char *parse_count(const char *text, void *value)
{
    return parse_positive(text, counts, value) ? NULL : "a whole number above 0, such as 100 or 4k";
}

const char *parse_frequency(const char *text, void *value)
{
    return parse_positive(text, frequencies, value) ? NULL : "a rate above 0, such as 999 or 4kHz";
}

const char *parse_size(const char *text, void *value)
{
    return parse_positive(text, sizes, value) ? NULL : "a size above 0, such as 64K or 1MiB";
}

const char *parse_seconds(const char *text, void *value)
{
    return parse_quantity(text, durations, BILLION, value)
               ? NULL
               : "seconds, such as 1.5, or a time such as 200ms";
}

const char *parse_milliseconds(const char *text, void *value)
{
    return parse_quantity(text, durations, MILLION, value)
               ? NULL
               : "milliseconds, such as 100, or a time such as 2s";
}
