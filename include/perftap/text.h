/** Text from outside: names that may hold any bytes, and lists of CPUs. */
#ifndef PERFTAP_TEXT_H
#define PERFTAP_TEXT_H

#include <perftap/error.h>

PTAP_BEGIN_DECLS

/** Flags for ptap_text_escape(). */
enum ptap_escape_flag {
    /** Leaves control characters as they are, for a format that has its own escapes, as JSON. */
    PTAP_ESCAPE_KEEP_CONTROLS = 1 << 0,
};

/**
 * Copies `size` bytes of `text` as printable UTF-8, writing `\xNN` for each byte of a control
 * character, of a character that reorders a line, or of anything that is not UTF-8.
 *
 * Like snprintf(), it ends `buffer` with a NUL and returns the length of the whole result, which
 * is at most `4 * size`. It never cuts within a character or an escape.
 */
size_t ptap_text_escape(char *buffer, size_t capacity, const char *text, size_t size,
                        uint32_t flags);

/**
 * Parses a list such as "0,2-5" and stores up to `capacity` CPUs, ascending and without repeats.
 * Returns how many the list has, which may be more.
 */
int ptap_cpus_parse(const char *text, int *cpus, size_t capacity, struct ptap_error *error);

PTAP_END_DECLS

#endif
