/* What `perftap stat` works out from its counts: ratios, rates, means and spreads. */
#include "commands/stat.h"
#include "options/options.h"

#include <math.h>

static const struct ratio {
    uint64_t part, whole;
    double factor;
    const char *unit;
} hardware_ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of references"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of cycles"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of cycles"},
};

enum { CACHE_MISS_BIT = PERF_COUNT_HW_CACHE_RESULT_MISS << 16 };

bool stat_is_clock(const struct stat_row *row)
{
    return row->type == PERF_TYPE_SOFTWARE &&
           (row->config == PERF_COUNT_SW_TASK_CLOCK || row->config == PERF_COUNT_SW_CPU_CLOCK);
}

static bool can_divide(const struct stat_row *row)
{
    return row->count.scaled != PTAP_UNKNOWN && row->count.scaled != 0;
}

static struct stat_metric ratio_to(const struct stat_sheet *sheet, const struct stat_row *row,
                                   const struct ratio *ratio)
{
    for (const struct stat_row *whole = sheet->rows; whole < sheet->rows + sheet->count; whole++)
        if (whole->type == row->type && whole->config == ratio->whole &&
            whole->levels == row->levels && can_divide(whole))
            return (struct stat_metric){ratio->factor * (double)row->count.scaled /
                                            (double)whole->count.scaled,
                                        ratio->unit};
    return (struct stat_metric){0};
}

static struct stat_metric ratio_of(const struct stat_sheet *sheet, const struct stat_row *row)
{
    if (row->type == PERF_TYPE_HW_CACHE && row->config & CACHE_MISS_BIT)
        return ratio_to(
            sheet, row,
            &(struct ratio){row->config, row->config - CACHE_MISS_BIT, 100, "% of accesses"});
    for (size_t i = 0; row->type == PERF_TYPE_HARDWARE && i < COUNT_OF(hardware_ratios); i++)
        if (hardware_ratios[i].part == row->config)
            return ratio_to(sheet, row, &hardware_ratios[i]);
    return (struct stat_metric){0};
}

/* By the time on a CPU, as in perf, and so only where a clock was counted too. */
static struct stat_metric rate_of(const struct stat_sheet *sheet, const struct stat_row *row)
{
    const struct stat_row *clock = sheet->rows, *end = sheet->rows + sheet->count;
    while (clock < end && !(stat_is_clock(clock) && can_divide(clock)))
        clock++;
    if (clock == end || row->unit[0])
        return (struct stat_metric){0};
    const double per_ns = (double)row->count.scaled / (double)clock->count.scaled;
    if (row->type == PERF_TYPE_HARDWARE && row->config == PERF_COUNT_HW_CPU_CYCLES)
        return (struct stat_metric){per_ns, "GHz"};
    return (struct stat_metric){per_ns * 1e9, "/sec"};
}

struct stat_metric stat_metric_of(const struct stat_sheet *sheet, const struct stat_row *row)
{
    if (row->count.scaled == PTAP_UNKNOWN || sheet->elapsed == 0)
        return (struct stat_metric){0};
    if (stat_is_clock(row))
        return (struct stat_metric){(double)row->count.scaled / (double)sheet->elapsed,
                                    "CPUs utilized"};
    const struct stat_metric ratio = ratio_of(sheet, row);
    return ratio.unit ? ratio : rate_of(sheet, row);
}

/* Welford's method, which stays exact where large counts barely differ. */
void series_add(struct series *series, double value)
{
    const double distance = value - series->mean;
    series->mean += distance / ++series->count;
    series->squares += distance * (value - series->mean);
}

double series_spread(const struct series *series)
{
    if (series->count < 2)
        return NAN;
    const double error = sqrt(series->squares / (series->count - 1) / series->count);
    return series->mean > 0 ? error / series->mean : 0;
}

static uint64_t rounded_mean(const struct series *series)
{
    return series->mean < (double)PTAP_UNKNOWN ? (uint64_t)round(series->mean) : PTAP_UNKNOWN - 1;
}

/* A run in which it was not counted is left out of the mean, and makes that an estimate. */
void count_series_add(struct count_series *series, struct stat_row *row)
{
    struct ptap_count *count = &row->count;
    series_add(&series->enabled, (double)count->time_enabled);
    series_add(&series->running, (double)count->time_running);
    series->is_estimate |= count->state != PTAP_COUNT_EXACT;
    if (count->value != PTAP_UNKNOWN) {
        series_add(&series->value, (double)count->value);
        series_add(&series->scaled, (double)count->scaled);
    }
    row->spread = series_spread(&series->scaled);
    if (series->enabled.count < 2 || series->value.count == 0)
        return;
    *count = (struct ptap_count){rounded_mean(&series->value), rounded_mean(&series->scaled),
                                 rounded_mean(&series->enabled), rounded_mean(&series->running),
                                 series->is_estimate ? PTAP_COUNT_ESTIMATED : PTAP_COUNT_EXACT};
}
