/* When a recorder's sampler runs: after the delay, outside pauses, and until the duration is up. */
#ifndef RECORDER_SCHEDULE_H
#define RECORDER_SCHEDULE_H

#include <perftap/sampler.h>
#include <stdbool.h>

/* Times are by monotonic_ns(). */
struct schedule {
    uint64_t delay, duration;
    uint64_t begin, end; /* 0 before the start. */
    bool is_paused, is_over;
    bool is_sampling;
    uint64_t sampling_since, time_sampled;
};

void ptap_schedule_start(struct schedule *schedule);
void ptap_schedule_pause(struct schedule *schedule, bool paused);

/* Starts or stops the sampler, if that is due. */
int ptap_schedule_follow(struct schedule *schedule, struct ptap_sampler *sampler,
                         struct ptap_error *error);

/* Returns when ptap_schedule_follow() next has something to do, or UINT64_MAX. */
uint64_t ptap_schedule_next_change(const struct schedule *schedule);

uint64_t ptap_schedule_time_sampled(const struct schedule *schedule);

#endif
