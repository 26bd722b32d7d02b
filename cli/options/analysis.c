#include "options/analysis.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NOTES = 8, PROGRESS_DELAY_NS = 400000000, PROGRESS_INTERVAL_NS = 100000000 };

static bool choose_word(const char *text, const char *const *words, size_t count, uint32_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (is_word(text, strlen(text), words[*index]))
            return true;
    return false;
}

static const char *parse_detail(const char *text, void *value)
{
    static const char *const words[] = {
        [PTAP_BY_FUNCTION] = "function", [PTAP_BY_LINE] = "line", [PTAP_BY_ADDRESS] = "address"};
    return choose_word(text, words, COUNT_OF(words), value) ? NULL : "function, line or address";
}

static const char *parse_threads(const char *text, void *value)
{
    static const char *const words[] = {[PTAP_THREADS_BY_NAME] = "by-name",
                                        [PTAP_THREADS_MERGED] = "merged",
                                        [PTAP_THREADS_APART] = "apart"};
    return choose_word(text, words, COUNT_OF(words), value) ? NULL : "by-name, merged or apart";
}

static const char *parse_folder(const char *text, void *value)
{
    struct text_list *list = value;
    list->items = allocated(reallocarray(list->items, list->count + 2, sizeof *list->items));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
    return NULL;
}

const char *parse_small_number(const char *text, void *value)
{
    uint64_t number;
    const char *expected = parse_number(text, &number);
    if (!expected)
        *(uint32_t *)value = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
    return expected;
}

#define SETTING(member) offsetof(struct analysis, member)

const struct option_row recording_file_rows[] = {
    {"input", 'i', "FILE", parse_text, SETTING(input),
     "The recording, or - for standard input (default: perf.data)"},
    {"time", 0, "START,END", parse_time_range, SETTING(time),
     "Only samples between these times, in seconds as the recording has them"},
    {NULL},
};

const struct option_row sample_rows[] = {
    {"event", 'e', "EVENT", parse_text, SETTING(event),
     "The event to show (default: the first that has samples)"},
    {"pid", 'p', "PIDS", parse_ids, SETTING(pids), "Only these processes"},
    {"tid", 't', "TIDS", parse_ids, SETTING(tids), "Only these threads"},
    {NULL},
};

const struct option_row stack_rows[] = {
    {"by", 0, "DETAIL", parse_detail, SETTING(detail),
     "Tell frames apart by function (the default), line or address"},
    {"inlines", 0, NULL, parse_flag, SETTING(inlines), "Show inlined functions as frames"},
    {"threads", 0, "HOW", parse_threads, SETTING(threads),
     "by-name merges threads of one name (the default); merged puts all under their process's "
     "name; apart keeps each to itself"},
    {"no-kernel", 0, NULL, parse_flag, SETTING(no_kernel),
     "Leave out kernel frames, and count their samples for the user code"},
    {"periods", 0, NULL, parse_flag, SETTING(periods), "Weigh each sample by its period, not as 1"},
    {"sysroot", 0, "FOLDER", parse_text, SETTING(sysroot),
     "A copy of the files of the machine that was recorded"},
    {"debug-dir", 0, "FOLDER", parse_folder, SETTING(debug_dirs),
     "Also look for binaries and debug files here; may be repeated"},
    {"kallsyms", 0, "FILE", parse_text, SETTING(kallsyms),
     "A copy of that machine's /proc/kallsyms"},
    {"verbose", 'v', NULL, parse_flag, SETTING(verbose),
     "Show every warning, not just the first few"},
    {NULL},
};

const char *parse_analysis(const struct syntax *syntax, const struct option_row *rows,
                           struct analysis *analysis, int argc, char **argv)
{
    const struct option_group groups[] = {
        {"Samples", recording_file_rows, analysis},
        {NULL, sample_rows, analysis},
        {"Stacks", stack_rows, analysis},
        {"Output", rows, analysis},
    };
    const struct arguments arguments = parse_options(syntax, groups, COUNT_OF(groups), argc, argv);
    return choose_recording(arguments.operand, analysis->input, analysis->output);
}

bool is_standard_output(const char *output)
{
    return !output || strcmp(output, "-") == 0;
}

bool has_ending(const char *output, const char *ending)
{
    return output && strlen(output) >= strlen(ending) &&
           strcasecmp(output + strlen(output) - strlen(ending), ending) == 0;
}

struct reading_progress {
    uint64_t next_time;
    bool shown;
};

static int show_progress(uint64_t done, uint64_t size, void *context)
{
    struct reading_progress *progress = context;
    const uint64_t now = now_ns();
    if (now < progress->next_time)
        return 0;
    *progress = (struct reading_progress){now + PROGRESS_INTERVAL_NS, .shown = true};
    fprintf(stderr, "\rperftap: read %s MiB", GROUPED(done >> 20));
    if (size != PTAP_UNKNOWN && size > 0)
        fprintf(stderr, " of %s (%.0f%%)", GROUPED(size >> 20),
                100.0 * (double)done / (double)size);
    return 0;
}

static void clear_progress(struct reading_progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}

static bool is_streamed(enum ptap_profile_format format)
{
    return format == PTAP_PROFILE_TRACE_EVENTS || format == PTAP_PROFILE_CSV ||
           format == PTAP_PROFILE_SCRIPT;
}

static int open_profile(struct ptap_profile **profile, const struct analysis *analysis,
                        const char *path, struct ptap_reader *reader,
                        struct reading_progress *progress, struct ptap_error *error)
{
    const bool fills_terminal = is_streamed(analysis->format) &&
                                is_standard_output(analysis->output) && isatty(STDOUT_FILENO);
    const struct ptap_stacks_options stacks = {
        .size = sizeof stacks,
        .flags = analysis->live ? PTAP_STACKS_LIVE : 0U,
        .sysroot = analysis->sysroot,
        .debug_dirs = analysis->debug_dirs.items,
        .kallsyms = analysis->kallsyms,
    };
    const struct ptap_profile_options options = {
        .size = sizeof options,
        .flags = (analysis->inlines ? PTAP_PROFILE_INLINES : 0U) |
                 (analysis->no_kernel ? PTAP_PROFILE_NO_KERNEL : 0U) |
                 (analysis->periods ? PTAP_PROFILE_PERIODS : 0U),
        .detail = analysis->detail,
        .threads = analysis->threads,
        .start_time = analysis->time.start,
        .end_time = analysis->time.end,
        .event = analysis->event,
        .pids = analysis->pids.items,
        .pid_count = analysis->pids.count,
        .tids = analysis->tids.items,
        .tid_count = analysis->tids.count,
        .stacks = &stacks,
        .reader = reader,
        .progress = isatty(STDERR_FILENO) && !fills_terminal ? show_progress : NULL,
        .context = progress,
    };
    int result = ptap_profile_open(profile, path, &options, error);

    /* Reading first leaves an earlier output as it is if the reading fails. */
    const struct ptap_profiled_totals *totals;
    if (result >= 0 && !is_streamed(analysis->format))
        result = ptap_profile_totals(*profile, &totals, error);
    clear_progress(progress);
    return result;
}

/* A recording that was just made has had its own summary. */
static bool was_said(const struct analysis *analysis, const struct ptap_error *note)
{
    return analysis->live &&
           (note->reason == PTAP_REASON_CUT_STACKS || note->reason == PTAP_REASON_MISSED_SAMPLES ||
            note->reason == PTAP_REASON_NO_SAMPLES);
}

static void say_notes(const struct ptap_profile *profile, const struct analysis *analysis)
{
    const struct ptap_error *note;
    size_t count = 0;
    bool lacks_files = false;
    for (size_t i = 0; (note = ptap_profile_note(profile, i)); i++) {
        lacks_files |=
            note->reason == PTAP_REASON_NO_SYMBOLS || note->reason == PTAP_REASON_WRONG_BINARY;
        const bool can_choose =
            note->reason == PTAP_REASON_OTHER_EVENTS && !analysis->live && !analysis->event;
        if (!was_said(analysis, note) && (count++ < MOST_NOTES || analysis->verbose))
            say("%s%s", note->message, can_choose ? "; choose with -e" : "");
    }
    if (count > MOST_NOTES && !analysis->verbose)
        say("--verbose shows the other warnings (%zu)", count - MOST_NOTES);
    if (lacks_files)
        say("give a sysroot with --sysroot, a debug folder with --debug-dir, and the kernel's "
            "symbols with --kallsyms");
}

static int write_profile(struct ptap_profile *profile, const struct analysis *analysis,
                         struct reading_progress *progress)
{
    FILE *file = open_output(analysis->output, stdout);
    if (!file)
        return STATUS_FAILURE;
    static char buffer[64 << 10];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    struct ptap_profile_style style = analysis->style;
    style.size = sizeof style;
    struct ptap_error error;
    const int result = ptap_profile_write(profile, analysis->format, file, &style, &error);
    clear_progress(progress);

    /* close_output() tells of a failure to write, unless the reader has merely left. */
    const bool unwritten = ferror(file);
    const int status = close_output(file, analysis->output);
    if (result < 0 && !unwritten)
        return report_error(&error);
    if (!unwritten)
        say_notes(profile, analysis);
    return status;
}

int run_analysis(const struct analysis *analysis, const char *path, struct ptap_reader *reader)
{
    struct reading_progress progress = {now_ns() + PROGRESS_DELAY_NS};
    struct ptap_profile *profile;
    struct ptap_error error;
    const int status = open_profile(&profile, analysis, path, reader, &progress, &error) < 0
                           ? report_unread(&error, path)
                           : write_profile(profile, analysis, &progress);
    ptap_profile_close(profile);
    return status;
}

void free_analysis(struct analysis *analysis)
{
    free(analysis->pids.items);
    free(analysis->tids.items);
    free(analysis->debug_dirs.items);
}
