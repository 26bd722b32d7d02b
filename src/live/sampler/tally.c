#include "live/sampler/tally.h"

static void begin_throttle(struct ring_tally *tally, struct event_tally *event,
                           const struct ptap_throttle *throttle)
{
    event->throttles++;
    /* A map holds no 0, so the time is kept plus 1. */
    if (throttle->time == UINT64_MAX ||
        !ptap_map_put(&tally->throttled_since, throttle->stream_id, throttle->time + 1))
        event->throttled_time_unknown = true;
}

static void end_throttle(struct ring_tally *tally, struct event_tally *event,
                         const struct ptap_throttle *throttle)
{
    const uint64_t since = map_get(&tally->throttled_since, throttle->stream_id);
    if (since != 0 && since <= throttle->time)
        event->throttled_time += throttle->time - (since - 1);
    ptap_map_remove(&tally->throttled_since, throttle->stream_id);
}

void ptap_tally_other(struct ring_tally *tally, const struct ptap_record *record)
{
    struct event_tally *event = tally_of(tally, record);
    switch (record->type) {
    case PERF_RECORD_LOST:
        tally->lost_in_rings += record->as.lost->lost;
        break;
    case PERF_RECORD_LOST_SAMPLES:
        event->lost_samples += record->as.lost->lost;
        break;
    case PERF_RECORD_THROTTLE:
        begin_throttle(tally, event, record->as.throttle);
        break;
    case PERF_RECORD_UNTHROTTLE:
        end_throttle(tally, event, record->as.throttle);
        break;
    default:
        break;
    }
}
