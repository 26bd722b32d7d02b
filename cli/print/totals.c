#include "print/totals.h"
#include "print/message.h"

#include <stdlib.h>
#include <string.h>

static void count_type(struct totals *totals, uint32_t type, uint64_t count)
{
    size_t i = 0;
    while (i < totals->type_count && totals->types[i].type < type)
        i++;
    if (i == totals->type_count || totals->types[i].type != type) {
        if (totals->type_count == MOST_TYPES)
            return;
        memmove(&totals->types[i + 1], &totals->types[i],
                (totals->type_count++ - i) * sizeof *totals->types);
        totals->types[i] = (struct type_total){type, 0};
    }
    totals->types[i].count += count;
}

/* In pipe mode, events may be added at any time. */
static void follow_events(const struct ptap_reader *reader, struct totals *totals)
{
    const size_t known = totals->event_count;
    while (ptap_reader_event(reader, totals->event_count))
        totals->event_count++;
    totals->events =
        allocated(reallocarray(totals->events, totals->event_count + 1, sizeof *totals->events));
    memset(totals->events + known, 0, (totals->event_count - known) * sizeof *totals->events);
}

static void add_sample(struct totals *totals, struct event_total *event,
                       const struct ptap_record *record)
{
    totals->samples++;
    event->samples++;
    event->period += record->as.sample->period;
    if (record->time != 0 && record->time < totals->first_time)
        totals->first_time = record->time;
    if (record->time > totals->last_time)
        totals->last_time = record->time;
}

static void add_other(struct totals *totals, struct event_total *event,
                      const struct ptap_record *record)
{
    count_type(totals, record->type, 1);
    totals->throttles += record->type == PERF_RECORD_THROTTLE;
    if (record->type == PERF_RECORD_LOST)
        totals->lost += record->as.lost->lost;
    if (record->type == PERF_RECORD_LOST_SAMPLES) {
        totals->lost_samples += record->as.lost->lost;
        event->lost_samples += record->as.lost->lost;
    }
}

static void add_record(struct ptap_reader *reader, struct totals *totals,
                       const struct ptap_record *record, struct event_total *of_no_event)
{
    if (record->event >= totals->event_count && record->event != PTAP_NO_EVENT)
        follow_events(reader, totals);
    struct event_total *event =
        record->event < totals->event_count ? &totals->events[record->event] : of_no_event;
    totals->records++;
    if (record->type == PERF_RECORD_SAMPLE)
        add_sample(totals, event, record);
    else
        add_other(totals, event, record);
}

int add_up(struct ptap_reader *reader, struct totals *totals, struct ptap_error *error)
{
    enum { BATCH_CAPACITY = 64 };
    const struct ptap_record *records[BATCH_CAPACITY];
    struct event_total of_no_event = {0};
    int result;
    totals->first_time = PTAP_UNKNOWN;
    while ((result = ptap_reader_next_batch(reader, records, BATCH_CAPACITY, error)) > 0)
        for (int i = 0; i < result; i++)
            add_record(reader, totals, records[i], &of_no_event);
    follow_events(reader, totals);
    if (totals->samples > 0)
        count_type(totals, PERF_RECORD_SAMPLE, totals->samples);
    if (totals->first_time == PTAP_UNKNOWN)
        totals->last_time = PTAP_UNKNOWN;
    return result;
}
