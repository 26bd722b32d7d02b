/* A sheet of counts as a table, as JSON and as CSV. */
#include "commands/stat.h"
#include "print/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE_WIDTH = 18, UNIT_WIDTH = 4, NAME_WIDTH = 22, METRIC_WIDTH = 27, THREAD_WIDTH = 23 };

static const struct {
    const char *name, *in_place_of_value;
} states[] = {
    [PTAP_COUNT_EXACT] = {"exact"},
    [PTAP_COUNT_ESTIMATED] = {"estimated"},
    [PTAP_COUNT_NEVER_RAN] = {"never_ran", "<never ran>"},
    [PTAP_COUNT_UNSUPPORTED] = {"unsupported", "<not supported>"},
};

/* Spaces are held back until something follows them, so that no line ends in any. */
struct line {
    FILE *stream;
    int owed;
};

static void put(struct line *line, const char *text, int width)
{
    if (text[0]) {
        fprintf(line->stream, "%*s", line->owed, "");
        line->owed = 0;
    }
    const int length = (int)print_text(line->stream, text, strlen(text));
    line->owed += length < width ? width - length + 1 : 1;
}

#define put_formatted(line, width, ...) \
    do { \
        char text_[128]; \
        snprintf(text_, sizeof text_, __VA_ARGS__); \
        put(line, text_, width); \
    } while (0)

static void put_place(struct line *line, const struct stat_sheet *sheet)
{
    if (sheet->time != PTAP_UNKNOWN)
        put_formatted(line, 0, "%9.3f", (double)sheet->time / 1e9);
    if (sheet->tid >= 0)
        put_formatted(line, THREAD_WIDTH, "%s-%d", sheet->comm, sheet->tid);
    if (sheet->cpu >= 0)
        put_formatted(line, (int)strlen("CPU100"), "CPU%d", sheet->cpu);
}

static void put_value(struct line *line, const struct stat_row *row)
{
    const char *instead = states[row->count.state].in_place_of_value;
    const bool is_clock = stat_is_clock(row);
    const double scale = is_clock ? 1e-6 : row->scale;
    if (instead || scale == 1)
        put_formatted(line, 0, "%*s", VALUE_WIDTH, instead ? instead : GROUPED(row->count.scaled));
    else
        put_formatted(line, 0, "%*.2f", VALUE_WIDTH, (double)row->count.scaled * scale);
    put(line, is_clock ? "msec" : row->unit, UNIT_WIDTH);
}

static void put_metric(struct line *line, struct stat_metric metric)
{
    static const char *const prefixes[] = {"", "K", "M", "G"};
    if (!metric.unit) {
        put(line, "", METRIC_WIDTH);
        return;
    }
    size_t prefix = 0;
    for (; metric.unit[0] == '/' && metric.value >= 1000 && prefixes[prefix][0] != 'G'; prefix++)
        metric.value /= 1000;
    put_formatted(line, METRIC_WIDTH, "# %8.3f %s%s", metric.value, prefixes[prefix], metric.unit);
}

void stat_print_table(FILE *stream, const struct stat_sheet *sheet)
{
    int name_width = NAME_WIDTH;
    for (size_t i = 0; i < sheet->count; i++)
        if ((int)strlen(sheet->rows[i].name) > name_width)
            name_width = (int)strlen(sheet->rows[i].name);
    for (const struct stat_row *row = sheet->rows; row < sheet->rows + sheet->count; row++) {
        struct line line = {stream};
        put_place(&line, sheet);
        put_value(&line, row);
        put(&line, row->name, name_width);
        put_metric(&line, stat_metric_of(sheet, row));
        if (!isnan(row->spread))
            put_formatted(&line, 0, "( +- %5.2f%% )", 100 * row->spread);
        if (row->count.state == PTAP_COUNT_ESTIMATED)
            put_formatted(&line, 0, "(estimated from %.2f%%)",
                          100 * (double)row->count.time_running / (double)row->count.time_enabled);
        fputc('\n', stream);
    }
}

static void print_json_row(struct json *json, const struct stat_sheet *sheet,
                           const struct stat_row *row)
{
    const struct stat_metric metric = stat_metric_of(sheet, row);
    json_begin_object(json, NULL);
    json_string(json, "event", row->name);
    json_figure(json, "value", row->count.value);
    json_string(json, "state", states[row->count.state].name);
    json_figure(json, "scaled", row->count.scaled);
    json_unsigned(json, "time_enabled", row->count.time_enabled);
    json_unsigned(json, "time_running", row->count.time_running);
    json_unsigned(json, "elapsed", sheet->elapsed);
    if (row->unit[0] || row->scale != 1) {
        json_double(json, "scale", row->scale);
        json_string(json, "unit", row->unit);
    }
    if (metric.unit) {
        json_double(json, "metric", metric.value);
        json_string(json, "metric_unit", metric.unit);
    }
    if (sheet->runs > 1) {
        json_unsigned(json, "runs", sheet->runs);
        json_double(json, "spread", row->spread);
    }
    if (sheet->time != PTAP_UNKNOWN)
        json_unsigned(json, "time", sheet->time);
    if (sheet->tid >= 0) {
        json_signed(json, "tid", sheet->tid);
        json_string(json, "comm", sheet->comm);
    }
    if (sheet->cpu >= 0)
        json_signed(json, "cpu", sheet->cpu);
    json_end_object(json);
}

void stat_print_json(struct json *json, const struct stat_sheet *sheet)
{
    for (size_t i = 0; i < sheet->count; i++)
        print_json_row(json, sheet, &sheet->rows[i]);
}

/* Each of these writes the comma before its field, and leaves an unknown one empty. */
static void csv_figure(FILE *stream, uint64_t value)
{
    if (value == PTAP_UNKNOWN)
        fputc(',', stream);
    else
        fprintf(stream, ",%" PRIu64, value);
}

static void csv_double(FILE *stream, double value)
{
    if (isnan(value))
        fputc(',', stream);
    else
        fprintf(stream, ",%.10g", value);
}

/* A spreadsheet would run text that starts like a formula. */
static void csv_text(FILE *stream, const char *comma, const char *text)
{
    char *escaped = escape_text(text, strlen(text), 0);
    const char *quote = strpbrk(escaped, ",\"") ? "\"" : "";
    fprintf(stream, "%s%s%s", comma, quote, escaped[0] && strchr("=+-@", escaped[0]) ? "'" : "");
    for (const char *at = escaped; *at; at++)
        fprintf(stream, *at == '"' ? "\"%c" : "%c", *at);
    fputs(quote, stream);
    free(escaped);
}

void stat_print_csv_header(FILE *stream)
{
    fputs("event,value,state,scaled,time_enabled,time_running,elapsed,scale,unit,metric,"
          "metric_unit,runs,spread,time,tid,comm,cpu\n",
          stream);
}

void stat_print_csv(FILE *stream, const struct stat_sheet *sheet)
{
    for (const struct stat_row *row = sheet->rows; row < sheet->rows + sheet->count; row++) {
        const struct stat_metric metric = stat_metric_of(sheet, row);
        csv_text(stream, "", row->name);
        csv_figure(stream, row->count.value);
        csv_text(stream, ",", states[row->count.state].name);
        csv_figure(stream, row->count.scaled);
        csv_figure(stream, row->count.time_enabled);
        csv_figure(stream, row->count.time_running);
        csv_figure(stream, sheet->elapsed);
        csv_double(stream, row->scale);
        csv_text(stream, ",", row->unit);
        csv_double(stream, metric.unit ? metric.value : NAN);
        csv_text(stream, ",", metric.unit ? metric.unit : "");
        csv_figure(stream, sheet->runs);
        csv_double(stream, row->spread);
        csv_figure(stream, sheet->time);
        csv_figure(stream, sheet->tid < 0 ? PTAP_UNKNOWN : (uint64_t)sheet->tid);
        csv_text(stream, ",", sheet->tid < 0 ? "" : sheet->comm);
        csv_figure(stream, sheet->cpu < 0 ? PTAP_UNKNOWN : (uint64_t)sheet->cpu);
        fputc('\n', stream);
    }
}
