#include "print/recording_status.h"
#include "print/message.h"
#include "print/output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void print_size(FILE *stream, uint64_t bytes)
{
    enum { KIB = 1 << 10, MIB = 1 << 20 };
    fprintf(stream, "%.1f %s", (double)bytes / (bytes < MIB ? KIB : MIB),
            bytes < MIB ? "KiB" : "MiB");
}

/* A job in the background would write over whatever the user is doing. */
struct progress start_progress(void)
{
    const char *terminal = getenv("TERM");
    return (struct progress){.is_wanted = tcgetpgrp(STDERR_FILENO) == getpgrp() &&
                                          !(terminal && strcmp(terminal, "dumb") == 0)};
}

/* The cursor goes back to the start, so that a line from the COMMAND takes this one's place. */
void show_progress(struct progress *progress, const struct ptap_recording_totals *totals)
{
    if (!progress->is_wanted)
        return;
    fprintf(stderr, CLEAR_LINE "perftap: %s, %.1f s, %s samples, %s lost, ",
            totals->paused ? "paused" : "recording", seconds(totals->time),
            GROUPED(totals->samples), GROUPED(totals->lost));
    print_size(stderr, totals->size);
    fputc('\r', stderr);
    progress->is_shown = true;
}

void clear_progress(struct progress *progress)
{
    if (progress->is_shown)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = false;
}

/* Those that were opened, but for the last, which is the side band's. */
static void print_events(FILE *stream, const struct ptap_recorder *recorder)
{
    enum { MOST_NAMED = 3 };
    size_t count = 0;
    for (size_t i = 0; ptap_recorder_event(recorder, i + 1); i++) {
        const struct ptap_recorded_event *event = ptap_recorder_event(recorder, i);
        if (event->id_count > 0 && ++count <= MOST_NAMED)
            fprintf(stream, "%s%s", count > 1 ? ", " : "", event->name);
    }
    if (count > MOST_NAMED)
        fprintf(stream, " and %zu more", count - MOST_NAMED);
}

/* A share that is not nothing never reads as 0.0%. */
static void print_share(FILE *stream, uint64_t part, uint64_t whole)
{
    const double percent = 100 * (double)part / (double)whole;
    if (part > 0)
        fprintf(stream, percent < 0.1 ? " (under 0.1%%)" : " (%.1f%%)", percent);
}

static void print_shortfalls(FILE *stream, const struct ptap_recording_totals *totals,
                             bool has_stacks)
{
    fprintf(stream, "%s lost", GROUPED(totals->lost));
    print_share(stream, totals->lost, totals->samples + totals->lost);
    if (totals->throttles == 0)
        fputs(", never throttled", stream);
    else
        fprintf(stream, ", throttled %s time%s", GROUPED(totals->throttles),
                totals->throttles == 1 ? "" : "s");
    if (totals->throttles > 0 && totals->throttled_time != PTAP_UNKNOWN)
        fprintf(stream, " for %.3f s", seconds(totals->throttled_time));
    if (has_stacks) {
        fprintf(stream, ", %s stack%s cut short", GROUPED(totals->cut),
                totals->cut == 1 ? "" : "s");
        print_share(stream, totals->cut, totals->samples);
    }
}

static void say_times(const struct ptap_recording_totals *totals)
{
    if (totals->cpu_time == PTAP_UNKNOWN)
        return;
    char *line = NULL;
    size_t length;
    FILE *stream = allocated(open_memstream(&line, &length));
    fprintf(stream, "threads ran for %.3f s, of which %.3f s was not sampled",
            seconds(totals->cpu_time), seconds(totals->unsampled_time));
    print_share(stream, totals->unsampled_time, totals->cpu_time);
    if (totals->blocked_time != PTAP_UNKNOWN)
        fprintf(stream, "; they were blocked for %.3f s and runnable for %.3f s",
                seconds(totals->blocked_time), seconds(totals->runnable_time));
    fclose(stream);
    say("%s", (char *)allocated(line));
    free(line);
}

void say_summary(struct ptap_recorder *recorder, bool has_stacks, const char *path)
{
    const struct ptap_recording_totals *totals = ptap_recorder_totals(recorder);
    char *line = NULL;
    size_t length;
    FILE *stream = allocated(open_memstream(&line, &length));
    fprintf(stream, "%s sample%s of ", GROUPED(totals->samples), totals->samples == 1 ? "" : "s");
    print_events(stream, recorder);
    fprintf(stream, " in %.2f s; ", seconds(totals->time));
    print_shortfalls(stream, totals, has_stacks);
    if (path) {
        fputs("; wrote ", stream);
        print_size(stream, totals->size);
        fprintf(stream, " to %s", strcmp(path, "-") == 0 ? "standard output" : path);
    }
    fclose(stream);
    say("%s", (char *)allocated(line));
    free(line);
    say_times(totals);
}
