#include "recorder/schedule.h"
#include "base/clock.h"
#include "base/error.h"

static uint64_t later(uint64_t time, uint64_t span)
{
    return span > UINT64_MAX - time ? UINT64_MAX : time + span;
}

static void begin_at(struct schedule *schedule, uint64_t time)
{
    schedule->begin = time;
    schedule->end = schedule->duration ? later(time, schedule->duration) : UINT64_MAX;
}

void ptap_schedule_start(struct schedule *schedule)
{
    begin_at(schedule, later(monotonic_ns(), schedule->delay));
}

void ptap_schedule_pause(struct schedule *schedule, bool paused)
{
    const uint64_t now = monotonic_ns();
    schedule->is_paused = paused;
    if (!paused && schedule->begin > now)
        begin_at(schedule, now);
}

int ptap_schedule_follow(struct schedule *schedule, struct ptap_sampler *sampler,
                         struct ptap_error *error)
{
    const uint64_t now = monotonic_ns();
    const bool has_begun = schedule->begin && now >= schedule->begin;
    schedule->is_over |= has_begun && now >= schedule->end;
    const bool is_due = has_begun && !schedule->is_paused && !schedule->is_over;
    /* A command's exec starts the sampler behind our back, so the end always stops it. */
    if (is_due == schedule->is_sampling && !schedule->is_over)
        return 0;
    schedule->time_sampled = ptap_schedule_time_sampled(schedule);
    schedule->sampling_since = now;
    schedule->is_sampling = is_due;
    errno = -(is_due ? ptap_sampler_start(sampler) : ptap_sampler_stop(sampler));
    return errno ? fail_errno(error, "cannot %s sampling", is_due ? "start" : "stop") : 0;
}

uint64_t ptap_schedule_next_change(const struct schedule *schedule)
{
    if (!schedule->begin)
        return UINT64_MAX;
    const bool in_delay = !schedule->is_sampling && !schedule->is_paused;
    return in_delay ? schedule->begin : schedule->end;
}

uint64_t ptap_schedule_time_sampled(const struct schedule *schedule)
{
    const uint64_t latest = schedule->is_sampling ? monotonic_ns() - schedule->sampling_since : 0;
    return schedule->time_sampled + latest;
}
