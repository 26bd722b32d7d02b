/* What the files of `perftap stat` share. */
#ifndef CLI_STAT_STAT_H
#define CLI_STAT_STAT_H

#include "options/target.h"
#include "stat/sheet.h"

struct stat_settings {
    uint64_t interval, delay, duration, repeat, warmup;
    const char *output;
    char *metrics; /* All that -M was given, with commas between. */
    bool json, csv, per_thread, per_cpu, compare, unwatched;
};

/* What is measured in each run: the target, or one of the commands that are compared. */
struct trial {
    char **command;   /* Or NULL. */
    const char *text; /* As it was typed, in a comparison. */
    struct stat_sheet sheet;
    struct ptap_counters *counters; /* Those of a single run stay open, for the splits. */
    uint64_t failures;              /* Runs whose status was not 0. */
    uint32_t reasons_told[4];       /* Of notes that came during a run, up to a 0. */
};

struct counting {
    struct stat_settings settings;
    struct target_settings target;
    struct ptap_metrics *metrics; /* Or NULL. */
    struct ptap_command_options command_options;
    struct fields output; /* Its stream is NULL until the first counters have opened. */
    struct trial *trials;
    size_t trial_count;
    int status; /* The last that was not 0. */
};

/* Runs each trial in turn, as often as the settings say, or until one cannot be measured. */
void stat_run_trials(struct counting *counting);

/* Opens the output, and says what the counters left out. Returns the status. */
int stat_begin_report(struct counting *counting, const struct ptap_counters *counters);
/* Says the notes of a trial's counters from the index `first` on, once for each cause. */
void stat_say_late_notes(struct trial *trial, size_t first);
/* Prints the last lap, split as the settings say. */
void stat_print_lap(struct counting *counting, struct trial *trial);
void stat_print_result(struct counting *counting, struct trial *trial);
/* Closes the output, whether or not the report began. Returns the status. */
int stat_end_report(struct counting *counting);

/* Makes a trial of each of `texts`, runs them all and prints how they differ. */
void stat_compare(struct counting *counting, char **texts);
void stat_print_comparison(struct counting *counting);

#endif
