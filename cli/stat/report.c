/* What `perftap stat` says, and when: its notes, its laps and its result. */
#include "print/message.h"
#include "print/output.h"
#include "stat/stat.h"

#include <string.h>

static bool is_table(const struct counting *counting)
{
    return !counting->settings.json && !counting->settings.csv;
}

int stat_begin_report(struct counting *counting, const struct ptap_counters *counters)
{
    /* As with time(1), a table for people stays out of what the command itself writes. */
    const bool has_command = counting->trials->command;
    FILE *stream = counting->output.stream = open_output(
        counting->settings.output,
        is_table(counting) && has_command && !counting->settings.compare ? stderr : stdout);
    if (!stream)
        return has_command ? STATUS_OWN_FAILURE : STATUS_FAILURE;
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_counters_brief_note(counters, i)); i++)
        say_target_note(note);
    if (counting->settings.json)
        counting->output.json = json_open(stream);
    return 0;
}

void stat_say_late_notes(struct trial *trial, size_t first)
{
    const struct ptap_error *note;
    for (size_t i = first; (note = ptap_counters_brief_note(trial->counters, i)); i++) {
        uint32_t *told = trial->reasons_told, *last = told + COUNT_OF(trial->reasons_told) - 1;
        while (told < last && *told && *told != note->reason)
            told++;
        if (*told != note->reason)
            say("%s", note->message);
        *told = note->reason;
    }
}

static void print_sheet(struct counting *counting, const struct stat_sheet *sheet)
{
    if (is_table(counting))
        sheet_print_table(counting->output.stream, sheet);
    else
        sheet_print_fields(&counting->output, sheet);
}

/* Reads the part of the last lap at `index` into the sheet, or returns false past the last. */
static bool take_part(const struct stat_settings *settings, struct trial *trial, size_t index)
{
    struct stat_sheet *sheet = &trial->sheet;
    struct ptap_counters *counters = trial->counters;
    if (settings->per_cpu)
        return ptap_counters_by_cpu(counters, index, &sheet->cpu, sheet->counts, sheet->count) >= 0;
    if (!settings->per_thread)
        return index == 0;
    sheet->comm = ptap_counters_thread_name(counters, index);
    return ptap_counters_by_thread(counters, index, &sheet->tid, sheet->counts, sheet->count) >= 0;
}

void stat_print_lap(struct counting *counting, struct trial *trial)
{
    for (size_t i = 0; take_part(&counting->settings, trial, i); i++) {
        sheet_fill(&trial->sheet, trial->counters);
        print_sheet(counting, &trial->sheet);
    }
    fflush(counting->output.stream);
}

static void print_heading(const struct counting *counting, const struct trial *trial)
{
    FILE *stream = counting->output.stream;
    const struct target_settings *target = &counting->target;
    const struct number_list *ids = target->tids.count ? &target->tids : &target->pids;
    const char *name = target->name ? target->name : target->cgroup;
    fputs("\n Counts for", stream);
    if (name) {
        fputs(target->name ? " the processes called " : " the cgroup ", stream);
        print_text(stream, name, strlen(name));
    } else if (ids->count > 0) {
        fputs(target->tids.count ? " thread" : " process", stream);
        for (size_t i = 0; i < ids->count; i++)
            fprintf(stream, "%s %d", i ? "," : "", ids->items[i]);
    } else if (names_target(target)) {
        fputs(target->cpus.count ? " the chosen CPUs" : " the whole system", stream);
    } else {
        for (char **word = trial->command; *word; word++) {
            fputs(word == trial->command ? " '" : " ", stream);
            print_text(stream, *word, strlen(*word));
        }
        fputc('\'', stream);
    }
    if (trial->sheet.elapsed_times.count > 1)
        fprintf(stream, " (the mean of %.0f runs)", trial->sheet.elapsed_times.count);
    fputs(":\n\n", stream);
}

static void print_times(FILE *stream, const struct stat_sheet *sheet)
{
    fprintf(stream, "\n%18.6f seconds elapsed", sheet->elapsed_times.mean / 1e9);
    if (sheet->elapsed_times.count > 1)
        fprintf(stream, "  ( +- %.2f%% )", 100 * series_spread(&sheet->elapsed_times));
    if (sheet->user_times.count > 0)
        fprintf(stream, "\n%18.6f seconds user\n%18.6f seconds sys", sheet->user_times.mean / 1e9,
                sheet->system_times.mean / 1e9);
    fputs("\n\n", stream);
}

void stat_print_result(struct counting *counting, struct trial *trial)
{
    if (is_table(counting))
        print_heading(counting, trial);
    if (counting->settings.repeat > 1)
        print_sheet(counting, &trial->sheet);
    else
        stat_print_lap(counting, trial);
    if (is_table(counting))
        print_times(counting->output.stream, &trial->sheet);
}

int stat_end_report(struct counting *counting)
{
    FILE *stream = counting->output.stream;
    if (counting->output.json)
        json_close(counting->output.json);
    return stream ? close_output(stream, counting->settings.output) : 0;
}
