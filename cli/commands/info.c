#include "commands/info.h"
#include "commands/commands.h"
#include "options/endings.h"
#include "options/input.h"
#include "print/message.h"
#include "print/output.h"

#include <stdlib.h>

struct info {
    const char *input, *output;
    struct time_range time;
    bool json, verbose;
};

static const struct syntax syntax = {
    "info",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Shows where and how a recording was made, its events, how many records it has\n"
    "of each type, and what was lost. Of several recordings, or a folder of them, it\n"
    "shows a line each.\n",
    "  perftap info\n"
    "  perftap info -v old.data\n"
    "  perftap info --json | jq '.events[] | {name, samples}'\n",
};

#define IN(member) offsetof(struct info, member)

static const struct option_row rows[] = {
    {"input", 'i', "FILE", parse_text, IN(input),
     "The recording, a folder of them, or - for standard input (default: perf.data)"},
    {"time", 0, "START,END", parse_time_range, IN(time),
     "Of a folder, only the windows around these times by the clock, such as 03:00,04:00"},
    {"verbose", 'v', NULL, parse_flag, IN(verbose),
     "Also show each event's attr, the build ids, the topology and the PMUs"},
    {"json", 0, NULL, parse_flag, IN(json), "Print all of it as one JSON object"},
    {"output", 'o', "FILE", parse_text, IN(output), "Write to FILE, not to standard output"},
    {NULL},
};

uint64_t feature_size(struct ptap_reader *reader, uint32_t feature)
{
    const void *bytes;
    size_t size;
    return ptap_reader_feature(reader, feature, &bytes, &size, NULL) < 0 ? PTAP_UNKNOWN : size;
}

bool is_big_endian(const struct ptap_metadata *metadata)
{
    return (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != !!(metadata->flags & PTAP_RECORDING_SWAPPED);
}

/* The output is opened once there is something to write, so that a failure leaves it as it is. */
static int print_info(const struct info *info, FILE **stream, struct ptap_reader *reader,
                      const struct totals *totals, const struct ptap_series_member *one_of_several)
{
    const bool is_first = !*stream;
    if (is_first && !(*stream = open_output(info->output, stdout)))
        return STATUS_FAILURE;
    if (info->json)
        print_info_json(*stream, reader, totals, one_of_several ? one_of_several->path : NULL);
    else if (one_of_several)
        print_info_row(*stream, reader, totals, one_of_several, is_first || info->verbose);
    if (!info->json && (!one_of_several || info->verbose))
        print_info_text(*stream, reader, totals, info->verbose);
    fflush(*stream);
    say_reader_notes(reader);
    return 0;
}

static int show_recording(const struct info *info, FILE **stream,
                          const struct ptap_series_member *member, bool is_one_of_several)
{
    struct ptap_reader *reader;
    struct totals totals = {0};
    struct ptap_error error;
    const bool is_read = ptap_reader_open(&reader, member->path, NULL, &error) == 0 &&
                         add_up(reader, &totals, &error) == 0;
    const int status =
        is_read ? print_info(info, stream, reader, &totals, is_one_of_several ? member : NULL)
                : report_unread(&error, member->path);
    ptap_reader_close(reader);
    free(totals.events);
    return status;
}

int info_command(int argc, char **argv)
{
    struct info info = {0};
    const struct option_group group = {"Options", rows, &info};
    const struct arguments arguments = parse_options(&syntax, &group, 1, argc, argv);
    const char *const *paths = choose_recordings(&arguments, info.input, info.output);
    check_ending(info.output, info.json ? CONTENT_JSON : CONTENT_TEXT);
    if ((info.time.start || info.time.end) && !info.time.is_of_dates)
        die_usage("--time chooses among windows here, so it takes times such as 03:00,04:00");

    struct ptap_series *series;
    int status = open_series(&series, paths, info.time);
    FILE *stream = NULL;
    const struct ptap_series_member *member;
    for (size_t i = 0; series && (member = ptap_series_at(series, i)); i++)
        status |= show_recording(&info, &stream, member, paths[1] || member->in_folder);
    ptap_series_close(series);
    return status | (stream ? close_output(stream, info.output) : 0);
}
