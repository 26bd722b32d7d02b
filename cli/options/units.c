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
    {"d,day,days", 86400 * BILLION},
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

#define DIGITS "0123456789"

/* A number as it was typed. */
struct figure {
    uint64_t whole;
    const char *fraction; /* Its digits, and then the unit. */
    size_t digits, commas;
};

/* Groups of three follow a first one of up to three, so "1,5" and "0,500" are not misread. */
static bool parse_whole(const char **at, struct figure *figure)
{
    const char *text = *at;
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
        char *end;
        errno = 0;
        figure->whole = strtoull(text, &end, 16);
        *at = end;
        return errno == 0;
    }
    const bool may_group = text[0] != '0' && strspn(text, DIGITS) <= 3;
    while (isdigit((unsigned char)**at)) {
        if (__builtin_mul_overflow(figure->whole, 10, &figure->whole) ||
            __builtin_add_overflow(figure->whole, (uint64_t)(*(*at)++ - '0'), &figure->whole))
            return false;
        if (may_group && (**at == ',' || **at == '_') && strspn(*at + 1, DIGITS) == 3)
            figure->commas += *(*at)++ == ',';
    }
    return *at > text || (text[0] == '.' && isdigit((unsigned char)text[1]));
}

/*
 * Half of the world writes 1,500 for one and a half, and 1.000 for a thousand. Returns what was
 * expected instead if the other reading makes sense too, or NULL.
 */
static const char *find_ambiguity(const struct figure *figure, uint64_t factor)
{
    const bool has_decimal_comma =
        figure->fraction[0] == ',' && isdigit((unsigned char)figure->fraction[1]);
    const bool may_have_one = figure->commas == 1 && figure->digits == 0 && factor > 1 &&
                              figure->whole % THOUSAND * factor % THOUSAND == 0;
    if (has_decimal_comma || may_have_one)
        return "a number without a comma, which could be a decimal mark; write 0.5 or 1500";
    if (factor == 1 && figure->digits == 3 && figure->commas == 0 && figure->whole > 0)
        return "a number without a point, which could separate thousands; write 1000 or 1k";
    return NULL;
}

/*
 * In integers throughout, since a double cannot hold a time in nanoseconds. Returns NULL, or what
 * was expected.
 */
static const char *parse_quantity(const char *text, const struct unit_suffix *units,
                                  uint64_t bare_factor, uint64_t *value, const char *expected)
{
    const char *at = text + strspn(text, " \t");
    struct figure figure = {0};
    if (!parse_whole(&at, &figure))
        return expected;
    figure.fraction = at + (*at == '.');
    figure.digits = strspn(figure.fraction, DIGITS);
    const uint64_t factor = find_factor(figure.fraction + figure.digits, units, bare_factor);
    const char *ambiguity = find_ambiguity(&figure, factor);
    if (ambiguity)
        return ambiguity;
    uint64_t part = 0;
    for (size_t i = figure.digits; i-- > 0;)
        part = (part + (uint64_t)(figure.fraction[i] - '0') * factor) / 10;
    /* A time that came to 0 would mean no limit. */
    const bool is_lost = part == 0 && strspn(figure.fraction, "0") < figure.digits &&
                         (factor == 1 || figure.whole == 0);
    return factor == 0 || is_lost || __builtin_mul_overflow(figure.whole, factor, value) ||
                   __builtin_add_overflow(*value, part, value)
               ? expected
               : NULL;
}

static const char *parse_positive(const char *text, const struct unit_suffix *units,
                                  uint64_t *value, const char *expected)
{
    const char *complaint = parse_quantity(text, units, 1, value, expected);
    return complaint ? complaint : *value == 0 ? expected : NULL;
}

const char *parse_number(const char *text, void *value)
{
    return parse_quantity(text, counts, 1, value, "a whole number, such as 100 or 4k");
}

const char *parse_count(const char *text, void *value)
{
    return parse_positive(text, counts, value, "a whole number above 0, such as 100 or 4k");
}

const char *parse_frequency(const char *text, void *value)
{
    return parse_positive(text, frequencies, value, "a rate above 0, such as 999 or 4kHz");
}

const char *parse_size(const char *text, void *value)
{
    return parse_positive(text, sizes, value, "a size above 0, such as 64K or 1MiB");
}

const char *parse_seconds(const char *text, void *value)
{
    return parse_quantity(text, durations, BILLION, value,
                          "seconds, such as 1.5, or a time such as 200ms");
}

const char *parse_milliseconds(const char *text, void *value)
{
    return parse_quantity(text, durations, MILLION, value,
                          "milliseconds, such as 100, or a time such as 2s");
}

const char *parse_percent(const char *text, void *value)
{
    static const struct unit_suffix percents[] = {{"%", ONE_PERCENT}, {NULL}};
    const char *complaint =
        parse_quantity(text, percents, ONE_PERCENT, value, "a percentage, such as 10%");
    const uint64_t millionths = *(uint64_t *)value;
    if (!complaint && !strchr(text, '%') && millionths > 0 && millionths < ONE_PERCENT)
        return "a percentage with its sign, since 0.1 could mean 10% or 0.1%";
    return complaint;
}
