/* The agent's account of itself. Any thread may change it and read it. */
#ifndef AGENT_HEALTH_H
#define AGENT_HEALTH_H

#include <perftap/window.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

/* Times are nanoseconds. */
struct agent_health {
    _Atomic uint64_t is_recording, last_window_date;
    _Atomic uint64_t windows, failed_windows, written_bytes;
    _Atomic uint64_t samples, lost_samples, cut_stacks, cpu_time, unsampled_time;
    _Atomic uint64_t backlog, pushed_windows, pushed_bytes, failed_pushes;
    _Atomic uint64_t rejected_windows, dropped_windows;

    /* Only for count_window(). */
    bool is_failing;
    uint64_t next_word_of_loss;
};

/* Adds a window's figures, and says what the user should know of it. One thread at a time. */
void count_window(struct agent_health *health, const struct ptap_window *window);

/* In Prometheus's text format. */
void print_health(FILE *stream, const struct agent_health *health);

#endif
