/* What the end of an output's name promises. */
#ifndef CLI_OPTIONS_ENDINGS_H
#define CLI_OPTIONS_ENDINGS_H

#include <stdbool.h>

enum content {
    CONTENT_TEXT,
    CONTENT_FOLDED,
    CONTENT_JSON,
    CONTENT_CSV,
    CONTENT_SVG,
    CONTENT_HTML,
    CONTENT_PPROF,
    CONTENT_RECORDING,
};

/* What a format of profiles holds, by its name. */
enum content content_of(const char *format);

/* In either letter case. `output` may be NULL. */
bool has_ending(const char *output, const char *ending);

/* Warns if the name promises something else, and says how to get that. `output` may be NULL. */
void check_ending(const char *output, enum content content);

#endif
