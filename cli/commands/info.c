#include "commands/info.h"
#include "commands/commands.h"
#include "options/endings.h"
#include "options/input.h"
#include "print/message.h"
#include "print/output.h"

#include <stdlib.h>

struct info {
    const char *input, *output;
    bool json, verbose;
};

static const struct syntax syntax = {
    "info",
    OPERANDS_ONE,
    "[OPTIONS] [RECORDING]",
    "Shows where and how a recording was made, its events, how many records it has\n"
    "of each type, and what was lost.\n",
    "  perftap info\n"
    "  perftap info -v old.data\n"
    "  perftap info --json | jq '.events[] | {name, samples}'\n",
};

#define IN(member) offsetof(struct info, member)

static const struct option_row rows[] = {
    {"input", 'i', "FILE", parse_text, IN(input),
     "The recording, or - for standard input (default: perf.data)"},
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

static int print_info(const struct info *info, struct ptap_reader *reader,
                      const struct totals *totals)
{
    FILE *stream = open_output(info->output, stdout);
    if (!stream)
        return STATUS_FAILURE;
    if (info->json)
        print_info_json(stream, reader, totals);
    else
        print_info_text(stream, reader, totals, info->verbose);
    const int status = close_output(stream, info->output);
    say_reader_notes(reader);
    return status;
}

int info_command(int argc, char **argv)
{
    struct info info = {0};
    const struct option_group group = {"Options", rows, &info};
    const struct arguments arguments = parse_options(&syntax, &group, 1, argc, argv);
    const char *path = choose_recording(arguments.operand, info.input, info.output);
    check_ending(info.output, info.json ? CONTENT_JSON : CONTENT_TEXT);

    struct ptap_reader *reader;
    struct totals totals = {0};
    struct ptap_error error;
    const bool is_read =
        ptap_reader_open(&reader, path, NULL, &error) == 0 && add_up(reader, &totals, &error) == 0;
    const int status = is_read ? print_info(&info, reader, &totals) : report_unread(&error, path);
    ptap_reader_close(reader);
    free(totals.events);
    return status;
}
