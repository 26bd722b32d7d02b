/** Arithmetic on counts, and metrics: expressions over events, such as instructions per cycle. */
#ifndef PERFTAP_METRICS_H
#define PERFTAP_METRICS_H

#include <perftap/counters.h>

PTAP_BEGIN_DECLS

struct ptap_metrics;

/** A figure that was worked out from counts. It is as exact as the worst of them. */
struct ptap_value {
    double value;   /**< NaN if a count is not known, or after a division by 0. */
    uint32_t state; /**< An `enum ptap_count_state`. */
    uint32_t flags; /**< `enum ptap_count_flag` */
};

/**
 * Returns what a counter counted between two of its reads. The result is scaled by the times of
 * that interval alone, so it can be exact where the reads are not. If `earlier` is in fact the
 * later one, the result is 0 and estimated.
 */
struct ptap_count ptap_count_subtract(struct ptap_count later, struct ptap_count earlier);

/** Returns the sum of two counts and of their times, with the worse of their states. */
struct ptap_count ptap_count_add(struct ptap_count left, struct ptap_count right);

/** Returns the ratio of two counts, each scaled to its whole time. */
struct ptap_value ptap_count_divide(struct ptap_count dividend, struct ptap_count divisor);

/** What a metric is. It lasts until the metrics are closed. */
struct ptap_metric {
    const char *name;       /**< Its own, or else its expression. */
    const char *unit;       /**< Such as "% of branches", or "". */
    const char *expression; /**< Such as "instructions / cycles". */
};

/**
 * Returns the name at `index` of those that ptap_metrics_open() knows, or NULL past the last. Sets
 * come after metrics. Opening one tells what it stands for on this machine, if anything.
 */
const char *ptap_metrics_known(size_t index);

/**
 * Opens the metrics in `text`, such as "ipc, topdown, mpki = 1000 * cache-misses / instructions",
 * and appends to `events` those that they need and it lacks. The hardware events of a metric form
 * a group, so that they cover the same time. Open counters on that list. If this fails, the list
 * stays as it was.
 */
int ptap_metrics_open(struct ptap_metrics **metrics, const char *text, struct ptap_events *events,
                      struct ptap_error *error);

/** Closes metrics. */
void ptap_metrics_close(struct ptap_metrics *metrics);

/** Returns how many metrics there are. A set, such as "topdown", stands for several. */
size_t ptap_metrics_count(const struct ptap_metrics *metrics);

/** Returns the metric at `index`, or NULL past the last. */
const struct ptap_metric *ptap_metrics_at(const struct ptap_metrics *metrics, size_t index);

/**
 * Works out the metrics from the `count` counts of their list of events: a read, a lap, a share or
 * a difference. `elapsed` is the nanoseconds that those took by the clock, or PTAP_UNKNOWN. Stores
 * the first `capacity` values, and returns how many it stored.
 */
int ptap_metrics_evaluate(const struct ptap_metrics *metrics, const struct ptap_count *counts,
                          size_t count, uint64_t elapsed, struct ptap_value *values,
                          size_t capacity);

/**
 * Stores the figure that is usually shown beside the count at `index`, from the others at hand: a
 * ratio such as instructions per cycle, or else a rate. Returns its unit, or NULL if there is none.
 */
const char *ptap_usual_metric(const struct ptap_events *events, const struct ptap_count *counts,
                              size_t count, size_t index, uint64_t elapsed,
                              struct ptap_value *value);

PTAP_END_DECLS

#endif
