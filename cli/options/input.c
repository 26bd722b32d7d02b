#include "options/input.h"
#include "options/dates.h"
#include "options/units.h"
#include "print/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool parse_bound(const char *text, size_t size, uint64_t *bound)
{
    char *copy = allocated(strndup(text, size));
    *bound = 0;
    const bool valid = is_word(copy, size, "") || !parse_seconds(copy, bound);
    free(copy);
    return valid;
}

const char *parse_time_range(const char *text, void *value)
{
    struct time_range *range = value;
    if ((range->is_of_dates = looks_like_dates(text)))
        return parse_dates(text, time(NULL), &range->start, &range->end);
    const char *comma = strchr(text, ',');
    if (!comma || !parse_bound(text, (size_t)(comma - text), &range->start) ||
        !parse_bound(comma + 1, strlen(comma + 1), &range->end))
        return "START,END in seconds as the recording has them, such as 912.5,914 or 912.5, or a "
               "time of day such as 03:12";
    return range->end != 0 && range->end < range->start ? "a start before the end" : NULL;
}

static bool is_same_file(const char *recording, const char *output)
{
    struct stat input_status, output_status;
    const bool piped = strcmp(recording, "-") == 0;
    return (piped ? fstat(STDIN_FILENO, &input_status) : stat(recording, &input_status)) == 0 &&
           stat(output, &output_status) == 0 && S_ISREG(input_status.st_mode) &&
           input_status.st_dev == output_status.st_dev &&
           input_status.st_ino == output_status.st_ino;
}

const char *choose_recording(const char *operand, const char *input, const char *output)
{
    if (operand && input)
        die_usage("both '%s' and '%s' name the recording; keep one", operand, input);
    const char *recording = operand ? operand : input ? input : "perf.data";
    if (output && is_same_file(recording, output))
        die_usage("writing to %s would overwrite the recording; choose another name", output);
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
