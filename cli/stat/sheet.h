/* The counts and metrics of one stretch of time, in a form that outlasts their counters. */
#ifndef CLI_STAT_SHEET_H
#define CLI_STAT_SHEET_H

#include "stat/fields.h"
#include "stat/series.h"

#include <perftap/metrics.h>

/* A count, or a metric that was asked for. */
struct stat_row {
    char *name, *unit;
    double scale;
    bool is_clock;
    const struct ptap_metric *metric; /* NULL for a count. */
    struct ptap_count count;          /* A metric has only a state and flags. */
    double value;                     /* The metric, or the usual one beside a count, or NAN. */
    const char *value_unit;
    struct series series; /* Of the runs in which it was known. */
    struct ptap_count sum;
};

struct stat_sheet {
    struct stat_row *rows; /* The counts, and then the metrics. */
    size_t count, row_count;
    const struct ptap_metrics *metrics; /* Or NULL. */
    struct ptap_count *counts;          /* To read into. */
    struct ptap_value *values;
    uint64_t elapsed; /* Nanoseconds. */
    uint64_t time;    /* When its interval ended, since the start, or PTAP_UNKNOWN. */
    int tid, cpu;     /* Or -1. */
    const char *comm; /* With `tid`. */
    /* Over the runs. The last two stay empty unless they are of just what was counted. */
    struct series elapsed_times, user_times, system_times;
};

void sheet_open(struct stat_sheet *sheet, const struct ptap_counters *counters,
                const struct ptap_metrics *metrics);
void sheet_close(struct stat_sheet *sheet);

/* Makes the rows show `counts`. */
void sheet_fill(struct stat_sheet *sheet, const struct ptap_counters *counters);
/* Takes `counts` as one more run, and makes the rows show the means so far. */
void sheet_add_run(struct stat_sheet *sheet, const struct ptap_counters *counters);

/* The figure for people: the estimate, unless that makes up for CPUs that they left out. */
uint64_t count_to_show(const struct ptap_count *count);

void sheet_print_table(FILE *stream, const struct stat_sheet *sheet);
void sheet_print_fields(struct fields *fields, const struct stat_sheet *sheet);

/* Why a figure is not exact, in brackets and each after a space, or "". */
enum { REMARKS_ROOM = 160 };
const char *format_remarks(char room[REMARKS_ROOM], const struct ptap_count *count);
void field_caveats(struct fields *fields, uint32_t flags);

#endif
