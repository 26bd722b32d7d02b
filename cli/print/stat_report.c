/* What `perftap stat` says, and when: its notes, its laps and its result. */
#include "commands/stat.h"
#include "print/message.h"
#include "print/output.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Notes in a row that differ only in their event make one line. */
static void say_notes(const struct ptap_counters *counters)
{
    static const char start[] = "cannot count ";
    const size_t skipped = strlen(start);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_counters_note(counters, i));) {
        const char *cause =
            strncmp(note->message, start, skipped) ? NULL : strstr(note->message, ": ");
        char names[sizeof note->message] = "";
        for (const struct ptap_error *next; cause && (next = ptap_counters_note(counters, i + 1));
             i++) {
            const char *next_cause = strstr(next->message, cause);
            if (!next_cause || strncmp(next->message, start, skipped) != 0)
                break;
            snprintf(names + strlen(names), sizeof names - strlen(names), ", %.*s",
                     (int)(next_cause - next->message) - (int)skipped, next->message + skipped);
        }
        say("%.*s%s%s", cause ? (int)(cause - note->message) : INT_MAX, note->message, names,
            cause ? cause : "");
        i++;
    }
}

static void make_sheet(struct counting *counting, const struct ptap_counters *counters)
{
    const size_t count = ptap_counters_count(counters);
    counting->counts = allocated(calloc(count, sizeof *counting->counts));
    counting->series = allocated(calloc(count, sizeof *counting->series));
    counting->sheet =
        (struct stat_sheet){.rows = allocated(calloc(count, sizeof *counting->sheet.rows)),
                            .count = count,
                            .time = PTAP_UNKNOWN,
                            .runs = 1,
                            .tid = -1,
                            .cpu = -1};
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(ptap_counters_events(counters), i)); i++) {
        const struct perf_event_attr *attr = spec->attr;
        if (!counting->sheet.rows[spec->counter].name)
            counting->sheet.rows[spec->counter] = (struct stat_row){
                .name = allocated(strdup(spec->name)),
                .unit = allocated(strdup(spec->unit)),
                .scale = spec->scale,
                .type = attr->type,
                .config = attr->config & UINT32_MAX,
                .levels = (unsigned)(attr->exclude_user | attr->exclude_kernel << 1),
                .spread = NAN,
            };
    }
}

/* Now, since a thread may be gone by the time that its counts are printed. */
static void read_thread_names(struct counting *counting, struct ptap_counters *counters)
{
    size_t count = 0;
    pid_t tid;
    while (ptap_counters_by_thread(counters, count, &tid, counting->counts, 0) >= 0)
        count++;
    counting->comms = allocated(calloc(count + 1, sizeof *counting->comms));
    for (size_t i = 0; ptap_counters_by_thread(counters, i, &tid, counting->counts, 0) >= 0; i++) {
        char path[sizeof "/proc/-2147483648/comm"];
        snprintf(path, sizeof path, "/proc/%d/comm", (int)tid);
        FILE *file = fopen(path, "re");
        const size_t size = file ? fread(counting->comms[i], 1, COMM_SIZE, file) : 0;
        counting->comms[i][size > 0 ? size - 1 : 0] = '\0';
        if (file)
            fclose(file);
    }
}

static bool is_table(const struct counting *counting)
{
    return !counting->settings.json && !counting->settings.csv;
}

int stat_begin_report(struct counting *counting, struct ptap_counters *counters)
{
    /* As with time(1), a table for people stays out of what the command itself writes. */
    counting->stream = open_output(counting->settings.output,
                                   is_table(counting) && counting->command ? stderr : stdout);
    if (!counting->stream)
        return counting->command ? STATUS_OWN_FAILURE : STATUS_FAILURE;
    say_notes(counters);
    make_sheet(counting, counters);
    if (counting->settings.per_thread)
        read_thread_names(counting, counters);
    if (counting->settings.json)
        counting->json = json_open(counting->stream);
    return 0;
}

static void print_sheet(struct counting *counting)
{
    if (counting->settings.csv && !counting->has_printed)
        stat_print_csv_header(counting->stream);
    counting->has_printed = true;
    if (counting->json)
        stat_print_json(counting->json, &counting->sheet);
    else if (counting->settings.csv)
        stat_print_csv(counting->stream, &counting->sheet);
    else
        stat_print_table(counting->stream, &counting->sheet);
}

static void print_counts(struct counting *counting)
{
    for (size_t i = 0; i < counting->sheet.count; i++)
        counting->sheet.rows[i].count = counting->counts[i];
    print_sheet(counting);
}

void stat_print_lap(struct counting *counting, struct ptap_counters *counters)
{
    struct stat_sheet *sheet = &counting->sheet;
    if (counting->settings.per_thread) {
        for (size_t i = 0;
             ptap_counters_by_thread(counters, i, &sheet->tid, counting->counts, sheet->count) >= 0;
             i++) {
            sheet->comm = counting->comms[i];
            print_counts(counting);
        }
    } else if (counting->settings.per_cpu) {
        for (size_t i = 0;
             ptap_counters_by_cpu(counters, i, &sheet->cpu, counting->counts, sheet->count) >= 0;
             i++)
            print_counts(counting);
    } else {
        print_counts(counting);
    }
    fflush(counting->stream);
}

static void print_heading(const struct counting *counting)
{
    const struct target_settings *target = &counting->target;
    const struct number_list *ids = target->tids.count ? &target->tids : &target->pids;
    const char *name = target->name ? target->name : target->cgroup;
    fputs("\n Counts for", counting->stream);
    if (name) {
        fputs(target->name ? " the processes called " : " the cgroup ", counting->stream);
        print_text(counting->stream, name, strlen(name));
    } else if (ids->count > 0) {
        fputs(target->tids.count ? " thread" : " process", counting->stream);
        for (size_t i = 0; i < ids->count; i++)
            fprintf(counting->stream, "%s %d", i ? "," : "", ids->items[i]);
    } else if (names_target(target)) {
        fputs(target->cpus.count ? " the chosen CPUs" : " the whole system", counting->stream);
    } else {
        for (char **word = counting->command; *word; word++) {
            fputs(word == counting->command ? " '" : " ", counting->stream);
            print_text(counting->stream, *word, strlen(*word));
        }
        fputc('\'', counting->stream);
    }
    if (counting->sheet.runs > 1)
        fprintf(counting->stream, " (the mean of %" PRIu64 " runs)", counting->sheet.runs);
    if (counting->settings.per_thread && !target->tids.count)
        fputs(", each thread with all that it has started since", counting->stream);
    fputs(":\n\n", counting->stream);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void print_times(const struct counting *counting)
{
    fprintf(counting->stream, "\n%18.6f seconds elapsed", counting->elapsed.mean / 1e9);
    if (counting->sheet.runs > 1)
        fprintf(counting->stream, "  ( +- %.2f%% )", 100 * series_spread(&counting->elapsed));
    struct rusage usage;
    if (!names_target(&counting->target) && getrusage(RUSAGE_CHILDREN, &usage) == 0)
        fprintf(counting->stream, "\n%18.6f seconds user\n%18.6f seconds sys",
                (seconds_of(usage.ru_utime) - seconds_of(counting->former_usage.ru_utime)) /
                    counting->elapsed.count,
                (seconds_of(usage.ru_stime) - seconds_of(counting->former_usage.ru_stime)) /
                    counting->elapsed.count);
    fputs("\n\n", counting->stream);
}

void stat_add_run(struct counting *counting)
{
    series_add(&counting->elapsed, (double)counting->sheet.elapsed);
    counting->sheet.runs = (uint64_t)counting->elapsed.count;
    counting->sheet.elapsed = (uint64_t)counting->elapsed.mean;
    for (size_t i = 0; i < counting->sheet.count; i++) {
        counting->sheet.rows[i].count = counting->counts[i];
        count_series_add(&counting->series[i], &counting->sheet.rows[i]);
    }
}

void stat_print_result(struct counting *counting, struct ptap_counters *counters)
{
    if (is_table(counting))
        print_heading(counting);
    if (counting->settings.repeat > 1)
        print_sheet(counting);
    else
        stat_print_lap(counting, counters);
    if (is_table(counting))
        print_times(counting);
}

int stat_end_report(struct counting *counting)
{
    for (size_t i = 0; i < counting->sheet.count; i++) {
        free(counting->sheet.rows[i].name);
        free(counting->sheet.rows[i].unit);
    }
    free(counting->sheet.rows);
    free(counting->counts);
    free(counting->series);
    free(counting->comms);
    if (counting->json)
        json_close(counting->json);
    return counting->stream ? close_output(counting->stream, counting->settings.output) : 0;
}
