/* Dates and times of day, as people type them. A date is in nanoseconds since 1970. */
#ifndef CLI_OPTIONS_DATES_H
#define CLI_OPTIONS_DATES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Whether `text` is meant as dates, and not as numbers of seconds. */
bool looks_like_dates(const char *text);

/*
 * Reads START,END, where either may be missing and is then 0, or else one date, which stands for
 * its whole day, minute or second. A time of day alone is the latest by `now`, or as an END the
 * first after START. Returns NULL, or what was expected.
 */
const char *parse_dates(const char *text, time_t now, uint64_t *start, uint64_t *end);

#endif
