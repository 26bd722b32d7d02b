#include "events/scanner.h"
#include "base/array.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct suffix {
    const char *name;
    uint64_t of_count, of_bytes;
} suffixes[] = {
    {"", 1, 1},
    {"k", 1000, 1 << 10},
    {"m", 1000000, 1 << 20},
    {"g", 1000000000, 1 << 30},
    {"kb", 1 << 10, 1 << 10},
    {"mb", 1 << 20, 1 << 20},
    {"gb", 1 << 30, 1 << 30},
    {"kib", 1 << 10, 1 << 10},
    {"mib", 1 << 20, 1 << 20},
    {"gib", 1 << 30, 1 << 30},
};

void ptap_scanner_fail(const struct scanner *scanner, const char *where, int code,
                       enum ptap_reason reason, const char *format, ...)
{
    enum { SHOWN = 60 };
    char what[sizeof scanner->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    const size_t offset = (size_t)(where - scanner->text);
    const size_t skipped = offset > SHOWN ? offset - SHOWN / 2 : 0;
    const char *shown = scanner->text + skipped;
    ptap_error_set(scanner->error, code, reason, offset, "'%s%.*s%s', column %zu: %s",
                   skipped ? "..." : "", SHOWN, shown,
                   strnlen(shown, SHOWN + 1) > SHOWN ? "..." : "", offset + 1, what);
}

int ptap_scanner_locate(const struct scanner *scanner, const char *where, int result)
{
    const struct ptap_error *error = scanner->error;
    if (result < 0 && result != -ENOMEM && error)
        ptap_scanner_fail(scanner, where, -result, error->reason, "%s", error->message);
    return result;
}

char ptap_scanner_peek(struct scanner *scanner)
{
    while (isspace((unsigned char)*scanner->at))
        scanner->at++;
    return *scanner->at;
}

bool ptap_scanner_accept(struct scanner *scanner, char character)
{
    const bool found = ptap_scanner_peek(scanner) == character;
    scanner->at += found;
    return found;
}

struct text_span ptap_scanner_span(struct scanner *scanner)
{
    ptap_scanner_peek(scanner);
    const char *start = scanner->at;
    while (isalnum((unsigned char)*scanner->at) ||
           (*scanner->at && strchr("_-.*?[]!", *scanner->at)))
        scanner->at++;
    return (struct text_span){start, (size_t)(scanner->at - start)};
}

int ptap_scanner_word(struct scanner *scanner, struct word *word, const char *what)
{
    const struct text_span span = ptap_scanner_span(scanner);
    word->start = span.start;
    snprintf(word->text, sizeof word->text, "%.*s", SPAN_ARGUMENTS(span));
    if (span.length == 0)
        return fail_syntax(scanner, span.start, "expected %s", what);
    if (span.length > LIMIT_EVENT_WORD)
        return fail_in_text(scanner, span.start, E2BIG, PTAP_REASON_LIMIT,
                            "a name has at most %d characters", LIMIT_EVENT_WORD);
    return 0;
}

int ptap_scanner_value(struct scanner *scanner, const char *stops, struct text_span *value)
{
    const char quote = ptap_scanner_peek(scanner);
    const char *start = scanner->at;
    if (quote == '\'' || quote == '"') {
        const char *end = strchrnul(start + 1, quote);
        *value = (struct text_span){start + 1, (size_t)(end - start - 1)};
        if (!*end)
            return fail_syntax(scanner, start, "this quote is never closed");
        scanner->at = end + 1;
    } else {
        *value = (struct text_span){start, strcspn(start, stops)};
        scanner->at += value->length;
        while (value->length > 0 && isspace((unsigned char)start[value->length - 1]))
            value->length--;
    }
    if (value->length > LIMIT_EVENT_VALUE)
        return fail_in_text(scanner, start, E2BIG, PTAP_REASON_LIMIT,
                            "a value has at most %d characters", LIMIT_EVENT_VALUE);
    return 0;
}

int ptap_scanner_convert(const struct scanner *scanner, struct text_span digits, bool in_bytes,
                         uint64_t *number)
{
    *number = 0;
    if (digits.length == 0 || !isdigit((unsigned char)digits.start[0]))
        return fail_syntax(scanner, digits.start, "expected a number, such as 1000, 0x3c or 64k");
    char *end;
    errno = 0;
    const bool is_hex = tolower((unsigned char)digits.start[1]) == 'x';
    const uint64_t value = strtoull(digits.start, &end, is_hex ? 16 : 10);
    const bool too_long = errno == ERANGE;
    const char *limit = digits.start + digits.length;
    while (end < limit && *end == ' ')
        end++;
    for (const struct suffix *suffix = suffixes; suffix < suffixes + COUNT_OF(suffixes); suffix++) {
        if (!ptap_span_is((struct text_span){end, (size_t)(limit - end)}, suffix->name))
            continue;
        const uint64_t factor = in_bytes ? suffix->of_bytes : suffix->of_count;
        if (too_long || __builtin_mul_overflow(value, factor, number))
            return fail_in_text(scanner, digits.start, ERANGE, PTAP_REASON_SYNTAX,
                                "%.*s does not fit in 64 bits", SPAN_ARGUMENTS(digits));
        return 0;
    }
    return fail_syntax(scanner, digits.start,
                       "'%.*s' is not a number; write it like 1000, 0x3c or 64k",
                       SPAN_ARGUMENTS(digits));
}

int ptap_scanner_number(struct scanner *scanner, uint64_t *number)
{
    return ptap_scanner_convert(scanner, ptap_scanner_span(scanner), true, number);
}

static int fold(char character)
{
    return character == '_' ? '-' : tolower((unsigned char)character);
}

bool ptap_spans_are_alike(struct text_span left, struct text_span right)
{
    if (left.length != right.length)
        return false;
    size_t same = 0;
    while (same < left.length && fold(left.start[same]) == fold(right.start[same]))
        same++;
    return same == left.length;
}

bool ptap_span_is(struct text_span span, const char *name)
{
    return ptap_spans_are_alike(span, span_of(name));
}
