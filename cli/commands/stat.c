#include "stat/stat.h"
#include "commands/commands.h"
#include "options/endings.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"

#include <stdlib.h>

enum { RUNS_TO_COMPARE = 10 };

static const char *parse_metrics(const char *text, void *value)
{
    char **all = value, *joined;
    if (asprintf(&joined, "%s%s%s", *all ? *all : "", *all ? ", " : "", text) < 0)
        joined = NULL;
    free(*all);
    *all = allocated(joined);
    return NULL;
}

#define SETTING(member) offsetof(struct stat_settings, member)

static const struct option_row rows[] = {
    {"metrics", 'M', "METRICS", parse_metrics, SETTING(metrics),
     "Work these out, and count what they need: names from 'perftap list metrics', or expressions "
     "such as 'mpki = 1000 * cache-misses / instructions'"},
    {"interval", 'I', "MS", parse_milliseconds, SETTING(interval),
     "Print the counts of each interval, such as 1000 or 2s"},
    {"repeat", 'r', "RUNS", parse_count, SETTING(repeat),
     "Run the command this often, and print the mean and its standard error"},
    {"warmup", 0, "RUNS", parse_number, SETTING(warmup),
     "First run it this often, and leave that out"},
    {"compare", 0, NULL, parse_flag, SETTING(compare),
     "Take each argument as a command, run them in turn (10 times, or as -r says), and show how "
     "each differs from the first"},
    {"delay", 'D', "MS", parse_milliseconds, SETTING(delay),
     "Wait before counting, such as 500 or 2s"},
    {"duration", 0, "SECONDS", parse_seconds, SETTING(duration), "Stop after this long"},
    {"per-thread", 0, NULL, parse_flag, SETTING(per_thread),
     "Split the counts by thread, with the threads and processes that start later"},
    {"per-cpu", 'A', NULL, parse_flag, SETTING(per_cpu), "Split the counts by CPU"},
    {"unwatched", 0, NULL, parse_flag, SETTING(unwatched),
     "Do not watch for a setuid program, which cuts the counts short. Each fork then costs less"},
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
        "-e or -M it counts time, switches, faults, cycles, instructions and branches.\n",
    .examples = "  perftap stat -- make\n"
                "  perftap stat -r 10 -e '{cycles,instructions}:u' -- ./program\n"
                "  perftap stat -M ipc,miss-rates -- ./program\n"
                "  perftap stat --warmup 1 --compare './before input' './after input'\n"
                "  perftap stat -P nginx --per-thread --duration 5\n"
                "  perftap stat -a -I 1000 -e page-faults --json\n",
};

static void check_comparison(const struct counting *counting)
{
    const struct stat_settings *settings = &counting->settings;
    if (settings->repeat < 2)
        die_usage("--compare needs two runs or more of each command, to tell a change from chance");
    if (settings->interval || settings->per_thread || settings->per_cpu)
        die_usage("--compare shows totals, so it goes without -I, --per-thread and --per-cpu");
}

static void check_settings(const struct counting *counting, bool has_command)
{
    const struct stat_settings *settings = &counting->settings;
    const struct target_settings *target = &counting->target;
    if (settings->json && settings->csv)
        die_usage("--json and --csv are two formats; keep one");
    if (settings->per_thread && settings->per_cpu)
        die_usage("--per-thread and --per-cpu are two ways to split; keep one");
    if (settings->per_thread && names_target(target) && !target->pids.count &&
        !target->tids.count && !target->name)
        die_usage("--per-thread needs a target of threads: a COMMAND, -p, -t or -P");
    if (settings->per_thread && settings->unwatched)
        die_usage("--per-thread has to watch for new threads, so it goes without --unwatched");
    if (settings->compare)
        check_comparison(counting);
    if (settings->warmup && !has_command)
        die_usage("--warmup needs something to run; add -- COMMAND");
    if (settings->repeat > 1 && (settings->interval || settings->per_thread || settings->per_cpu))
        die_usage(
            "-r prints the mean of totals, so it goes without -I, --per-thread and --per-cpu");
    if (settings->repeat > 1 && !has_command && !settings->duration)
        die_usage("-r needs something to repeat; add -- COMMAND or --duration");
    if (settings->interval && settings->interval < NS_PER_MS)
        die_usage("--interval must be at least 1 ms");
}

static void open_metrics(struct counting *counting)
{
    struct ptap_error error;
    if (counting->settings.metrics &&
        ptap_metrics_open(&counting->metrics, counting->settings.metrics,
                          chosen_events(&counting->target.events), &error) < 0)
        die_of_event_text(&error);
    if (counting->metrics && ptap_events_count(counting->target.events.list) == 0)
        die_usage("these metrics count no event; add one with -e");
}

static void count_target(struct counting *counting, char **command)
{
    struct trial trial = {command};
    counting->trials = &trial;
    counting->trial_count = 1;
    spare_program(counting->settings.output, command);
    stat_run_trials(counting);
    if (trial.sheet.elapsed_times.count > 0 && !counting->settings.interval)
        stat_print_result(counting, &trial);
    ptap_counters_close(trial.counters);
    sheet_close(&trial.sheet);
    counting->trials = NULL;
}

int stat_command(int argc, char **argv)
{
    /* A table is written in many small pieces. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct counting counting = {.command_options.size = sizeof counting.command_options};
    struct stat_settings *settings = &counting.settings;
    const struct option_group groups[] = {{"Events and target", target_rows, &counting.target},
                                          {"Options", rows, settings}};
    char **command = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv).command;
    if (settings->repeat == 0)
        settings->repeat = settings->compare ? RUNS_TO_COMPARE : 1;
    check_settings(&counting, command || settings->compare);
    check_ending(settings->output, settings->json  ? CONTENT_JSON
                                   : settings->csv ? CONTENT_CSV
                                                   : CONTENT_TEXT);
    open_metrics(&counting);
    (settings->compare ? stat_compare : count_target)(&counting, command);
    const int output_status = stat_end_report(&counting);
    ptap_metrics_close(counting.metrics);
    free(settings->metrics);
    free_target_settings(&counting.target);
    return output_status != 0 ? output_status : counting.status;
}
