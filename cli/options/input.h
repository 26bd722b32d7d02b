/* What every command that reads a recording has in common. */
#ifndef CLI_OPTIONS_INPUT_H
#define CLI_OPTIONS_INPUT_H

#include "options/options.h"

#include <perftap/reader.h>
#include <perftap/series.h>

/* Nanoseconds as in a record, both included. 0 is no bound. */
struct time_range {
    uint64_t start, end;
    bool is_of_dates; /* They are since 1970 instead. */
    /* Until resolve_range(), they may be nanoseconds from the start, or millionths of the length.
     */
    enum { RANGE_ABSOLUTE, RANGE_FROM_START, RANGE_OF_LENGTH } base;
};

option_parser
    parse_time_range; /* START,END in seconds, in percent or as dates. Either may be missing. */

/* Makes a range absolute. Returns 0, or says why not and returns the status. */
int resolve_range(struct time_range *range, const char *const *paths);

/*
 * Returns the recording that the operand or -i names, or else "perf.data". Exits for wrong usage if
 * both name one, or if `output` is the recording itself. Any of the three may be NULL.
 */
const char *choose_recording(const char *operand, const char *input, const char *output);

/* The same for each of the operands. Returns them, or else that one recording, up to a NULL. */
const char *const *choose_recordings(const struct arguments *arguments, const char *input,
                                     const char *output);

/* Exits for wrong usage if `output` is the file `input`, which it calls `what`. Takes NULLs. */
void spare_input(const char *input, const char *what, const char *output);

/* Lists the recordings that `paths` stand for. Returns 0, or says why not and returns the status.
 */
int open_series(struct ptap_series **series, const char *const *paths, struct time_range range);

/* If `operand` is PATH@RANGE and no file's name, sets `range` and returns PATH, for free(). */
char *split_range(const char *operand, struct time_range *range);

/* As report_error(), with a remedy if the fault is that of `recording`, which may be NULL. */
int report_unread(const struct ptap_error *error, const char *recording);

void say_reader_notes(const struct ptap_reader *reader);

#endif
