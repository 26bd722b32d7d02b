/* Two tables with a row for each region: the totals, and the figures per iteration. */
#include "live/counters/count.h"
#include "metrics/arithmetic.h"
#include "metrics/regions/report.h"

#include <perftap/text.h>
#include <stdlib.h>

enum { CELL_SIZE = 256, NESTING_INDENT = 2, DEEPEST_INDENT = 64, COLUMN_GAP = 2 };

/* After these come the counts, and then the metrics. */
enum { COLUMN_NAME, COLUMN_CALLS, COLUMN_ELAPSED, FIXED_COLUMNS };

/* What may stand before a figure. */
enum region_mark { MARK_NONE, MARK_ESTIMATE, MARK_INCOMPLETE, MARK_NOISE };

static const struct {
    const char *sign, *meaning;
} region_marks[] = {
    [MARK_NONE] = {""},
    [MARK_ESTIMATE] = {"~", "an estimate, since the event shared the hardware"},
    [MARK_INCOMPLETE] = {">", "the event missed an unknown part"},
    [MARK_NOISE] = {"?", "less than the cost of measuring it; do more iterations in a call"},
};

struct region_table {
    const struct ptap_regions *regions;
    const struct ptap_event_spec *const *specs;
    bool is_per_iteration;
    bool has_mark[COUNT_OF(region_marks)];
    char cell[CELL_SIZE];
};

static void set_text(struct region_table *table, size_t indent, const char *text, const char *unit)
{
    char whole[CELL_SIZE];
    snprintf(whole, sizeof whole, "%*s%s%s%s%s", (int)MIN(indent, DEEPEST_INDENT), "", text,
             unit[0] ? " (" : "", unit, unit[0] ? ")" : "");
    ptap_text_escape(table->cell, sizeof table->cell, whole, strlen(whole), 0);
}

/* With commas between thousands. */
static void set_number(struct region_table *table, enum region_mark mark, double number,
                       int decimals)
{
    char plain[CELL_SIZE / 2];
    if (isnan(number)) {
        set_text(table, 0, "-", "");
        return;
    }
    table->has_mark[mark] = true;
    snprintf(plain, sizeof plain, fabs(number) < 1e20 ? "%.*f" : "%.*e", decimals, number);
    char *end = stpcpy(table->cell, region_marks[mark].sign);
    for (const char *at = plain, *point = plain + strcspn(plain, ".e"); *at; at++) {
        *end++ = *at;
        if (at + 1 < point && *at != '-' && (point - at) % 3 == 1)
            *end++ = ',';
    }
    *end = '\0';
}

static enum region_mark mark_of(uint32_t state, uint32_t flags, bool is_noise)
{
    if (flags & PTAP_COUNT_INCOMPLETE)
        return MARK_INCOMPLETE;
    return is_noise ? MARK_NOISE : state == PTAP_COUNT_ESTIMATED ? MARK_ESTIMATE : MARK_NONE;
}

static void set_count(struct region_table *table, const struct ptap_region *region,
                      const struct ptap_count *count, uint64_t overhead, double scale)
{
    const double total = count_is_known(count) ? (double)count->scaled * scale : NAN;
    const enum region_mark mark =
        mark_of(count->state, count_flags(*count), overhead > count->value);
    if (table->is_per_iteration)
        set_number(table, mark, quotient_or_nan(total, (double)region->iterations), 2);
    else
        set_number(table, mark, total, scale == 1 ? 0 : 2);
}

static void set_heading(struct region_table *table, size_t column)
{
    const struct ptap_regions *regions = table->regions;
    const size_t index = column - FIXED_COLUMNS;
    if (column == COLUMN_NAME) {
        set_text(table, 0, table->is_per_iteration ? "Per iteration" : "In total", "");
    } else if (column == COLUMN_CALLS) {
        set_text(table, 0, table->is_per_iteration ? "iterations" : "calls", "");
    } else if (column == COLUMN_ELAPSED) {
        set_text(table, 0, "elapsed", "ns");
    } else if (index < regions->count) {
        const struct ptap_event_spec *spec = table->specs[index];
        set_text(table, 0, spec->name, is_cpu_time(spec) ? "ns" : spec->unit);
    } else {
        const struct ptap_metric *metric =
            ptap_metrics_at(regions->metrics, index - regions->count);
        set_text(table, 0, metric->name, metric->unit[0] == '%' ? "%" : "");
    }
}

/* Row 0 has the headings. */
static void set_cell(struct region_table *table, size_t row, size_t column)
{
    const struct ptap_region *region = row ? &table->regions->views[row - 1] : NULL;
    const size_t index = column - FIXED_COLUMNS;
    if (!region) {
        set_heading(table, column);
    } else if (column == COLUMN_NAME) {
        set_text(table, region->depth * NESTING_INDENT, region->name, "");
    } else if (column == COLUMN_CALLS) {
        set_number(table, MARK_NONE,
                   (double)(table->is_per_iteration ? region->iterations : region->calls), 0);
    } else if (column == COLUMN_ELAPSED) {
        set_count(table, region, &(struct ptap_count){region->elapsed, region->elapsed},
                  region->elapsed_overhead, 1);
    } else if (index < region->count) {
        set_count(table, region, &region->counts[index], region->overheads[index],
                  table->specs[index]->scale);
    } else {
        const struct ptap_value *value = &region->values[index - region->count];
        set_number(table, mark_of(value->state, value->flags, false), value->value, 3);
    }
}

/* In characters. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

/* An event that cannot be counted has a note in place of a column. */
static bool is_unsupported_column(const struct ptap_regions *regions, size_t column)
{
    if (column < FIXED_COLUMNS || column >= FIXED_COLUMNS + regions->count)
        return false;
    for (size_t i = 0; i < regions->view_count; i++)
        if (regions->views[i].calls > 0 &&
            regions->views[i].counts[column - FIXED_COLUMNS].state != PTAP_COUNT_UNSUPPORTED)
            return false;
    return true;
}

static void print_table(struct region_table *table, int *widths, size_t columns, FILE *stream)
{
    const size_t rows = table->regions->view_count + 1;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            if (widths[column] == 0)
                continue;
            set_cell(table, row, column);
            const int padding = widths[column] - width_of(table->cell);
            if (column == COLUMN_NAME)
                fprintf(stream, "%s%*s", table->cell, padding, "");
            else
                fprintf(stream, "%*s%s", COLUMN_GAP + padding, "", table->cell);
        }
        fputc('\n', stream);
    }
}

static void widen_columns(struct region_table *table, int *widths, size_t columns)
{
    for (size_t column = 0; column < columns; column++) {
        if (is_unsupported_column(table->regions, column))
            continue;
        for (size_t row = 0; row <= table->regions->view_count; row++) {
            set_cell(table, row, column);
            widths[column] = MAX(widths[column], width_of(table->cell));
        }
    }
}

bool ptap_regions_write_table(const struct ptap_regions *regions,
                              const struct ptap_event_spec *const *specs, FILE *stream)
{
    const size_t columns = FIXED_COLUMNS + regions->count;
    const size_t metrics = regions->metrics ? ptap_metrics_count(regions->metrics) : 0;
    int *widths = calloc(columns + metrics, sizeof *widths);
    if (!widths)
        return false;
    struct region_table totals = {regions, specs}, each = {regions, specs, true};
    widen_columns(&totals, widths, columns + metrics);
    widen_columns(&each, widths, columns);
    print_table(&totals, widths, columns + metrics, stream);
    fputc('\n', stream);
    print_table(&each, widths, columns, stream);
    free(widths);

    const char *gap = "\n";
    for (size_t mark = MARK_NONE + 1; mark < COUNT_OF(region_marks); mark++)
        if (totals.has_mark[mark]) {
            fprintf(stream, "%s%s %s\n", gap, region_marks[mark].sign, region_marks[mark].meaning);
            gap = "";
        }
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_regions_note(regions, i)); i++, gap = "")
        fprintf(stream, "%sNote: %s\n", gap, note->message);
    return true;
}
