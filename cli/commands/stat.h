/* What the files of `perftap stat` share. */
#ifndef CLI_COMMANDS_STAT_H
#define CLI_COMMANDS_STAT_H

#include "options/target.h"
#include "print/json.h"

#include <perftap/counters.h>
#include <sys/resource.h>

/* One count, and what is needed to show it after its counters are closed. */
struct stat_row {
    char *name, *unit;
    double scale;
    uint32_t type;
    uint64_t config; /* Without the PMU that a hybrid CPU puts in its upper half. */
    unsigned levels; /* Only counts of the same privilege levels make a ratio. */
    struct ptap_count count;
    double spread; /* The standard error of the mean, as a share of it. NAN for one run. */
};

/* The counts of one stretch of time, in total or for one thread or CPU. */
struct stat_sheet {
    struct stat_row *rows;
    size_t count;
    uint64_t elapsed; /* Nanoseconds. */
    uint64_t time;    /* When its interval ended, since the start, or PTAP_UNKNOWN. */
    uint64_t runs;    /* That the counts are the mean of. */
    int tid, cpu;     /* Or -1. */
    const char *comm; /* With `tid`. */
};

struct stat_metric {
    double value;
    const char *unit; /* NULL if there is none. */
};

/* Such as instructions per cycle, where the sheet has both. */
struct stat_metric stat_metric_of(const struct stat_sheet *sheet, const struct stat_row *row);
bool stat_is_clock(const struct stat_row *row);

void stat_print_table(FILE *stream, const struct stat_sheet *sheet);
void stat_print_json(struct json *json, const struct stat_sheet *sheet);
void stat_print_csv_header(FILE *stream);
void stat_print_csv(FILE *stream, const struct stat_sheet *sheet);

/* A running mean and variance. It starts zeroed. */
struct series {
    double count, mean, squares;
};

void series_add(struct series *series, double value);
double series_spread(const struct series *series);

/* One count over several runs. */
struct count_series {
    struct series value, scaled, enabled, running;
    bool is_estimate;
};

/* Adds the row's count, and replaces it by the mean so far. */
void count_series_add(struct count_series *series, struct stat_row *row);

enum { COMM_SIZE = 64 };

struct stat_settings {
    uint64_t interval, duration, repeat;
    const char *output;
    bool json, csv, per_thread, per_cpu;
};

struct counting {
    struct stat_settings settings;
    struct target_settings target;
    char **command;
    FILE *stream;
    struct json *json;
    struct stat_sheet sheet;
    struct ptap_count *counts;
    struct count_series *series;
    struct series elapsed;
    struct rusage former_usage; /* Of children from before our exec. */
    char (*comms)[COMM_SIZE];
    bool has_printed;
};

/* Opens the output, and says what the counters left out. Returns the status. */
int stat_begin_report(struct counting *counting, struct ptap_counters *counters);
/* Prints the last lap, split as the settings say. */
void stat_print_lap(struct counting *counting, struct ptap_counters *counters);
/* Takes the last lap into the means. */
void stat_add_run(struct counting *counting);
void stat_print_result(struct counting *counting, struct ptap_counters *counters);
/* Closes the output, whether or not the report began. Returns the status. */
int stat_end_report(struct counting *counting);

#endif
