/* The insides of metrics, which parse.c fills, inputs.c finds events for and metrics.c evaluates.
 */
#ifndef METRICS_METRICS_H
#define METRICS_METRICS_H

#include "base/arena.h"
#include "base/array.h"
#include "events/scanner.h"

#include <perftap/metrics.h>

/* An expression is kept in postfix order: a step pushes a number, or replaces the top two by one.
 */
enum metric_operation {
    METRIC_NUMBER,
    METRIC_INPUT,
    METRIC_EARLIER, /* The value of a metric that was defined before. */
    METRIC_ELAPSED,
    METRIC_ADD,
    METRIC_SUBTRACT,
    METRIC_MULTIPLY,
    METRIC_DIVIDE,
    METRIC_MIN,
    METRIC_MAX,
};

struct metric_step {
    enum metric_operation operation;
    size_t index; /* Of the input or the earlier metric. */
    double number;
};

/* One mention of an event. */
struct metric_input {
    const char *text;
    const char *where; /* In the caller's text, while that is being read. */
    size_t first, end; /* The counts that it is the sum of. A glob has several. */
    double scale;
};

struct metric {
    struct ptap_metric view;
    size_t first_step, end_step;
};

struct ptap_metrics {
    ARRAY(struct metric) list;
    ARRAY(struct metric_step) steps;
    ARRAY(struct metric_input) inputs;
    struct arena texts;
};

/* Reads the metrics in the scanner's text, and gives `events` what they need. */
int ptap_metrics_parse(struct ptap_metrics *metrics, struct scanner *scanner,
                       struct ptap_events *events);

/* Finds or appends the events of the inputs from `first` on, with those of the CPU in one group. */
int ptap_metrics_place_inputs(struct ptap_metrics *metrics, size_t first,
                              const struct scanner *scanner, struct ptap_events *events);

#endif
