/* What every command that reads a recording has in common. */
#ifndef CLI_OPTIONS_INPUT_H
#define CLI_OPTIONS_INPUT_H

#include "options/options.h"

#include <perftap/reader.h>

/* Nanoseconds as in a record, both included. 0 is no bound. */
struct time_range {
    uint64_t start, end;
};

option_parser parse_time_range; /* START,END in seconds, where either may be missing. */

/*
 * Returns the recording that the operand or -i names, or else "perf.data". Exits for wrong usage if
 * both name one, or if `output` is the recording itself. Any of the three may be NULL.
 */
const char *choose_recording(const char *operand, const char *input, const char *output);

/* As report_error(), with a remedy if the fault is that of `recording`, which may be NULL. */
int report_unread(const struct ptap_error *error, const char *recording);

void say_reader_notes(const struct ptap_reader *reader);

#endif
