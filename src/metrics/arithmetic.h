/* What all figures that come from counts have in common. */
#ifndef METRICS_ARITHMETIC_H
#define METRICS_ARITHMETIC_H

#include "live/counters/sums.h"

#include <math.h>
#include <perftap/metrics.h>

static inline bool count_is_known(const struct ptap_count *count)
{
    return count->state <= PTAP_COUNT_ESTIMATED;
}

/* The states are in order from the best to the worst. */
static inline void value_rest_on(struct ptap_value *value, uint32_t state, uint32_t flags)
{
    const bool is_shared =
        (state != PTAP_COUNT_EXACT && !(flags & PTAP_COUNT_OTHER_CPUS)) ||
        (value->state != PTAP_COUNT_EXACT && !(value->flags & PTAP_COUNT_OTHER_CPUS));
    value->state = MAX(value->state, state);
    value->flags = (value->flags | flags) & ~(is_shared ? (uint32_t)PTAP_COUNT_OTHER_CPUS : 0);
}

/*
 * What a count stands for in a value that rests on it, and on others too. A figure for the CPUs
 * that the caller chose needs no estimate for the other CPUs, if none of its counts was shared.
 */
static inline double count_within(const struct ptap_count *count, const struct ptap_value *value)
{
    if (!count_is_known(count))
        return NAN;
    return (double)(value->flags & PTAP_COUNT_OTHER_CPUS ? count->value : count->scaled);
}

static inline bool is_cpu_time(const struct ptap_event_spec *spec)
{
    return spec->attr->type == PERF_TYPE_SOFTWARE &&
           (spec->attr->config == PERF_COUNT_SW_TASK_CLOCK ||
            spec->attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

static inline double quotient_or_nan(double dividend, double divisor)
{
    return divisor != 0 ? dividend / divisor : NAN;
}

#endif
