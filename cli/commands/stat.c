#include "commands/stat.h"
#include "commands/commands.h"
#include "options/endings.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#define OTHER_DEFAULT_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

#define SETTING(member) offsetof(struct stat_settings, member)

static const struct option_row rows[] = {
    {"interval", 'I', "MS", parse_milliseconds, SETTING(interval),
     "Print the counts of each interval, such as 1000 or 2s"},
    {"repeat", 'r', "RUNS", parse_count, SETTING(repeat),
     "Run the command this often, and print the mean and its standard error"},
    {"duration", 0, "SECONDS", parse_seconds, SETTING(duration), "Stop after this long"},
    {"per-thread", 0, NULL, parse_flag, SETTING(per_thread),
     "Split the counts by the threads that exist at the start. A thread or process that starts "
     "later counts under the one that it descends from"},
    {"per-cpu", 'A', NULL, parse_flag, SETTING(per_cpu), "Split the counts by CPU"},
    {"json", 0, NULL, parse_flag, SETTING(json), "A line of JSON for each count"},
    {"csv", 0, NULL, parse_flag, SETTING(csv), "A header, and a line of CSV for each count"},
    {"output", 'o', "FILE", parse_text, SETTING(output),
     "Write here and not to standard output, or, for the table of a COMMAND, standard error"},
    {NULL},
};

static const struct syntax syntax = {
    .name = "stat",
    .operands = OPERANDS_COMMAND,
    .usage = "[OPTIONS] [-- COMMAND]",
    .description =
        "Counts events while a command runs, or until the target ends or Ctrl-C. Without\n"
        "-e it counts time, switches, faults, cycles, instructions and branches.\n",
    .examples = "  perftap stat -- make\n"
                "  perftap stat -r 10 -e '{cycles,instructions}:u' -- ./program\n"
                "  perftap stat -P nginx --per-thread --duration 5\n"
                "  perftap stat -a -I 1000 -e page-faults --json\n",
};

static void check_settings(const struct counting *counting)
{
    const struct stat_settings *settings = &counting->settings;
    const struct target_settings *target = &counting->target;
    if (settings->json && settings->csv)
        die_usage("--json and --csv are two formats; keep one");
    if (settings->per_thread && settings->per_cpu)
        die_usage("--per-thread and --per-cpu are two ways to split; keep one");
    if (settings->per_thread && !target->pids.count && !target->tids.count && !target->name)
        die_usage("--per-thread needs threads that already run; add -p, -t or -P");
    if (settings->repeat > 1 && (settings->interval || settings->per_thread || settings->per_cpu))
        die_usage(
            "-r prints the mean of totals, so it goes without -I, --per-thread and --per-cpu");
    if (settings->repeat > 1 && !counting->command && !settings->duration)
        die_usage("-r needs something to repeat; add -- COMMAND or --duration");
    if (settings->interval && settings->interval < NS_PER_MS)
        die_usage("--interval must be at least 1 ms");
}

/* Reads the counts since the last lap. `start` is when counting began. */
static int take_lap(struct counting *counting, struct ptap_counters *counters, uint64_t start)
{
    struct ptap_error error;
    struct stat_sheet *sheet = &counting->sheet;
    if (ptap_counters_lap(counters, counting->counts, sheet->count, &error) < 0)
        return report_error(&error);
    const uint64_t time = now_ns() - start;
    sheet->elapsed = time - (sheet->time == PTAP_UNKNOWN ? 0 : sheet->time);
    if (counting->settings.interval) {
        sheet->time = time;
        stat_print_lap(counting, counters);
    }
    return 0;
}

static int count_until_end(struct counting *counting, struct target_run *run,
                           struct ptap_counters *counters)
{
    const uint64_t interval = counting->settings.interval, never = UINT64_MAX;
    const uint64_t duration = counting->settings.duration ? counting->settings.duration : never;
    const uint64_t start = now_ns();
    const int result = run->target.command ? 0 : ptap_counters_start(counters);
    int status =
        result < 0 ? failure("cannot start counting: %s", strerror(-result)) : run_start(run);
    run_limit(counting->settings.duration);
    for (uint64_t next_lap = interval ? interval : never; status == 0;) {
        const uint64_t time = now_ns() - start, due = MIN(next_lap, duration);
        if (time >= duration || ferror(counting->stream))
            break;
        if (time >= next_lap) {
            status = take_lap(counting, counters, start);
            next_lap = (time / interval + 1) * interval;
        } else if (!run_wait(run, -1, (int)MIN((due - time - 1) / NS_PER_MS + 1, INT_MAX))) {
            break;
        }
    }
    ptap_counters_stop(counters);
    return status != 0 ? status : take_lap(counting, counters, start);
}

static int open_counters(const struct counting *counting, const struct target_run *run,
                         struct ptap_counters **counters)
{
    const struct ptap_counters_options options = {
        .size = sizeof options,
        .flags = counting->settings.per_cpu ? PTAP_COUNTERS_BY_CPU : 0,
        .allow = PTAP_ALLOW_USER_ONLY | PTAP_ALLOW_UNSUPPORTED,
        .target = &run->target,
        .events = counting->target.events.list,
    };
    const char *defaults = run->target.scope == PTAP_SCOPE_CPUS
                               ? "cpu-clock," OTHER_DEFAULT_EVENTS
                               : "task-clock," OTHER_DEFAULT_EVENTS;
    struct ptap_error error;
    return ptap_counters_open(counters, options.events ? NULL : defaults, &options, &error) < 0
               ? report_error(&error)
               : 0;
}

/* Returns false if nothing was counted. It keeps the counters of a single run for the splits. */
static bool measure(struct counting *counting, struct ptap_counters **counters, int *exit_status)
{
    struct target_run run;
    int status = run_prepare(&run, &counting->target, counting->command);
    if (status == 0)
        status = open_counters(counting, &run, counters);
    if (status == 0 && !counting->stream)
        status = stat_begin_report(counting, *counters);
    if (status == 0)
        status = count_until_end(counting, &run, *counters);
    const bool has_counted = status == 0;
    if (has_counted)
        stat_add_run(counting);
    if (counting->settings.repeat > 1) {
        ptap_counters_close(*counters);
        *counters = NULL;
    }
    if ((status = run_finish(&run, status)) != 0)
        *exit_status = status;
    return has_counted;
}

int stat_command(int argc, char **argv)
{
    /* A table is written in many small pieces. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct counting counting = {.settings.repeat = 1};
    const struct option_group groups[] = {{"Events and target", target_rows, &counting.target},
                                          {"Options", rows, &counting.settings}};
    counting.command = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv).command;
    check_settings(&counting);
    spare_program(counting.settings.output, counting.command);
    check_ending(counting.settings.output, counting.settings.json  ? CONTENT_JSON
                                           : counting.settings.csv ? CONTENT_CSV
                                                                   : CONTENT_TEXT);
    getrusage(RUSAGE_CHILDREN, &counting.former_usage);

    struct ptap_counters *counters = NULL;
    int status = 0;
    for (uint64_t run = 0; run < counting.settings.repeat && !was_interrupted(); run++)
        if (!measure(&counting, &counters, &status))
            break;
    if (counting.elapsed.count > 0 && !counting.settings.interval)
        stat_print_result(&counting, counters);
    ptap_counters_close(counters);
    const int output_status = stat_end_report(&counting);
    free_target_settings(&counting.target);
    return output_status != 0 ? output_status : status;
}
