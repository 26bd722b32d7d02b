#include "metrics/metrics.h"
#include "events/entry.h"
#include "live/counters/count.h"
#include "metrics/arithmetic.h"

#include <stdlib.h>

int ptap_metrics_open(struct ptap_metrics **metrics, const char *text, struct ptap_events *events,
                      struct ptap_error *error)
{
    *metrics = NULL;
    if (!text || !events)
        return fail_invalid(error, "metrics need text, and a list to add their events to");
    if (!(*metrics = calloc(1, sizeof **metrics)))
        return fail_memory(error);
    const size_t count = events->entries.count, counter_count = events->counter_count;
    const int result = ptap_metrics_parse(*metrics, &(struct scanner){text, text, error}, events);
    if (result < 0) {
        ptap_events_remove(events, count, events->entries.count - count);
        events->counter_count = counter_count;
        ptap_metrics_close(*metrics);
        *metrics = NULL;
    }
    return result;
}

void ptap_metrics_close(struct ptap_metrics *metrics)
{
    if (!metrics)
        return;
    free(metrics->list.items);
    free(metrics->steps.items);
    free(metrics->inputs.items);
    ptap_arena_free(&metrics->texts);
    free(metrics);
}

size_t ptap_metrics_count(const struct ptap_metrics *metrics)
{
    return metrics->list.count;
}

const struct ptap_metric *ptap_metrics_at(const struct ptap_metrics *metrics, size_t index)
{
    return index < metrics->list.count ? &metrics->list.items[index].view : NULL;
}

struct evaluation {
    const struct ptap_metrics *metrics;
    const struct ptap_count *counts;
    size_t count;
    uint64_t elapsed;
    const struct ptap_value *earlier;
};

static struct ptap_count count_of_input(const struct evaluation *evaluation,
                                        const struct metric_input *input)
{
    struct ptap_count sum = {0};
    if (input->end > evaluation->count)
        return (struct ptap_count){.state = PTAP_COUNT_UNSUPPORTED};
    for (size_t i = input->first; i < input->end; i++)
        sum = ptap_count_add(sum, evaluation->counts[i]);
    return sum;
}

static void rest_on_step(const struct evaluation *evaluation, const struct metric_step *step,
                         struct ptap_value *value)
{
    if (step->operation == METRIC_INPUT) {
        const struct ptap_count count =
            count_of_input(evaluation, &evaluation->metrics->inputs.items[step->index]);
        value_rest_on(value, count.state, count_flags(count));
    } else if (step->operation == METRIC_EARLIER) {
        const struct ptap_value *earlier = &evaluation->earlier[step->index];
        value_rest_on(value, earlier->state, earlier->flags);
    } else if (step->operation == METRIC_ELAPSED && evaluation->elapsed == PTAP_UNKNOWN) {
        value_rest_on(value, PTAP_COUNT_UNSUPPORTED, 0);
    }
}

static double operand_of(const struct evaluation *evaluation, const struct metric_step *step,
                         const struct ptap_value *value)
{
    switch (step->operation) {
    case METRIC_INPUT: {
        const struct metric_input *input = &evaluation->metrics->inputs.items[step->index];
        const struct ptap_count count = count_of_input(evaluation, input);
        return count_within(&count, value) * input->scale;
    }
    case METRIC_EARLIER:
        return evaluation->earlier[step->index].value;
    case METRIC_ELAPSED:
        return evaluation->elapsed == PTAP_UNKNOWN ? NAN : (double)evaluation->elapsed;
    default:
        return step->number;
    }
}

static double operate(enum metric_operation operation, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    switch (operation) {
    case METRIC_ADD:
        return left + right;
    case METRIC_SUBTRACT:
        return left - right;
    case METRIC_MULTIPLY:
        return left * right;
    case METRIC_DIVIDE:
        return quotient_or_nan(left, right);
    case METRIC_MIN:
        return MIN(left, right);
    default:
        return MAX(left, right);
    }
}

static struct ptap_value evaluate_metric(const struct evaluation *evaluation,
                                         const struct metric *metric)
{
    const struct metric_step *steps = evaluation->metrics->steps.items;
    struct ptap_value value = {0};
    for (size_t i = metric->first_step; i < metric->end_step; i++)
        rest_on_step(evaluation, &steps[i], &value);
    double stack[LIMIT_METRIC_STEPS] = {0};
    size_t height = 0;
    for (size_t i = metric->first_step; i < metric->end_step; i++) {
        if (steps[i].operation < METRIC_ADD) {
            stack[height++] = operand_of(evaluation, &steps[i], &value);
        } else if (height >= 2) {
            height--;
            stack[height - 1] = operate(steps[i].operation, stack[height - 1], stack[height]);
        }
    }
    value.value = isfinite(stack[0]) ? stack[0] : NAN;
    return value;
}

int ptap_metrics_evaluate(const struct ptap_metrics *metrics, const struct ptap_count *counts,
                          size_t count, uint64_t elapsed, struct ptap_value *values,
                          size_t capacity)
{
    const struct evaluation evaluation = {metrics, counts, count, elapsed, values};
    const size_t stored = MIN(capacity, metrics->list.count);
    for (size_t i = 0; i < stored; i++)
        values[i] = evaluate_metric(&evaluation, &metrics->list.items[i]);
    return (int)stored;
}
