#include "health.h"
#include "options/options.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"
#include "threads.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define WORDS_OF_LOSS_APART (600 * NS_PER_SECOND)

#define FIGURE(member) offsetof(struct agent_health, member)

/* A name that ends in _total is a counter's, and one with _seconds has nanoseconds behind it. */
static const struct {
    const char *name;
    size_t offset;
    const char *help;
} figures[] = {
    {"recording", FIGURE(is_recording), "1 while the target is sampled, 0 while it is awaited."},
    {"last_window_timestamp_seconds", FIGURE(last_window_date), "When the latest window ended."},
    {"windows_total", FIGURE(windows), "Windows that have ended."},
    {"failed_windows_total", FIGURE(failed_windows), "Windows that could not be written whole."},
    {"written_bytes_total", FIGURE(written_bytes), "Bytes in the windows' files."},
    {"samples_total", FIGURE(samples), "Samples taken."},
    {"lost_samples_total", FIGURE(lost_samples), "Records that a full ring dropped."},
    {"cut_stacks_total", FIGURE(cut_stacks), "Samples whose stack lacks its outer frames."},
    {"cpu_seconds_total", FIGURE(cpu_time), "The target's CPU time, where it can be known."},
    {"unsampled_seconds_total", FIGURE(unsampled_time), "CPU time that no sample stands for."},
    {"push_backlog_windows", FIGURE(backlog), "Windows that wait to be sent."},
    {"pushed_windows_total", FIGURE(pushed_windows), "Windows that the server has taken."},
    {"pushed_bytes_total", FIGURE(pushed_bytes), "Bytes of profiles that the server has taken."},
    {"push_failures_total", FIGURE(failed_pushes), "Requests to the server that failed."},
    {"push_rejected_windows_total", FIGURE(rejected_windows),
     "Windows that the server refused for good."},
    {"push_dropped_windows_total", FIGURE(dropped_windows),
     "Windows that were removed or unreadable before they could be sent."},
};

static void tell_of_trouble(struct agent_health *health, const struct ptap_window *window)
{
    if (window->failure && !health->is_failing)
        say("%s; sampling goes on, but samples are lost until a window can be written",
            window->failure->message);
    if (!window->failure && health->is_failing)
        say("windows are written again");
    health->is_failing = window->failure;
    if (window->lost > 0 && now_ns() >= health->next_word_of_loss) {
        say("%s records came faster than they could be read (see -F, -c and --ring-size)",
            GROUPED(window->lost));
        health->next_word_of_loss = now_ns() + WORDS_OF_LOSS_APART;
    }
    for (size_t i = 0; i < window->note_count; i++)
        say("%s", window->notes[i]->message);
}

void count_window(struct agent_health *health, const struct ptap_window *window)
{
    health->last_window_date = (uint64_t)time(NULL) * NS_PER_SECOND;
    health->windows++;
    health->failed_windows += window->failure != NULL;
    health->written_bytes += window->size;
    health->samples += window->samples;
    health->lost_samples += window->lost;
    health->cut_stacks += window->cut;
    if (window->cpu_time != PTAP_UNKNOWN) {
        health->cpu_time += window->cpu_time;
        health->unsampled_time += window->unsampled_time;
    }
    tell_of_trouble(health, window);
}

void print_health(FILE *stream, const struct agent_health *health)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const char *name = figures[i].name;
        const uint64_t value =
            *(const _Atomic uint64_t *)(const void *)((const char *)health + figures[i].offset);
        fprintf(stream, "# HELP perftap_agent_%s %s\n", name, figures[i].help);
        fprintf(stream, "# TYPE perftap_agent_%s %s\n", name,
                strstr(name, "_total") ? "counter" : "gauge");
        if (strstr(name, "_seconds"))
            fprintf(stream, "perftap_agent_%s %" PRIu64 ".%09" PRIu64 "\n", name,
                    value / NS_PER_SECOND, value % NS_PER_SECOND);
        else
            fprintf(stream, "perftap_agent_%s %" PRIu64 "\n", name, value);
    }
}
