#include "profile/views/label.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const char *ptap_label_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

const char *ptap_label_module(const char *path)
{
    return strcmp(path, "[kernel.kallsyms]") == 0 ? "[kernel]" : ptap_label_base_name(path);
}

/* True for the '<' of `vector<int>`, but not of `operator<` or of Rust's `<T as Trait>::name`. */
static bool opens_arguments(const char *label, const char *at)
{
    static const char keyword[] = "operator";
    const size_t before = (size_t)(at - label), length = sizeof keyword - 1;
    if (*at != '<' || before == 0 || !(isalnum((unsigned char)at[-1]) || at[-1] == '_'))
        return false;
    return before < length || memcmp(at - length, keyword, length) != 0;
}

/* Returns the '>' that matches the '<' at `at`, or the end of the text. */
static const char *end_of_arguments(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        depth += *at == '<';
        if (*at == '>' && at[-1] != '-' && --depth == 0)
            break;
    }
    return at;
}

void ptap_label_abridge(char abridged[LIMIT_LABEL], const char *label)
{
    for (const char *at = label; *at;) {
        *abridged++ = *at;
        at = opens_arguments(label, at) ? end_of_arguments(at) : at + 1;
    }
    *abridged = '\0';
}

/* wcwidth() would need the host program's locale. From U+3000 on, most characters are wide. */
static size_t columns_of_byte(char byte)
{
    const unsigned char value = (unsigned char)byte;
    return (value & 0xc0) == 0x80 ? 0 : value >= 0xe3 ? 2 : 1;
}

size_t ptap_label_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text++)
        columns += columns_of_byte(*text);
    return columns;
}

void ptap_label_cut(char fitted[LIMIT_LABEL], const char *text, size_t columns)
{
    static const char cut[] = "..";
    memmove(fitted, text, strlen(text) + 1);
    if (ptap_label_columns(fitted) <= columns)
        return;
    size_t used = sizeof cut - 1;
    while ((used += columns_of_byte(*fitted)) <= columns)
        fitted++;
    memcpy(fitted, cut, sizeof cut);
}

void ptap_label_fit(char fitted[LIMIT_LABEL], const char *label, size_t columns)
{
    const bool is_long = ptap_label_columns(label) > columns;
    if (is_long)
        ptap_label_abridge(fitted, label);
    ptap_label_cut(fitted, is_long ? fitted : label, columns);
}

struct number_text ptap_label_number(uint64_t number)
{
    struct number_text digits, grouped = {0};
    const int count = snprintf(digits.text, sizeof digits.text, "%" PRIu64, number);
    char *end = grouped.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits.text[i];
    }
    return grouped;
}

struct number_text ptap_label_count(uint64_t count)
{
    enum { MILLION = 1000000 };
    if (count < MILLION)
        return ptap_label_number(count);
    const char *prefix = "MGTPE";
    uint64_t tenths = (count / (MILLION / 100) + 5) / 10;
    for (; tenths >= 10000; prefix++)
        tenths = (tenths + 500) / 1000;
    struct number_text written;
    snprintf(written.text, sizeof written.text, "%u.%u%c", (unsigned)tenths / 10,
             (unsigned)tenths % 10, *prefix);
    return written;
}

/* In whole numbers, since the host program's locale may have another decimal point. */
struct number_text ptap_label_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    enum { LAST_POWER = 9 };
    unsigned power = 0; /* Of ten, which the last digit stands for. */
    uint64_t digits = nanoseconds;
    for (uint64_t scale = 10; digits >= 1000 && power < LAST_POWER; scale *= 10, power++)
        digits = nanoseconds / scale + (nanoseconds % scale >= scale / 2);
    const unsigned unit = (power + 2) / 3, decimals = 3 * unit - power;
    const unsigned divisor = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
    struct number_text written = ptap_label_number(digits / divisor);
    char *end = strchr(written.text, '\0');
    if (decimals > 0)
        end += snprintf(end, sizeof ".00", ".%0*u", (int)decimals, (unsigned)(digits % divisor));
    if (nanoseconds > 0)
        snprintf(end, sizeof " ns", " %s", units[unit]);
    return written;
}
