#include "options/analysis.h"
#include "options/units.h"
#include "print/fetching.h"
#include "print/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool choose_word(const char *text, const char *const *words, size_t count, uint32_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (words[*index] && is_word(text, strlen(text), words[*index]))
            return true;
    return false;
}

static const char *parse_detail(const char *text, void *value)
{
    static const char *const words[] = {
        [PTAP_BY_FUNCTION] = "function",       [PTAP_BY_LINE] = "line",
        [PTAP_BY_ADDRESS] = "address",         [PTAP_BY_MODULE] = "module",
        [PTAP_BY_DATA_SOURCE] = "data-source", [PTAP_BY_DATA_SYMBOL] = "data-symbol"};
    struct analysis *analysis = value;
    const bool by_thread = is_word(text, strlen(text), "thread");
    if (analysis->takes_rows_of_threads && (by_thread || is_word(text, strlen(text), "process"))) {
        analysis->threads = by_thread ? PTAP_THREADS_APART : PTAP_THREADS_BY_PROCESS;
        analysis->style.flags |= PTAP_STYLE_THREADS;
        return NULL;
    }
    if (choose_word(text, words, COUNT_OF(words), &analysis->detail))
        return NULL;
    return analysis->takes_rows_of_threads
               ? "function, line, address, module, data-source, data-symbol, thread or process"
               : "function, line, address, module, data-source or data-symbol";
}

static const char *parse_threads(const char *text, void *value)
{
    static const char *const words[] = {[PTAP_THREADS_BY_NAME] = "by-name",
                                        [PTAP_THREADS_MERGED] = "merged",
                                        [PTAP_THREADS_APART] = "apart",
                                        [PTAP_THREADS_BY_PROCESS] = "by-process"};
    return choose_word(text, words, COUNT_OF(words), value)
               ? NULL
               : "by-name, merged, apart or by-process";
}

static const char *parse_weight(const char *text, void *value)
{
    static const char *const words[] = {[PTAP_WEIGHT_SAMPLES] = "samples",
                                        [PTAP_WEIGHT_PERIOD] = "period",
                                        [PTAP_WEIGHT_CPU] = "cpu",
                                        [PTAP_WEIGHT_WAIT] = "wait",
                                        [PTAP_WEIGHT_WALL] = "wall"};
    return choose_word(text, words, COUNT_OF(words), value) ? NULL
                                                            : "samples, period, cpu, wait or wall";
}

const char *append_text(const char *text, void *value)
{
    struct text_list *list = value;
    list->items = allocated(reallocarray(list->items, list->count + 2, sizeof *list->items));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
    return NULL;
}

const char *parse_sort(const char *text, void *value)
{
    const bool total = is_word(text, strlen(text), "total");
    *(uint32_t *)value = total ? PTAP_STYLE_BY_TOTAL : 0;
    return total || is_word(text, strlen(text), "self") ? NULL : "self or total";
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
     "The recording, a folder of them, or - for standard input (default: perf.data)"},
    {"label", 0, "KEY=VALUE", append_text, SETTING(labels),
     "Only samples with this label, such as 'container=3f2a*'; may be repeated"},
    {"time", 0, "START,END", parse_time_range, SETTING(time),
     "Only samples between these times: seconds from the start (+1.5,+3), percent (10%,50%), times "
     "of day (03:00,04:00, or just 03:12), or seconds as the recording has them"},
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
    {"by", 0, "DETAIL", parse_detail, 0,
     "Tell frames apart by function (the default), line, address or module. data-source and "
     "data-symbol add a frame for the memory that was touched. A report can also be by thread or "
     "process"},
    {"inlines", 0, NULL, parse_flag, SETTING(inlines), "Show inlined functions as frames"},
    {"threads", 0, "HOW", parse_threads, SETTING(threads),
     "by-name merges threads of one name (the default); merged puts all under their process's "
     "name; apart keeps each to itself; by-process keeps each process to itself"},
    {"thread-name", 0, "NAMES", parse_text, SETTING(thread_names),
     "Only threads with these names, such as 'worker*,main'"},
    {"hide-idle", 0, NULL, parse_flag, SETTING(hide_idle),
     "Leave out the threads that only wait, such as those of an idle pool"},
    {"focus", 0, "PATTERN", parse_text, SETTING(focus),
     "Only stacks with a function that has this text in its name or is in this module, or else "
     "matches it as a regular expression"},
    {"weight", 0, "WHAT", parse_weight, SETTING(weight),
     "What shares are of: samples, period, or time: cpu, wait or wall"},
    {"no-kernel", 0, NULL, parse_flag, SETTING(no_kernel),
     "Leave out kernel frames, and count their samples for the user code"},
    {"periods", 0, NULL, parse_flag, SETTING(periods), "The same as --weight period"},
    {"sysroot", 0, "FOLDER", parse_text, SETTING(sysroot),
     "A copy of the files of the machine that was recorded"},
    {"debug-dir", 0, "FOLDER", append_text, SETTING(debug_dirs),
     "Also look for binaries, debug files and source here; may be repeated"},
    {"fetch-limit", 0, "SECONDS", parse_seconds, SETTING(fetch_limit),
     "How long to spend fetching debug files from DEBUGINFOD_URLS (default 60)"},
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
    return take_recordings(analysis, &arguments);
}

const char *take_recordings(struct analysis *analysis, const struct arguments *arguments)
{
    const char *const *paths = choose_recordings(arguments, analysis->input, analysis->output);
    analysis->recordings = paths[1] ? paths : NULL;
    return paths[0];
}

bool is_standard_output(const char *output)
{
    return !output || strcmp(output, "-") == 0;
}

void fit_terminal(struct analysis *analysis)
{
    struct winsize window;
    if (analysis->style.width == 0 && is_standard_output(analysis->output) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        analysis->style.width = window.ws_col;
}

void describe_profile(struct profile_request *request, const struct analysis *analysis)
{
    if (analysis->periods && analysis->weight && analysis->weight != PTAP_WEIGHT_PERIOD)
        die_usage("--periods and --weight both say what to weigh; keep one");
    spare_input(analysis->kallsyms, "the kernel's symbols", analysis->output);
    const bool has_timeline = ptap_profile_format_traits(analysis->format) & PTAP_TRAIT_TIMELINE;
    request->stacks = (struct ptap_stacks_options){
        .size = sizeof request->stacks,
        .sysroot = analysis->sysroot,
        .debug_dirs = analysis->debug_dirs.items,
        .kallsyms = analysis->kallsyms,
        .flags = PTAP_STACKS_FETCH,
        .fetch_time_limit = analysis->fetch_limit,
        .fetch_progress = show_fetching,
    };
    request->options = (struct ptap_profile_options){
        .size = sizeof request->options,
        .flags = (analysis->inlines ? PTAP_PROFILE_INLINES : 0U) |
                 (analysis->no_kernel ? PTAP_PROFILE_NO_KERNEL : 0U) |
                 (analysis->hide_idle ? PTAP_PROFILE_NO_IDLE : 0U) |
                 (has_timeline ? PTAP_PROFILE_TIMELINE : 0U) |
                 (analysis->time.is_of_dates ? PTAP_PROFILE_DATES : 0U),
        .detail = analysis->detail,
        .threads = analysis->threads,
        .start_time = analysis->time.start,
        .end_time = analysis->time.end,
        .event = analysis->event,
        .pids = analysis->pids.items,
        .pid_count = analysis->pids.count,
        .tids = analysis->tids.items,
        .tid_count = analysis->tids.count,
        .stacks = &request->stacks,
        .thread_names = analysis->thread_names,
        .focus = analysis->focus,
        .labels = analysis->labels.items,
        .weight = analysis->periods ? PTAP_WEIGHT_PERIOD : analysis->weight,
    };
}

void free_analysis(struct analysis *analysis)
{
    free(analysis->pids.items);
    free(analysis->tids.items);
    free(analysis->debug_dirs.items);
    free(analysis->labels.items);
}
