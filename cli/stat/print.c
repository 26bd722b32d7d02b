/* A sheet of counts as a table, as JSON and as CSV. */
#include "options/options.h"
#include "print/output.h"
#include "stat/sheet.h"

#include <math.h>
#include <string.h>

enum { VALUE_WIDTH = 18, UNIT_WIDTH = 4, NAME_WIDTH = 22, METRIC_WIDTH = 27, THREAD_WIDTH = 23 };

static const struct {
    uint32_t flag;
    const char *name, *remark;
} caveats[] = {
    {PTAP_COUNT_OTHER_CPUS, "other_cpus", "on the chosen CPUs only"},
    {PTAP_COUNT_INCOMPLETE, "incomplete", "incomplete"},
    {PTAP_COUNT_WITH_OTHERS, "with_others", "may include threads that it started"},
};

const char *format_remarks(char room[REMARKS_ROOM], const struct ptap_count *count)
{
    size_t length = 0;
    room[0] = '\0';
    const bool is_scaled =
        count->state == PTAP_COUNT_ESTIMATED && !(ptap_count_flags(*count) & PTAP_COUNT_OTHER_CPUS);
    if (is_scaled && count->time_running < count->time_enabled)
        length = (size_t)snprintf(room, REMARKS_ROOM, " (estimated from %.2f%%)",
                                  100 * (double)count->time_running / (double)count->time_enabled);
    else if (is_scaled && !ptap_count_flags(*count))
        return " (estimated)";
    for (size_t i = 0; i < COUNT_OF(caveats); i++)
        if (ptap_count_flags(*count) & caveats[i].flag)
            length +=
                (size_t)snprintf(room + length, REMARKS_ROOM - length, " (%s)", caveats[i].remark);
    return room;
}

void field_caveats(struct fields *fields, uint32_t flags)
{
    const char *names[COUNT_OF(caveats)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(caveats); i++)
        if (flags & caveats[i].flag)
            names[count++] = caveats[i].name;
    field_words(fields, "caveats", names, count);
}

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

static const char *in_place_of_value(const struct stat_row *row)
{
    if (row->count.state == PTAP_COUNT_UNSUPPORTED)
        return "<not supported>";
    if (row->count.state == PTAP_COUNT_NEVER_RAN)
        return ptap_count_flags(row->count) & PTAP_COUNT_INCOMPLETE ? "<not counted>"
                                                                    : "<never ran>";
    return row->metric && isnan(row->value) ? "<undefined>" : NULL;
}

static void put_value(struct line *line, const struct stat_row *row)
{
    const char *instead = in_place_of_value(row);
    const double scale = row->is_clock ? 1e-6 : row->scale;
    const uint64_t shown = count_to_show(&row->count);
    const double size = fabs(row->value);
    if (instead)
        put_formatted(line, 0, "%*s", VALUE_WIDTH, instead);
    else if (row->metric)
        put_formatted(line, 0, size > 0 && (size < 0.01 || size > 1e13) ? "%*.3e" : "%*.3f",
                      VALUE_WIDTH, row->value);
    else if (scale == 1)
        put_formatted(line, 0, "%*s", VALUE_WIDTH, GROUPED(shown));
    else
        put_formatted(line, 0, "%*.2f", VALUE_WIDTH, (double)shown * scale);
    put(line, row->is_clock ? "msec" : row->unit, UNIT_WIDTH);
}

static void put_comment(struct line *line, const struct stat_row *row)
{
    static const char *const prefixes[] = {"", "K", "M", "G"};
    const char *unit = row->value_unit;
    if (!unit || !unit[0]) {
        put(line, "", METRIC_WIDTH);
    } else if (row->metric) {
        put(line, "#", 0);
        put(line, unit, METRIC_WIDTH - (int)strlen("# "));
    } else {
        double value = row->value;
        size_t prefix = 0;
        for (; unit[0] == '/' && value >= 1000 && prefixes[prefix][0] != 'G'; prefix++)
            value /= 1000;
        put_formatted(line, METRIC_WIDTH, "# %8.3f %s%s", value, prefixes[prefix], unit);
    }
}

void sheet_print_table(FILE *stream, const struct stat_sheet *sheet)
{
    const struct stat_row *end = sheet->rows + sheet->row_count;
    int name_width = NAME_WIDTH;
    for (const struct stat_row *row = sheet->rows; row < end; row++)
        if ((int)strlen(row->name) > name_width)
            name_width = (int)strlen(row->name);
    for (const struct stat_row *row = sheet->rows; row < end; row++) {
        struct line line = {stream};
        put_place(&line, sheet);
        put_value(&line, row);
        put(&line, row->name, name_width);
        put_comment(&line, row);
        if (row->series.count > 1)
            put_formatted(&line, 0, "( +- %5.2f%% )", 100 * series_spread(&row->series));
        const char *remarks = format_remarks((char[REMARKS_ROOM]){0}, &row->count);
        put(&line, remarks + (remarks[0] == ' '), 0);
        fputc('\n', stream);
    }
}

struct row_of_sheet {
    const struct stat_sheet *sheet;
    const struct stat_row *row;
};

static void write_count(struct fields *fields, const struct stat_row *row)
{
    const bool is_count = !row->metric;
    const struct ptap_count none = {PTAP_UNKNOWN, PTAP_UNKNOWN, PTAP_UNKNOWN, PTAP_UNKNOWN};
    const struct ptap_count *count = is_count ? &row->count : &none;
    field_text(fields, "event", is_count, is_count ? row->name : NULL);
    field_figure(fields, "value", is_count, count->value);
    field_text(fields, "state", true, ptap_count_state_name(row->count.state));
    field_figure(fields, "scaled", is_count, count->scaled);
    field_figure(fields, "time_enabled", is_count, count->time_enabled);
    field_figure(fields, "time_running", is_count, count->time_running);
}

static void write_place(struct fields *fields, const struct stat_sheet *sheet)
{
    const bool of_thread = sheet->tid >= 0, of_cpu = sheet->cpu >= 0;
    field_figure(fields, "time", sheet->time != PTAP_UNKNOWN, sheet->time);
    field_figure(fields, "tid", of_thread, of_thread ? (uint64_t)sheet->tid : PTAP_UNKNOWN);
    field_text(fields, "comm", of_thread, sheet->comm);
    field_figure(fields, "cpu", of_cpu, of_cpu ? (uint64_t)sheet->cpu : PTAP_UNKNOWN);
    const bool has_times = sheet->user_times.count > 0 && !of_thread && !of_cpu;
    field_figure(fields, "user_time", has_times,
                 has_times ? (uint64_t)sheet->user_times.mean : PTAP_UNKNOWN);
    field_figure(fields, "system_time", has_times,
                 has_times ? (uint64_t)sheet->system_times.mean : PTAP_UNKNOWN);
}

/* A new column goes last, so that each of the others keeps its place. */
static void write_row(struct fields *fields, const void *line)
{
    const struct stat_sheet *sheet = ((const struct row_of_sheet *)line)->sheet;
    const struct stat_row *row = ((const struct row_of_sheet *)line)->row;
    const bool has_unit = row->unit[0] || row->scale != 1;
    const uint64_t runs = sheet->elapsed_times.count > 1 ? (uint64_t)sheet->elapsed_times.count : 1;
    write_count(fields, row);
    field_figure(fields, "elapsed", true, sheet->elapsed);
    field_double(fields, "scale", has_unit, row->scale);
    field_text(fields, "unit", has_unit, row->unit);
    field_double(fields, "metric", row->value_unit, row->value);
    field_text(fields, "metric_unit", row->value_unit, row->value_unit);
    field_figure(fields, "runs", runs > 1, runs);
    field_double(fields, "spread", runs > 1, series_spread(&row->series));
    write_place(fields, sheet);
    field_text(fields, "metric_name", row->metric, row->metric ? row->name : NULL);
    field_caveats(fields, ptap_count_flags(row->count));
}

void sheet_print_fields(struct fields *fields, const struct stat_sheet *sheet)
{
    for (size_t i = 0; i < sheet->row_count; i++)
        fields_write(fields, write_row, &(struct row_of_sheet){sheet, &sheet->rows[i]});
}
