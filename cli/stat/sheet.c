#include "stat/sheet.h"
#include "print/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

static struct stat_row make_row(const char *name, const char *unit, double scale)
{
    return (struct stat_row){allocated(strdup(name)), allocated(strdup(unit)), scale};
}

void sheet_open(struct stat_sheet *sheet, const struct ptap_counters *counters,
                const struct ptap_metrics *metrics)
{
    const size_t count = ptap_counters_count(counters);
    const size_t row_count = count + (metrics ? ptap_metrics_count(metrics) : 0);
    *sheet = (struct stat_sheet){.rows = allocated(calloc(row_count, sizeof *sheet->rows)),
                                 .count = count,
                                 .row_count = row_count,
                                 .metrics = metrics,
                                 .counts = allocated(calloc(count, sizeof *sheet->counts)),
                                 .values = allocated(calloc(row_count, sizeof *sheet->values)),
                                 .time = PTAP_UNKNOWN,
                                 .tid = -1,
                                 .cpu = -1};
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(ptap_counters_events(counters), i)); i++) {
        struct stat_row *row = &sheet->rows[spec->counter];
        if (row->name)
            continue;
        *row = make_row(spec->name, spec->unit, spec->scale);
        row->is_clock = is_clock(spec->attr);
    }
    for (size_t i = count; i < row_count; i++) {
        const struct ptap_metric *metric = ptap_metrics_at(metrics, i - count);
        sheet->rows[i] = make_row(metric->name, "", 1);
        sheet->rows[i].metric = metric;
        sheet->rows[i].value_unit = metric->unit;
    }
}

void sheet_close(struct stat_sheet *sheet)
{
    for (size_t i = 0; i < sheet->row_count; i++) {
        free(sheet->rows[i].name);
        free(sheet->rows[i].unit);
    }
    free(sheet->rows);
    free(sheet->counts);
    free(sheet->values);
}

static void fill_counts(struct stat_sheet *sheet, const struct ptap_counters *counters)
{
    for (size_t i = 0; i < sheet->count; i++) {
        struct stat_row *row = &sheet->rows[i];
        struct ptap_value usual;
        row->count = sheet->counts[i];
        row->value_unit = ptap_usual_metric(ptap_counters_events(counters), sheet->counts,
                                            sheet->count, i, sheet->elapsed, &usual);
        row->value = row->value_unit ? usual.value : NAN;
    }
}

void sheet_fill(struct stat_sheet *sheet, const struct ptap_counters *counters)
{
    fill_counts(sheet, counters);
    if (sheet->metrics)
        ptap_metrics_evaluate(sheet->metrics, sheet->counts, sheet->count, sheet->elapsed,
                              sheet->values, sheet->row_count - sheet->count);
    for (size_t i = sheet->count; i < sheet->row_count; i++) {
        const struct ptap_value *value = &sheet->values[i - sheet->count];
        sheet->rows[i].value = value->value;
        sheet->rows[i].count = (struct ptap_count){.state = value->state, .reserved = value->flags};
    }
}

uint64_t count_to_show(const struct ptap_count *count)
{
    return ptap_count_flags(*count) & PTAP_COUNT_OTHER_CPUS ? count->value : count->scaled;
}

static uint64_t rounded_quotient(uint64_t sum, double count)
{
    const uint64_t divisor = (uint64_t)count;
    return sum / divisor + (sum % divisor >= divisor - divisor / 2);
}

/* A run in which it was not known is left out of the mean, and makes that an estimate. */
static void add_to_mean(struct stat_row *row, double runs)
{
    struct ptap_count run = row->count;
    if (row->metric ? isnan(row->value) : run.value == PTAP_UNKNOWN) {
        run.value = run.scaled = 0;
        run.state = PTAP_COUNT_ESTIMATED;
    } else {
        series_add(&row->series, row->metric ? row->value : (double)count_to_show(&run));
    }
    row->sum = ptap_count_add(row->sum, run);
    if (row->series.count == 0)
        return;
    row->value = row->series.mean;
    row->count = row->sum;
    row->count.value = rounded_quotient(row->sum.value, row->series.count);
    row->count.scaled = rounded_quotient(row->sum.scaled, row->series.count);
    row->count.time_enabled = rounded_quotient(row->sum.time_enabled, runs);
    row->count.time_running = rounded_quotient(row->sum.time_running, runs);
}

void sheet_add_run(struct stat_sheet *sheet, const struct ptap_counters *counters)
{
    sheet_fill(sheet, counters);
    series_add(&sheet->elapsed_times, (double)sheet->elapsed);
    sheet->elapsed = (uint64_t)sheet->elapsed_times.mean;
    for (size_t i = 0; i < sheet->row_count; i++)
        add_to_mean(&sheet->rows[i], sheet->elapsed_times.count);
    for (size_t i = 0; i < sheet->count; i++)
        sheet->counts[i] = sheet->rows[i].count;
    fill_counts(sheet, counters);
}
