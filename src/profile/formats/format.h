/* The output formats. Each is one file in formats/, and one row in profile.c. */
#ifndef PROFILE_FORMATS_FORMAT_H
#define PROFILE_FORMATS_FORMAT_H

#include "profile/ingest/samples.h"
#include "profile/model/tally.h"

struct output {
    FILE *file; /* Locked. Whoever calls the format looks for write errors afterwards. */
    struct ptap_profile_style style;

    struct samples *samples; /* A format of samples reads them itself. */

    /* For a format of stacks, which have all been read. */
    const struct tally *tally;
    const struct ptap_profiled_totals *totals;

    /* The one event in the output, if it has samples. A format of samples may set it. */
    const struct sampled_event *event;
};

typedef int format_writer(struct output *output, struct ptap_error *error);

format_writer ptap_write_flamegraph, ptap_write_report, ptap_write_folded, ptap_write_pprof,
    ptap_write_trace_events, ptap_write_csv, ptap_write_script;

/* Like ptap_samples_next(), but ends early once nothing can be written. */
static inline int output_next_sample(struct output *output, struct sample *sample,
                                     struct ptap_error *error)
{
    return ferror_unlocked(output->file) ? 0 : ptap_samples_next(output->samples, sample, error);
}

/* The periods of a clock event are nanoseconds. */
static inline bool is_clock(const struct sampled_event *event)
{
    const struct perf_event_attr *attr = event ? event->attr : NULL;
    return attr && attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* What a weight of a format of stacks counts. */
static inline const char *output_unit(const struct output *output, bool plural)
{
    if (!output->tally->by_period)
        return plural ? "samples" : "sample";
    return is_clock(output->event) ? "ns" : plural ? "events" : "event";
}

static inline uint64_t output_weight(const struct output *output)
{
    return output->tally->by_period ? output->totals->period : output->totals->samples;
}

enum { SUMMARY_SIZE = 384 };

/* Says in one line what a format of stacks shows: the event, the samples, and what is amiss. */
void ptap_output_summarize(char summary[SUMMARY_SIZE], const struct output *output);

#endif
