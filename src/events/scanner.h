/* The words and numbers of event text. Spaces between them mean nothing. */
#ifndef EVENTS_SCANNER_H
#define EVENTS_SCANNER_H

#include "base/error.h"
#include "base/limits.h"

#include <stdbool.h>
#include <string.h>

struct scanner {
    const char *text, *at;
    struct ptap_error *error;
};

/* A part of the text. */
struct text_span {
    const char *start;
    size_t length;
};

/* A name, and where the text has it. */
struct word {
    const char *start;
    char text[LIMIT_EVENT_WORD + 1];
};

/* The arguments of "%.*s". */
#define SPAN_ARGUMENTS(span) (int)(span).length, (span).start

/* Fails with a message that starts with the position of `where` in the text. */
#define fail_in_text(scanner, where, code, reason, ...) \
    (ptap_scanner_fail(scanner, where, code, reason, __VA_ARGS__), as_failure(code))
#define fail_syntax(scanner, where, ...) \
    fail_in_text(scanner, where, EINVAL, PTAP_REASON_SYNTAX, __VA_ARGS__)
#define fail_unknown(scanner, where, ...) \
    fail_in_text(scanner, where, ENOENT, PTAP_REASON_UNKNOWN_EVENT, __VA_ARGS__)

void ptap_scanner_fail(const struct scanner *scanner, const char *where, int code,
                       enum ptap_reason reason, const char *format, ...)
    __attribute__((cold, format(printf, 5, 6)));

/* Adds the position to the error that a call without the text filled, and returns `result`. */
int ptap_scanner_locate(const struct scanner *scanner, const char *where, int result);

/* Steps over spaces, and returns the character after them. */
char ptap_scanner_peek(struct scanner *scanner);

/* Steps over `character` if it comes next. */
bool ptap_scanner_accept(struct scanner *scanner, char character);

/* Reads the characters of a name or a glob, which may be none. */
struct text_span ptap_scanner_span(struct scanner *scanner);

/* The same, but there must be some. `what` completes "expected ...". */
int ptap_scanner_word(struct scanner *scanner, struct word *word, const char *what);

/* Reads quoted text, or else up to one of the characters of `stops`. */
int ptap_scanner_value(struct scanner *scanner, const char *stops, struct text_span *value);

/* Converts a decimal or 0x number. It may end in k, M or G, which `in_bytes` makes KiB and so on.
 */
int ptap_scanner_convert(const struct scanner *scanner, struct text_span digits, bool in_bytes,
                         uint64_t *number);

/* Reads such a number. */
int ptap_scanner_number(struct scanner *scanner, uint64_t *number);

/* These compare without regard to letter case, and take '-' and '_' for the same. */
bool ptap_spans_are_alike(struct text_span left, struct text_span right);
bool ptap_span_is(struct text_span span, const char *name);

static inline struct text_span span_of(const char *text)
{
    return (struct text_span){text, strlen(text)};
}

#endif
