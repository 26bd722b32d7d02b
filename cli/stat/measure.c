/* Running the trials of `perftap stat`. */
#include "print/message.h"
#include "run/run.h"
#include "stat/stat.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#define OTHER_DEFAULT_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

/* One run of a trial. */
struct measurement {
    struct counting *counting;
    struct trial *trial;
    struct target_run run;
    bool is_warmup;
    size_t notes_at_open;
    uint64_t start; /* Of the counting, by now_ns(). */
};

static int open_counters(struct measurement *measurement)
{
    const struct counting *counting = measurement->counting;
    const struct stat_settings *settings = &counting->settings;
    const struct ptap_counters_options options = {
        .size = sizeof options,
        .flags = (settings->per_cpu ? PTAP_COUNTERS_BY_CPU : 0) |
                 (settings->per_thread ? PTAP_COUNTERS_BY_THREAD : 0) |
                 (settings->unwatched ? PTAP_COUNTERS_UNWATCHED : 0) |
                 (settings->delay ? PTAP_COUNTERS_START_LATER : 0),
        .allow = PTAP_ALLOW_USER_ONLY | PTAP_ALLOW_UNSUPPORTED,
        .target = &measurement->run.target,
        .events = counting->target.events.list,
    };
    const char *defaults = options.target->scope == PTAP_SCOPE_CPUS
                               ? "cpu-clock," OTHER_DEFAULT_EVENTS
                               : "task-clock," OTHER_DEFAULT_EVENTS;
    struct trial *trial = measurement->trial;
    struct ptap_error error;
    if (ptap_counters_open(&trial->counters, options.events ? NULL : defaults, &options, &error) <
        0)
        return report_error(&error);
    while (ptap_counters_brief_note(trial->counters, measurement->notes_at_open))
        measurement->notes_at_open++;
    if (!trial->sheet.rows)
        sheet_open(&trial->sheet, trial->counters, counting->metrics);
    return 0;
}

/* Waits until `time` after the start, and returns false if the run is over before that. */
static bool wait_until(struct measurement *measurement, uint64_t time)
{
    struct ptap_counters *counters = measurement->trial->counters;
    for (uint64_t now; (now = now_ns() - measurement->start) < time;) {
        if (!run_wait(&measurement->run, ptap_counters_fd(counters),
                      (int)MIN((time - now - 1) / NS_PER_MS + 1, INT_MAX)))
            return false;
        ptap_counters_drain(counters, NULL); /* The next read reports a failure that lasts. */
    }
    return true;
}

/* Reads the counts since the last lap. `end` is when they stopped, or 0 for as late as can be. */
static int take_lap(struct measurement *measurement, uint64_t end)
{
    struct ptap_error error;
    struct trial *trial = measurement->trial;
    struct stat_sheet *sheet = &trial->sheet;
    if (ptap_counters_lap(trial->counters, sheet->counts, sheet->count, &error) < 0)
        return report_error(&error);
    const uint64_t time = (end ? end : now_ns()) - measurement->start;
    sheet->elapsed = time - (sheet->time == PTAP_UNKNOWN ? 0 : sheet->time);
    stat_say_late_notes(trial, measurement->notes_at_open);
    if (measurement->counting->settings.interval && !measurement->is_warmup) {
        sheet->time = time;
        stat_print_lap(measurement->counting, trial);
    }
    return 0;
}

static int start_counters(struct measurement *measurement)
{
    measurement->start = now_ns();
    const int result = ptap_counters_start(measurement->trial->counters);
    return result < 0 ? failure("cannot start counting: %s", strerror(-result)) : 0;
}

static int count_until_end(struct measurement *measurement)
{
    const struct counting *counting = measurement->counting;
    const uint64_t interval = counting->settings.interval, never = UINT64_MAX;
    const uint64_t duration = counting->settings.duration ? counting->settings.duration : never;
    run_limit(counting->settings.duration);
    for (uint64_t next_lap = interval ? interval : never;
         !ferror(counting->output.stream) && wait_until(measurement, MIN(next_lap, duration));) {
        const uint64_t time = now_ns() - measurement->start;
        if (time >= duration || !interval)
            break;
        const int status = take_lap(measurement, 0);
        if (status != 0)
            return status;
        next_lap = (time / interval + 1) * interval;
    }
    /* A stop of threads goes on to make sure of new ones, while that of CPUs takes each in turn. */
    const uint64_t end = measurement->run.target.scope < PTAP_SCOPE_CPUS ? now_ns() : 0;
    ptap_counters_stop(measurement->trial->counters);
    return take_lap(measurement, end);
}

/* Returns the status, and stores whether anything was counted. */
static int start_and_count(struct measurement *measurement, bool *has_counted)
{
    const uint64_t delay = measurement->counting->settings.delay;
    measurement->start = now_ns();
    int status = delay || measurement->run.target.command ? 0 : start_counters(measurement);
    if (status == 0)
        status = run_start(&measurement->run);
    if (status == 0 && delay && !wait_until(measurement, delay)) {
        say("the run ended before the delay did, so nothing was counted");
        return 0;
    }
    if (status == 0 && delay)
        status = start_counters(measurement);
    if (status == 0)
        status = count_until_end(measurement);
    *has_counted = status == 0;
    return status;
}

static double nanoseconds_between(struct timeval before, struct timeval after)
{
    return (double)(after.tv_sec - before.tv_sec) * 1e9 +
           (double)(after.tv_usec - before.tv_usec) * 1e3;
}

static void add_times(struct stat_sheet *sheet, const struct rusage *before)
{
    struct rusage after;
    getrusage(RUSAGE_CHILDREN, &after);
    series_add(&sheet->user_times, nanoseconds_between(before->ru_utime, after.ru_utime));
    series_add(&sheet->system_times, nanoseconds_between(before->ru_stime, after.ru_stime));
}

/* Returns false if nothing was counted. A run that a signal cut short would spoil a comparison. */
static bool measure(struct counting *counting, struct trial *trial, bool is_warmup)
{
    const struct stat_settings *settings = &counting->settings;
    struct measurement measurement = {counting, trial, .is_warmup = is_warmup};
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    bool has_counted = false;
    int status = run_prepare_with(&measurement.run, &counting->target, trial->command,
                                  &counting->command_options);
    if (status == 0)
        status = open_counters(&measurement);
    if (status == 0 && !counting->output.stream)
        status = stat_begin_report(counting, trial->counters);
    if (status == 0)
        status = start_and_count(&measurement, &has_counted);
    const bool is_kept = has_counted && !is_warmup && !(settings->compare && was_interrupted());
    if (is_kept)
        sheet_add_run(&trial->sheet, trial->counters);
    if (is_warmup || settings->repeat > 1) {
        ptap_counters_close(trial->counters);
        trial->counters = NULL;
    }
    if ((status = run_finish(&measurement.run, status)) != 0)
        counting->status = status;
    trial->failures += is_kept && status != 0;
    if (is_kept && !names_target(&counting->target) && !settings->delay)
        add_times(&trial->sheet, &usage);
    return has_counted;
}

/* The trials take turns, so that a machine that gets slower or faster favours none of them. */
static bool run_rounds(struct counting *counting, uint64_t rounds, bool is_warmup)
{
    for (uint64_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < counting->trial_count; i++)
            if (was_interrupted() || !measure(counting, &counting->trials[i], is_warmup))
                return false;
    return true;
}

void stat_run_trials(struct counting *counting)
{
    if (run_rounds(counting, counting->settings.warmup, true))
        run_rounds(counting, counting->settings.repeat, false);
}
