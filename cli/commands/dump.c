#include "commands/commands.h"
#include "options/endings.h"
#include "options/input.h"
#include "options/target.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "print/tracepoint.h"

#include <perftap/reader.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_NAMED_TYPE = 255 };

struct dump {
    const char *input, *output, *aux_output, *event;
    struct number_list types, pids, tids;
    struct time_range time;
    bool json, by_time;

    struct ptap_reader *reader;
    uint64_t to_1970; /* Added to its times for a range of dates, and otherwise 0. */
    struct record_printer printer;
    FILE *aux;
    uint64_t unknown_count;
    bool has_passed, has_refused; /* Some record, by the filters. */
};

static const struct syntax syntax = {
    "dump",
    OPERANDS_MANY,
    "[OPTIONS] [RECORDING...]",
    "Prints every record of a recording, decoded, a line each. Compressed records are\n"
    "opened, and a tracepoint's fields come by name. A record must pass each filter\n"
    "that is given, and does not pass one about a field that it lacks.\n",
    "  perftap dump | less\n"
    "  perftap dump --type mmap2,comm --pid 1234 old.data\n"
    "  perftap dump --json --time-order -e sched:sched_switch | jq .fields.next_comm\n"
    "  perf record -o - -- make | perftap dump -\n",
};

static bool find_type(const char *text, size_t size, uint64_t *type)
{
    static const char prefix[] = "PERF_RECORD_";
    const size_t blanks = strspn(text, " ");
    const size_t skipped = blanks + strlen(prefix);
    if (size > skipped && is_word(text, skipped, prefix)) {
        text += skipped;
        size -= skipped;
    }
    for (*type = 0; *type <= LAST_NAMED_TYPE; ++*type) {
        const char *name = ptap_record_type_name((uint32_t)*type);
        if (name && is_word(text, size, name))
            return true;
    }
    char *copy = allocated(strndup(text, size));
    const bool is_number = !parse_number(copy, type) && *type <= UINT32_MAX;
    free(copy);
    return is_number;
}

static const char *parse_types(const char *text, void *value)
{
    struct number_list *list = value;
    for (size_t size;; text += size + 1) {
        uint64_t type;
        if (!find_type(text, size = strcspn(text, ","), &type))
            return "record types by name or number, such as sample,mmap2,68";
        list->items = allocated(reallocarray(list->items, list->count + 1, sizeof *list->items));
        list->items[list->count++] = (int)type;
        if (text[size] == '\0')
            return NULL;
    }
}

#define IN(member) offsetof(struct dump, member)

static const struct option_row filter_rows[] = {
    {"type", 0, "TYPES", parse_types, IN(types), "Only these record types, such as sample,comm"},
    {"event", 'e', "EVENTS", parse_text, IN(event),
     "Only the records of these events, as 'perftap info' names them"},
    {"pid", 'p', "PIDS", parse_ids, IN(pids), "Only these processes"},
    {"tid", 't', "TIDS", parse_ids, IN(tids), "Only these threads"},
    {"time", 0, "START,END", parse_time_range, IN(time),
     "Only between these times: by the clock, as in 03:00,04:00, or in seconds as the recording "
     "has them"},
    {NULL},
};

static const struct option_row rows[] = {
    {"input", 'i', "FILE", parse_text, IN(input),
     "The recording, a folder of them, or - for standard input (default: perf.data)"},
    {"time-order", 0, NULL, parse_flag, IN(by_time), "Print records by time, not as stored"},
    {"json", 0, NULL, parse_flag, IN(json), "Print a JSON object a record"},
    {"output", 'o', "FILE", parse_text, IN(output), "Write to FILE, not to standard output"},
    {"aux-output", 0, "FILE", parse_text, IN(aux_output),
     "Write the trace data of the printed AUXTRACE records to FILE"},
    {NULL},
};

/* Whether `size` bytes of `wanted` are an event's name, with or without its modifiers. */
static bool names_event(const char *wanted, size_t size, const char *name)
{
    const char *colon = strrchr(name, ':');
    if (is_word(wanted, size, name))
        return true;
    char bare[256];
    snprintf(bare, sizeof bare, "%.*s", (int)(colon ? colon - name : 0), name);
    return colon && strspn(colon + 1, "ukhIGHpPSDWebR") == strlen(colon + 1) &&
           is_word(wanted, size, bare);
}

/* A comma ends a name unless it is among a PMU's terms. */
static size_t name_length(const char *list)
{
    bool in_terms = false;
    size_t size = 0;
    for (; list[size] && (in_terms || list[size] != ','); size++)
        in_terms ^= list[size] == '/';
    return size;
}

static bool lists_event(const char *list, const char *name)
{
    for (size_t size;; list += size + 1) {
        if (names_event(list, size = name_length(list), name))
            return true;
        if (list[size] == '\0')
            return false;
    }
}

static int check_events(const struct dump *dump)
{
    const char *list = dump->event;
    for (size_t size; list; list = list[size] ? list + size + 1 : NULL) {
        size = name_length(list);
        size_t i = 0;
        const struct ptap_recorded_event *event;
        while ((event = ptap_reader_event(dump->reader, i)) &&
               !names_event(list, size, event->name))
            i++;
        const struct ptap_recorded_event *first = ptap_reader_event(dump->reader, 0);
        if (!event && first)
            return failure("the recording has no event '%.*s'; it has %s%s", (int)size, list,
                           first->name, i > 1 ? " and others, which 'perftap info' lists" : "");
    }
    return 0;
}

static bool has_number(const struct number_list *list, uint64_t number)
{
    for (size_t i = 0; i < list->count; i++)
        if ((uint32_t)list->items[i] == number)
            return true;
    return list->count == 0;
}

/* A record's task and time as they are printed, which is from its body if that has them. */
struct dump_subject {
    uint64_t pid, tid, time;
    int depth;
};

static int find_subject(const struct ptap_field *field, void *context)
{
    struct dump_subject *subject = context;
    subject->depth += (field->kind == PTAP_FIELD_STRUCT) - (field->kind == PTAP_FIELD_STRUCT_END);
    if (!field->name || subject->depth > 0)
        return 0;
    if (strcmp(field->name, "pid") == 0)
        subject->pid = (uint32_t)field->value;
    else if (strcmp(field->name, "tid") == 0)
        subject->tid = (uint32_t)field->value;
    else if (strcmp(field->name, "time") == 0)
        subject->time = field->value;
    return 0;
}

static bool passes(const struct dump *dump, const struct ptap_record *record,
                   const struct ptap_recorded_event *event)
{
    if (!has_number(&dump->types, record->type) ||
        (dump->event && !(event && lists_event(dump->event, event->name))))
        return false;
    const bool timed = dump->time.start > 0 || dump->time.end > 0;
    if (!timed && dump->pids.count == 0 && dump->tids.count == 0)
        return true;
    struct dump_subject subject = {PTAP_UNKNOWN, PTAP_UNKNOWN, PTAP_UNKNOWN};
    if (record->fields & PERF_SAMPLE_TID) {
        subject.pid = record->pid;
        subject.tid = record->tid;
    }
    if (record->fields & PERF_SAMPLE_TIME)
        subject.time = record->time;
    if (record->type != PERF_RECORD_SAMPLE) {
        ptap_record_visit(record, find_subject, &subject);
        ptap_reader_visit(record, find_subject, &subject);
    }
    return has_number(&dump->pids, subject.pid) && has_number(&dump->tids, subject.tid) &&
           (!timed ||
            (subject.time != PTAP_UNKNOWN && subject.time + dump->to_1970 >= dump->time.start &&
             (dump->time.end == 0 || subject.time + dump->to_1970 <= dump->time.end)));
}

static int save_trace(struct dump *dump, struct ptap_error *error)
{
    const void *bytes;
    size_t size;
    int result;
    while ((result = ptap_reader_payload(dump->reader, &bytes, &size, error)) > 0)
        fwrite(bytes, 1, size, dump->aux);
    return result;
}

static int print_records(struct dump *dump)
{
    const struct ptap_record *record;
    struct ptap_error error;
    int result = 0;
    while (!ferror_unlocked(dump->printer.stream) &&
           (result = ptap_reader_next(dump->reader, &record, &error)) > 0) {
        const struct ptap_recorded_event *event =
            record->type < PTAP_RECORD_USER_TYPE_START
                ? ptap_reader_event(dump->reader, record->event)
                : NULL;
        if (!passes(dump, record, event)) {
            dump->has_refused = true;
            continue;
        }
        dump->has_passed = true;
        dump->unknown_count += !ptap_record_type_name(record->type);
        begin_record(&dump->printer, record,
                     event && record->type == PERF_RECORD_SAMPLE ? event->name : NULL);
        ptap_reader_visit(record, print_field, &dump->printer);
        print_tracepoint(&dump->printer, ptap_reader_tracepoints(dump->reader), record);
        end_record(&dump->printer);
        if (dump->aux && record->type == PTAP_RECORD_AUXTRACE &&
            (result = save_trace(dump, &error)) < 0)
            break;
    }
    if (fflush(dump->printer.stream) != 0 || ferror(dump->printer.stream))
        return 0;
    say_reader_notes(dump->reader);
    return result < 0 ? report_error(&error) : 0;
}

/* The outputs are opened once there is something to write, so that a failure leaves them alone. */
static bool open_outputs(struct dump *dump)
{
    if (dump->printer.stream)
        return true;
    if ((dump->aux_output && !(dump->aux = open_output(dump->aux_output, NULL))) ||
        !(dump->printer.stream = open_output(dump->output, stdout)))
        return false;
    dump->printer.json = dump->json ? json_open(dump->printer.stream) : NULL;
    return true;
}

static int close_outputs(struct dump *dump)
{
    FILE *stream = dump->printer.stream;
    if (stream && !ferror(stream) && dump->has_refused && !dump->has_passed)
        say("no record passes the filters; 'perftap info' shows the types, events and times");
    if (stream && !ferror(stream) && dump->unknown_count > 0)
        say("records of types that perftap does not know are shown as bytes: %s in all",
            GROUPED(dump->unknown_count));
    json_close(dump->printer.json);
    return (stream ? close_output(stream, dump->output) : 0) |
           (dump->aux ? close_output(dump->aux, dump->aux_output) : 0);
}

static int find_dates(struct dump *dump, const char *path)
{
    const struct ptap_metadata *metadata = ptap_reader_metadata(dump->reader);
    if (metadata->wall_clock_time == PTAP_UNKNOWN)
        return failure("%s does not say on what date it was made, so give --time in seconds", path);
    dump->to_1970 = metadata->wall_clock_time - metadata->clock_time;
    return 0;
}

static int dump_recording(struct dump *dump, const char *path)
{
    const struct ptap_reader_options options = {
        .size = sizeof options, .flags = dump->by_time ? PTAP_READER_TIME_ORDER : 0};
    struct ptap_error error;
    int status = ptap_reader_open(&dump->reader, path, &options, &error) < 0
                     ? report_unread(&error, path)
                     : check_events(dump);
    if (status == 0 && dump->time.is_of_dates)
        status = find_dates(dump, path);
    if (status == 0)
        status = open_outputs(dump) ? print_records(dump) : STATUS_FAILURE;
    ptap_reader_close(dump->reader);
    return status;
}

int dump_command(int argc, char **argv)
{
    struct dump dump = {0};
    const struct option_group groups[] = {{"Filters", filter_rows, &dump},
                                          {"Options", rows, &dump}};
    const struct arguments arguments = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv);
    choose_recordings(&arguments, dump.input, dump.aux_output);
    const char *const *paths = choose_recordings(&arguments, dump.input, dump.output);
    check_ending(dump.output, dump.json ? CONTENT_JSON : CONTENT_TEXT);

    struct ptap_series *series = NULL;
    int status = resolve_range(&dump.time, paths);
    if (status == 0)
        status = open_series(&series, paths, dump.time);
    const struct ptap_series_member *member;
    for (size_t i = 0; status == 0 && (member = ptap_series_at(series, i)); i++)
        status = dump_recording(&dump, member->path);
    status |= close_outputs(&dump);
    ptap_series_close(series);
    free(dump.types.items);
    free(dump.pids.items);
    free(dump.tids.items);
    return status;
}
