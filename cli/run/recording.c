#include "run/recording.h"
#include "options/units.h"
#include "print/message.h"
#include "print/recording_status.h"
#include "run/run.h"

#include <errno.h>
#include <perftap/recorder.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROGRESS_MS = 250,
    LOOK_MS = 50,
    WORD = sizeof(uint64_t),
    LARGEST_STACK_WINDOW = (64 << 10) - WORD,
};

static const char *parse_call_graph(const char *text, void *value)
{
    static const char *const names[] = {[PTAP_CALL_GRAPH_DWARF] = "dwarf",
                                        [PTAP_CALL_GRAPH_FP] = "fp",
                                        [PTAP_CALL_GRAPH_NONE] = "none"};
    struct recording_settings *settings = value;
    const size_t length = strcspn(text, ",");
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        if (!names[i] || !is_word(text, length, names[i]))
            continue;
        settings->call_graph = i;
        if (text[length] && i != PTAP_CALL_GRAPH_DWARF)
            return "fp or none alone, since only dwarf takes a size";
        /* perf's "dwarf,16384" gives the size of the copy. */
        return text[length] ? parse_size(text + length + 1, &settings->stack_size) : NULL;
    }
    return "dwarf, fp or none";
}

#define SETTING(member) offsetof(struct recording_settings, member)

const struct option_row recording_rows[] = {
    {"wall", 0, NULL, parse_flag, SETTING(wall), "Also take threads that wait, and where they do"},
    {"runtimes", 0, NULL, parse_flag, SETTING(runtimes),
     "Have Java, Node.js, Python and .NET name the functions that they run"},
    {"call-graph", 0, "HOW", parse_call_graph, 0,
     "dwarf: unwind by the binaries' tables (default); fp: follow frame pointers; none"},
    {"callchain", 'g', NULL, parse_nothing, 0, "Record stacks, as is the default"},
    {"offline", 0, NULL, parse_flag, SETTING(offline), "Keep the raw stacks, to unwind them later"},
    {"stack-size", 0, "SIZE", parse_size, SETTING(stack_size),
     "How much of a stack to copy for unwinding (default 63K)"},
    {"delay", 'D', "MS", parse_milliseconds, SETTING(delay),
     "Wait before sampling, such as 500 or 2s"},
    {"duration", 0, "SECONDS", parse_seconds, SETTING(duration),
     "Stop after so long, and end the COMMAND"},
    {"max-samples", 0, "N", parse_count, SETTING(sample_limit), "Likewise after N samples"},
    {"paused", 0, NULL, parse_flag, SETTING(paused),
     "Start paused. SIGUSR2 resumes, and SIGUSR1 pauses"},
    {"data", 'd', NULL, parse_flag, SETTING(addresses), "Also record each sample's data address"},
    {"switch-events", 0, NULL, parse_flag, SETTING(switches), "Also record context switches"},
    {NULL},
};

void check_recording(const struct recording_settings *settings)
{
    check_sampling(&settings->rate);
    if ((settings->offline || settings->stack_size) &&
        settings->call_graph != PTAP_CALL_GRAPH_DWARF)
        die_usage("--offline and --stack-size go with --call-graph dwarf");
    if (settings->stack_size > LARGEST_STACK_WINDOW + WORD)
        die_usage("--stack-size can be at most 64K, which is all that the kernel copies");
}

static struct ptap_sampler_options choose_sampling(const struct recording_settings *settings)
{
    struct ptap_sampler_options sampler = settings->rate;
    sampler.size = sizeof sampler;
    sampler.allow |= PTAP_ALLOW_USER_ONLY | PTAP_ALLOW_CPU_CLOCK | PTAP_ALLOW_LOWER_RATE |
                     PTAP_ALLOW_UNSUPPORTED;
    sampler.side_band = (settings->switches ? PTAP_SIDE_BAND_SWITCH : 0U) |
                        (settings->addresses ? PTAP_SIDE_BAND_MMAP_DATA : 0U);
    sampler.sample_type = settings->addresses ? PERF_SAMPLE_ADDR : 0;
    const uint32_t window = (uint32_t)(settings->stack_size + WORD - 1) / WORD * WORD;
    sampler.sample_stack_user = window < LARGEST_STACK_WINDOW ? window : LARGEST_STACK_WINDOW;
    return sampler;
}

/* The library names a remedy, and these are the flags that apply it. */
static const char *flags_for(const struct ptap_error *note,
                             const struct recording_settings *settings)
{
    const bool copies_stacks = settings->call_graph == PTAP_CALL_GRAPH_DWARF;
    switch (note->reason) {
    case PTAP_REASON_MISSED_SAMPLES:
        return copies_stacks ? "-F, -c, --stack-size and --ring-size" : "-F, -c and --ring-size";
    case PTAP_REASON_CUT_STACKS:
        return !copies_stacks ? "--call-graph dwarf" : settings->stack_size ? "--stack-size" : NULL;
    case PTAP_REASON_BRIEF_THREADS:
        return "-F and --own-cgroup";
    case PTAP_REASON_UNDESCRIBED_CODE:
        return settings->runtimes ? NULL : "--runtimes, which does that for you";
    case PTAP_REASON_NO_UNWINDER:
        return "--call-graph fp";
    default:
        return NULL;
    }
}

static void say_note(const struct ptap_error *note, const struct recording_settings *settings)
{
    const char *flags = flags_for(note, settings);
    if (flags)
        say("%s (see %s)", note->message, flags);
    else
        say_target_note(note);
}

int open_recorder(struct ptap_recorder **recorder, const struct recording_settings *settings,
                  const struct ptap_events *events, const struct ptap_target *target)
{
    struct ptap_sampler_options sampler = choose_sampling(settings);
    sampler.target = target;
    sampler.events = events;
    const bool is_piped = settings->path && strcmp(settings->path, "-") == 0;
    const struct ptap_writer_options writer = {
        .size = sizeof writer,
        .flags = (settings->compress ? PTAP_WRITER_COMPRESS : 0U) |
                 (is_piped ? PTAP_WRITER_PIPE : 0U) |
                 (settings->fd > 0 ? PTAP_WRITER_USE_FD : PTAP_WRITER_KEEP_OLD),
        .fd = settings->fd,
    };
    const struct ptap_recorder_options options = {
        .size = sizeof options,
        .flags = (settings->paused ? PTAP_RECORDER_PAUSED : 0U) |
                 (settings->no_names ? PTAP_RECORDER_NO_NAMES : 0U) |
                 (settings->wall ? PTAP_RECORDER_WALL : 0U) |
                 (settings->runtimes ? PTAP_RECORDER_RUNTIMES : 0U),
        .call_graph = settings->offline ? PTAP_CALL_GRAPH_OFFLINE : settings->call_graph,
        .delay = settings->delay,
        .duration = settings->duration,
        .sample_limit = settings->sample_limit,
        .sampler = &sampler,
        .writer = settings->windows ? NULL : &writer,
        .command_line = settings->command_line,
    };
    struct ptap_error error;
    const char *path = is_piped ? "standard output" : settings->path;
    struct live_profile *live = settings->live;
    const int result =
        live ? ptap_profile_open_recorder(&live->profile, recorder, &options, live->options, &error)
        : settings->windows ? ptap_recorder_open_windows(recorder, settings->path, &options,
                                                         settings->windows, &error)
                            : ptap_recorder_open(recorder, path, &options, &error);
    if (live)
        live->recorder = *recorder;
    if (result >= 0)
        return 0;
    say_note(&error, settings);
    return failure_status();
}

static volatile sig_atomic_t pause_signal;

static void on_pause_signal(int number)
{
    pause_signal = number;
}

static void catch_pause_signals(void)
{
    const struct sigaction action = {.sa_handler = on_pause_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}

size_t say_notes(const struct ptap_recorder *recorder, size_t first,
                 const struct recording_settings *settings)
{
    for (const struct ptap_error *note; (note = ptap_recorder_note(recorder, first)); first++)
        say_note(note, settings);
    return first;
}

/* When a recording that begins after `delay` will reach its duration, by now_ns(). */
static uint64_t find_end(const struct recording_settings *settings, uint64_t delay)
{
    uint64_t left, end;
    if (!settings->duration || __builtin_add_overflow(delay, settings->duration, &left) ||
        __builtin_add_overflow(now_ns(), left, &end))
        return UINT64_MAX;
    run_limit(left);
    return end;
}

/* Runs until the target, the recording or the user's patience ends. Stores the time limit. */
static int follow(struct ptap_recorder *recorder, struct target_run *run,
                  const struct recording_settings *settings, uint64_t *end)
{
    struct pollfd ended = {.fd = ptap_recorder_fd(recorder), .events = POLLIN};
    struct progress progress = start_progress();
    struct ptap_error error;
    const struct onlooker *onlooker = settings->live ? settings->live->onlooker : NULL;
    const int fd = onlooker && onlooker->fd >= 0 ? onlooker->fd : ended.fd;
    *end = find_end(settings, settings->delay);
    int result = ptap_recorder_start(recorder, &error);
    for (int obeyed = 0; result >= 0 && run_wait(run, fd, onlooker ? LOOK_MS : PROGRESS_MS) &&
                         poll(&ended, 1, 0) <= 0;) {
        if (pause_signal != obeyed) {
            obeyed = pause_signal;
            /* Resuming ends a delay, and the duration then counts from now. */
            if (obeyed == SIGUSR2 && now_ns() + settings->duration < *end)
                *end = find_end(settings, 0);
            result = ptap_recorder_pause(recorder, obeyed == SIGUSR1, &error);
            clear_progress(&progress);
            say("%s", obeyed == SIGUSR1 ? "paused" : "resumed");
        }
        if (!onlooker) {
            show_progress(&progress, ptap_recorder_totals(recorder));
        } else if (!onlooker->look(settings->live->profile, onlooker->context)) {
            *end = 0;
            break;
        }
    }
    if (onlooker)
        onlooker->stop(onlooker->context);
    clear_progress(&progress);
    return result < 0 ? report_error(&error) : 0;
}

/* The events can end long before the COMMAND, as at a setuid exec. It then runs on to its end. */
static void outlast_events(struct ptap_recorder *recorder, struct target_run *run,
                           const struct recording_settings *settings, uint64_t end)
{
    const uint64_t limit = settings->sample_limit;
    if (!run->target.command || (limit && ptap_recorder_totals(recorder)->samples >= limit))
        return;
    while (now_ns() < end && run_wait(run, -1, PROGRESS_MS))
        continue;
}

/* Returns the status, which is 0 too if the recording's reader has left. */
static int record_to_end(struct ptap_recorder *recorder, struct target_run *run,
                         const struct recording_settings *settings, bool *is_written)
{
    const size_t said = say_notes(recorder, 0, settings);
    int status = run_start(run);
    if (status != 0)
        return status;
    uint64_t end;
    status = follow(recorder, run, settings, &end);
    struct ptap_error error;
    if (!(*is_written = ptap_recorder_finish(recorder, &error) >= 0))
        return error.code == -EPIPE ? status : report_error(&error);
    if (status == 0)
        outlast_events(recorder, run, settings, end);
    say_summary(recorder, settings->call_graph != PTAP_CALL_GRAPH_NONE, settings->path);
    say_notes(recorder, said, settings);
    return status;
}

int prepare_recorded_run(struct target_run *run, const struct recording_settings *settings,
                         const struct target_settings *target, char **command)
{
    char **environment = NULL;
    if (settings->runtimes && ptap_runtimes_environment(&environment, NULL, NULL) < 0)
        allocated(NULL);
    const struct ptap_command_options options = {sizeof options, .environment = environment,
                                                 .redirections = settings->redirections,
                                                 .redirection_count = settings->redirection_count};
    const int status = run_prepare_with(run, target, command, &options);
    free(environment);
    return status;
}

int run_recording(const struct recording_settings *settings, const struct target_settings *target,
                  char **command, bool *is_written)
{
    *is_written = false;
    check_recording(settings);
    struct target_run run;
    struct ptap_recorder *recorder = NULL;
    int status = prepare_recorded_run(&run, settings, target, command);
    catch_pause_signals();
    if (status == 0 &&
        (status = open_recorder(&recorder, settings, target->events.list, &run.target)) == 0)
        status = record_to_end(recorder, &run, settings, is_written);
    if (!settings->live)
        ptap_recorder_close(recorder);
    return run_finish(&run, status);
}
