/* The output formats. Each is one file in formats/, and one row in write.c. */
#ifndef PROFILE_FORMATS_FORMAT_H
#define PROFILE_FORMATS_FORMAT_H

#include "base/notes.h"
#include "profile/model/sample.h"
#include "profile/views/label.h"
#include "profile/views/tally.h"

struct output;

/* `stack` has the sample's frames, and no weights. */
typedef int sample_writer(const struct located_sample *sample, const struct stack *stack,
                          void *context, struct ptap_error *error);

struct output {
    FILE *file; /* Locked. Whoever calls the format looks for write errors afterwards. */
    struct ptap_profile_style style;
    const struct model *model;
    struct view view; /* A format of samples that shows only one event sets its `event`. */

    /* For a format of stacks, which have all been read. */
    const struct tally *tally;
    const struct ptap_profiled_totals *totals;
    const struct notes *notes;
    struct ptap_stacks *stacks; /* For the listing of a function. NULL for a snapshot. */

    /* For a format of samples, which calls this once, to have `write` called for each sample. */
    int (*each_sample)(struct output *output, sample_writer *write, void *context,
                       struct ptap_error *error);
    size_t memory; /* What such a format holds, to count against the limit of a profile. */
};

typedef int format_writer(struct output *output, struct ptap_error *error);

format_writer ptap_write_flamegraph, ptap_write_report, ptap_write_folded, ptap_write_pprof,
    ptap_write_trace_events, ptap_write_csv, ptap_write_script, ptap_write_page,
    ptap_write_functions, ptap_write_annotation, ptap_write_firefox;

/* Whether the periods of the event that is shown are nanoseconds. */
static inline bool output_is_clock(const struct output *output)
{
    return output->view.event != NO_ROW && output->model->events.items[output->view.event].is_clock;
}

/* What a weight of a format of stacks counts. */
static inline const char *output_unit(const struct output *output, bool plural)
{
    if (output->view.weight == PTAP_WEIGHT_SAMPLES)
        return plural ? "samples" : "sample";
    if (is_time_weight(output->view.weight) || output_is_clock(output))
        return "ns";
    if (output->model->traits.weighs_latency)
        return plural ? "cycles of latency" : "cycle of latency";
    return plural ? "events" : "event";
}

static inline uint64_t output_weight(const struct output *output)
{
    return tally_weight(output->tally);
}

enum { SUMMARY_SIZE = 384 };

/* Says in one line what a format of stacks shows: the event, the samples, and what is amiss. */
void ptap_output_summarize(char summary[SUMMARY_SIZE], const struct output *output);
/* Writes that, in lines of up to `width` columns. */
void ptap_output_put_summary(const struct output *output, size_t width);

/* Writes a weight in at most 7 columns, as a time if it stands for one. */
struct number_text ptap_output_amount(const struct output *output, uint64_t weight);

/* The width of a format for terminals. */
static inline size_t style_columns(const struct ptap_profile_style *style, size_t usual)
{
    enum { WIDEST = 4096 };
    return style->width ? MIN(style->width, WIDEST) : usual;
}

/* Gives the style's title, or else the name of the busiest thread. */
void ptap_output_title(char title[SUMMARY_SIZE], const struct output *output);

#endif
