/*
 * libtraceevent trusts a format: it leaks or crashes on one that is malformed, and evaluates the C
 * of its "print fmt". So it gets only the lines that have the kernel's shape.
 */
#ifndef FILE_TRACEPOINTS_FORMAT_H
#define FILE_TRACEPOINTS_FORMAT_H

#include "file/buffer.h"

#include <regex.h>

struct format_filter {
    regex_t start, field;
};

/* False when out of memory. */
bool ptap_format_filter_open(struct format_filter *filter);
void ptap_format_filter_close(struct format_filter *filter);

/*
 * Puts the safe part of a format, and a NUL. It puts nothing if the format has no name and id.
 * False if its fields go past LIMIT_FORMAT_SIZE.
 */
bool ptap_format_filter_put(const struct format_filter *filter, const char *text, size_t size,
                            struct buffer *safe);

#endif
