#include "options/input.h"
#include "options/dates.h"
#include "options/units.h"
#include "print/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *parse_bound(const char *text, size_t size, const struct time_range *range,
                               uint64_t *bound)
{
    char *copy = allocated(strndup(text, size));
    const char *number = copy + strspn(copy, " \t");
    number += range->base == RANGE_FROM_START && *number == '+';
    *bound = 0;
    const char *expected = is_word(copy, size, "")          ? NULL
                           : range->base == RANGE_OF_LENGTH ? parse_percent(number, bound)
                                                            : parse_seconds(number, bound);
    free(copy);
    return expected;
}

const char *parse_time_range(const char *text, void *value)
{
    struct time_range *range = value;
    *range = (struct time_range){0};
    if ((range->is_of_dates = looks_like_dates(text)))
        return parse_dates(text, time(NULL), &range->start, &range->end);
    range->base = strchr(text, '%')                   ? RANGE_OF_LENGTH
                  : text[strspn(text, " \t,")] == '+' ? RANGE_FROM_START
                                                      : RANGE_ABSOLUTE;
    const char *mark = strpbrk(text, range->base == RANGE_ABSOLUTE ? "," : ",-");
    if (!mark || parse_bound(text, (size_t)(mark - text), range, &range->start) ||
        parse_bound(mark + 1, strlen(mark + 1), range, &range->end))
        return "START,END in seconds from the start (+1.5,+3), in percent (10%,50%), as times of "
               "day (03:00,03:12), or in seconds as the recording has them (912.5,914)";
    if (range->base == RANGE_OF_LENGTH && MAX(range->start, range->end) > HUNDRED_PERCENT)
        return "percentages of at most 100%";
    const bool has_end = range->end != 0 || (range->base != RANGE_ABSOLUTE && strchr(mark, '0'));
    return has_end && (range->end < range->start || range->end == 0) ? "a start before the end"
                                                                     : NULL;
}

static uint64_t resolve_bound(const struct time_range *range, uint64_t bound, uint64_t first,
                              uint64_t last)
{
    if (bound == 0 || (range->base == RANGE_OF_LENGTH && bound == HUNDRED_PERCENT))
        return 0;
    if (range->base == RANGE_OF_LENGTH)
        return first + (uint64_t)((double)(last - first) * (double)bound / HUNDRED_PERCENT);
    return first + MIN(bound, UINT64_MAX - first);
}

int resolve_range(struct time_range *range, const char *const *paths)
{
    if (range->base == RANGE_ABSOLUTE)
        return 0;
    struct ptap_series *series;
    struct ptap_error error;
    uint64_t first, last;
    int result = ptap_series_open(&series, paths, 0, 0, &error);
    if (result >= 0)
        result = ptap_series_span(series, &first, &last, &error);
    ptap_series_close(series);
    if (result < 0)
        return report_unread(&error, paths[0]);
    const uint64_t start = resolve_bound(range, range->start, first, last);
    *range = (struct time_range){start == 0 && range->start != 0 ? last : start,
                                 resolve_bound(range, range->end, first, last)};
    return 0;
}

void spare_input(const char *input, const char *what, const char *output)
{
    struct stat input_status, output_status;
    if (!input || !output)
        return;
    const bool piped = strcmp(input, "-") == 0;
    if ((piped ? fstat(STDIN_FILENO, &input_status) : stat(input, &input_status)) == 0 &&
        stat(output, &output_status) == 0 && S_ISREG(input_status.st_mode) &&
        input_status.st_dev == output_status.st_dev && input_status.st_ino == output_status.st_ino)
        die_usage("writing to %s would overwrite %s; choose another name", output, what);
}

const char *choose_recording(const char *operand, const char *input, const char *output)
{
    if (operand && input)
        die_usage("both '%s' and '%s' name the recording; keep one", operand, input);
    const char *recording = operand ? operand : input ? input : "perf.data";
    spare_input(recording, "the recording", output);
    return recording;
}

const char *const *choose_recordings(const struct arguments *arguments, const char *input,
                                     const char *output)
{
    for (size_t i = 1; i < arguments->operand_count; i++)
        choose_recording(arguments->operands[i], input, output);
    arguments->operands[0] = choose_recording(arguments->operand, input, output);
    return arguments->operands;
}

int open_series(struct ptap_series **series, const char *const *paths, struct time_range range)
{
    struct ptap_error error;
    return ptap_series_open(series, paths, range.is_of_dates ? range.start : 0,
                            range.is_of_dates ? range.end : 0, &error) < 0
               ? report_error(&error)
               : 0;
}

char *split_range(const char *operand, struct time_range *range)
{
    const char *mark = strrchr(operand, '@');
    if (!mark || access(operand, F_OK) == 0)
        return NULL;
    char *path = allocated(strndup(operand, (size_t)(mark - operand)));
    if (access(path, F_OK) < 0) {
        free(path);
        return NULL;
    }
    const char *expected = parse_time_range(mark + 1, range);
    if (expected)
        die_usage("the range after %s@ cannot be '%s': expected %s", path, mark + 1, expected);
    return path;
}

static const char *find_remedy(const struct ptap_error *error, const char *recording)
{
    if (!recording || strcmp(recording, "-") == 0)
        return "";
    struct stat status;
    if (stat(recording, &status) < 0)
        return error->code == -ENOENT && errno == ENOENT
                   ? "; name a recording, or make one with 'perftap record -- COMMAND'"
                   : "";
    if (error->code == -EACCES && status.st_uid != geteuid() && access(recording, R_OK) < 0)
        return "; it belongs to another user, so run as that user or chown it";
    if (error->reason == PTAP_REASON_NOT_A_RECORDING && S_ISREG(status.st_mode) &&
        access(recording, X_OK) == 0)
        return "; to profile a program, use 'perftap record -- COMMAND' or "
               "'perftap flamegraph -- COMMAND'";
    return "";
}

int report_unread(const struct ptap_error *error, const char *recording)
{
    return failure("%s%s", error->message, find_remedy(error, recording));
}

void say_reader_notes(const struct ptap_reader *reader)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_reader_note(reader, i)); i++)
        say("warning: %s", note->message);
}
