/* The result of `perftap stat --compare`: each command's figures beside those of the first. */
#include "print/output.h"
#include "stat/stat.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { TIME_FIGURES = 3, AMOUNT_WIDTH = 11 };

/* One thing that was measured of one command. */
struct compared_figure {
    const char *name, *unit;
    bool is_time;
    double scale;
    const struct series *series;
    struct ptap_count count; /* For its state. */
    const struct trial *trial;
    const struct series *baseline; /* NULL for the first command. */
    bool has_partial_baseline;
};

static struct compared_figure figure_of_sheet(const struct stat_sheet *sheet, size_t index)
{
    static const char *const time_names[] = {"elapsed", "user_time", "system_time"};
    const struct series *times[] = {&sheet->elapsed_times, &sheet->user_times,
                                    &sheet->system_times};
    if (index < TIME_FIGURES)
        return (struct compared_figure){
            time_names[index],
            "ns",
            true,
            1,
            times[index],
            {.state = times[index]->count > 0 ? PTAP_COUNT_EXACT : PTAP_COUNT_UNSUPPORTED}};
    const struct stat_row *row = &sheet->rows[index - TIME_FIGURES];
    const char *unit = row->metric ? row->metric->unit : row->is_clock ? "ns" : row->unit;
    return (struct compared_figure){row->name,  unit,         row->is_clock,
                                    row->scale, &row->series, row->count};
}

static struct compared_figure figure_at(const struct counting *counting, size_t trial, size_t index)
{
    struct compared_figure figure = figure_of_sheet(&counting->trials[trial].sheet, index);
    figure.trial = &counting->trials[trial];
    const struct compared_figure first = figure_of_sheet(&counting->trials[0].sheet, index);
    figure.baseline = trial > 0 ? first.series : NULL;
    figure.has_partial_baseline = ptap_count_flags(first.count) & PTAP_COUNT_INCOMPLETE;
    return figure;
}

/* A count that lacks an unknown part says nothing about a change. */
static bool can_compare(const struct compared_figure *figure)
{
    return figure->baseline && figure->series->count > 0 && figure->baseline->count > 0 &&
           !figure->has_partial_baseline &&
           !(ptap_count_flags(figure->count) & PTAP_COUNT_INCOMPLETE);
}

static const char *verdict_of(const struct compared_figure *figure, const struct change *change)
{
    if (!can_compare(figure))
        return NULL;
    if (!change->is_clear)
        return "unclear";
    return figure->series->mean > figure->baseline->mean ? "higher" : "lower";
}

static void write_figure(struct fields *fields, const void *line)
{
    const struct compared_figure *figure = line;
    const struct series *series = figure->series;
    const double scale = series->count > 0 ? figure->scale : NAN;
    const struct interval interval = series_interval(series);
    const struct change change = can_compare(figure) ? series_change(figure->baseline, series)
                                                     : (struct change){NAN, {NAN, NAN}};
    field_text(fields, "command", true, figure->trial->text);
    field_text(fields, "name", true, figure->name);
    field_text(fields, "unit", true, figure->unit);
    field_text(fields, "state", true, ptap_count_state_name(figure->count.state));
    field_figure(fields, "runs", true, (uint64_t)series->count);
    field_figure(fields, "failures", true, figure->trial->failures);
    field_double(fields, "mean", true, series->mean * scale);
    field_double(fields, "mean_low", true, interval.low * scale);
    field_double(fields, "mean_high", true, interval.high * scale);
    field_double(fields, "min", true, series->least * scale);
    field_double(fields, "max", true, series->most * scale);
    field_double(fields, "change", figure->baseline, change.share);
    field_double(fields, "change_low", figure->baseline, change.bounds.low);
    field_double(fields, "change_high", figure->baseline, change.bounds.high);
    field_text(fields, "verdict", figure->baseline, verdict_of(figure, &change));
    field_caveats(fields, ptap_count_flags(figure->count));
}

/* Four digits, and a prefix or a unit of time. */
static void print_amount(FILE *stream, const struct compared_figure *figure, double amount)
{
    static const char *const of_counts[] = {"", "K", "M", "G", "T"};
    static const char *const of_times[] = {"ns", "us", "ms", "s"};
    const size_t last = (figure->is_time ? COUNT_OF(of_times) : COUNT_OF(of_counts)) - 1;
    size_t step = 0;
    for (amount *= figure->scale; fabs(amount) >= 999.95 && step < last; step++)
        amount /= 1000;
    if (isnan(amount))
        fprintf(stream, " %*s", AMOUNT_WIDTH, "");
    else
        fprintf(stream, " %*.4g %-2s", AMOUNT_WIDTH - 3, amount,
                (figure->is_time ? of_times : of_counts)[step]);
}

static void print_change(FILE *stream, const struct compared_figure *figure)
{
    const struct change change = series_change(figure->baseline, figure->series);
    const char *verdict = verdict_of(figure, &change);
    if (!verdict) {
        fputs("  not comparable", stream);
        return;
    }
    if (!change.is_clear)
        fputs("  no clear change", stream);
    else if (isnan(change.share))
        fprintf(stream, "  %s", verdict);
    else
        fprintf(stream, "  %+.1f%%", 100 * change.share);
    if (change.bounds.low < change.bounds.high)
        fprintf(stream, " (%+.1f%% to %+.1f%%)", 100 * change.bounds.low, 100 * change.bounds.high);
}

static void print_figure(FILE *stream, const struct compared_figure *figure, int name_width)
{
    const struct series *series = figure->series;
    fputs("   ", stream);
    const int length = (int)print_text(stream, figure->name, strlen(figure->name));
    fprintf(stream, "%*s", MAX(name_width - length, 0), "");
    print_amount(stream, figure, series->mean);
    print_amount(stream, figure, series_interval(series).high - series->mean);
    print_amount(stream, figure, series->least);
    print_amount(stream, figure, series->most);
    if (figure->baseline)
        print_change(stream, figure);
    if (!figure->is_time && figure->unit[0]) {
        fputs("  # ", stream);
        print_text(stream, figure->unit, strlen(figure->unit));
    }
    fprintf(stream, "%s\n", format_remarks((char[REMARKS_ROOM]){0}, &figure->count));
}

static void print_trial(const struct counting *counting, size_t index, size_t figure_count)
{
    FILE *stream = counting->output.stream;
    const struct trial *trial = &counting->trials[index];
    int name_width = 0;
    for (size_t i = 0; i < figure_count; i++)
        name_width = MAX(name_width, (int)strlen(figure_at(counting, index, i).name));
    fprintf(stream, "\n %zu: ", index + 1);
    print_text(stream, trial->text, strlen(trial->text));
    fprintf(stream, " (%.0f runs)\n   %*s %8s %11s %11s %11s%s\n", trial->sheet.elapsed_times.count,
            name_width, "", "mean", "+- 95%", "min", "max", index ? "     against 1 (95%)" : "");
    for (size_t i = 0; i < figure_count; i++) {
        const struct compared_figure figure = figure_at(counting, index, i);
        if (figure.series->count > 0)
            print_figure(stream, &figure, name_width);
    }
}

void stat_print_comparison(struct counting *counting)
{
    const bool is_table = !counting->settings.json && !counting->settings.csv;
    const size_t figure_count = TIME_FIGURES + counting->trials[0].sheet.row_count;
    for (size_t trial = 0; trial < counting->trial_count; trial++) {
        if (is_table)
            print_trial(counting, trial, figure_count);
        for (size_t i = 0; !is_table && i < figure_count; i++) {
            const struct compared_figure figure = figure_at(counting, trial, i);
            fields_write(&counting->output, write_figure, &figure);
        }
    }
    if (is_table)
        fputc('\n', counting->output.stream);
}
