#include "profile/formats/format.h"
#include "base/clock.h"
#include "profile/views/label.h"

#include <stdarg.h>

static void __attribute__((format(printf, 2, 3)))
append(char summary[SUMMARY_SIZE], const char *format, ...)
{
    const size_t used = strlen(summary);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(summary + used, SUMMARY_SIZE - used, format, arguments);
    va_end(arguments);
}

/* Waits may start before the first sample, and end after the last. */
static uint64_t duration_of(const struct output *output)
{
    const struct ptap_profiled_totals *totals = output->totals;
    const struct model_facts *facts = &output->model->facts;
    if (facts->last_wait == 0)
        return totals->last_time - totals->first_time;
    return MAX(totals->last_time, facts->last_wait) -
           (totals->samples > 0 ? MIN(totals->first_time, facts->first_wait) : facts->first_wait);
}

void ptap_output_summarize(char summary[SUMMARY_SIZE], const struct output *output)
{
    const struct ptap_profiled_totals *totals = output->totals;
    enum { EVENT_COLUMNS = 40 };
    char event[LIMIT_LABEL];
    ptap_label_cut(event, totals->event, EVENT_COLUMNS);
    summary[0] = '\0';
    append(summary, "%s sample%s%s%s", ptap_label_number(totals->samples).text,
           totals->samples == 1 ? "" : "s", *event ? " of " : "", event);

    /* In whole numbers, since the host program's locale may have another decimal point. */
    const unsigned long long milliseconds = duration_of(output) / NS_PER_MS;
    if (milliseconds > 0)
        append(summary, " over %llu.%03llu s", milliseconds / 1000, milliseconds % 1000);
    const struct weights *whole = &output->tally->whole;
    if (output->view.weight == PTAP_WEIGHT_CPU || output->view.weight == PTAP_WEIGHT_WALL)
        append(summary, ", %s of CPU time", ptap_label_time(whole->cpu).text);
    if (output->view.weight == PTAP_WEIGHT_WAIT || output->view.weight == PTAP_WEIGHT_WALL)
        append(summary, ", %s of waiting", ptap_label_time(whole->wait).text);
    if (output->view.weight == PTAP_WEIGHT_PERIOD)
        append(summary, ", weighing %s %s", ptap_label_number(totals->period).text,
               output_unit(output, totals->period != 1));
    if (totals->cut > 0)
        append(summary, ", %s cut short", ptap_label_number(totals->cut).text);
    if (totals->lost > 0)
        append(summary, ", %s lost", ptap_label_number(totals->lost).text);
    if (output->view.focus) {
        const double share =
            percent(output_weight(output), weights_get(whole, output->view.weight));
        const unsigned tenths = (unsigned)(10 * share + 0.5);
        append(summary, ", %u.%u%% in focus", tenths / 10, tenths % 10);
    }
}

/* Breaks the summary at a comma wherever the line would grow too long. */
void ptap_output_put_summary(const struct output *output, size_t width)
{
    char summary[SUMMARY_SIZE];
    ptap_output_summarize(summary, output);
    size_t column = 0;
    for (const char *part = summary; *part;) {
        const char *comma = strstr(part, ", ");
        const size_t length = comma ? (size_t)(comma - part) + 1 : strlen(part);
        if (column > 0) {
            column = column + 1 + length > width ? 0 : column + 1;
            putc_unlocked(column > 0 ? ' ' : '\n', output->file);
        }
        column += fwrite_unlocked(part, 1, length, output->file);
        part += length + (comma != NULL);
    }
    putc_unlocked('\n', output->file);
}

struct number_text ptap_output_amount(const struct output *output, uint64_t weight)
{
    const struct weights *all = &output->tally->whole;
    if (view_weighs_time(output->model, &output->view))
        return ptap_label_time(weight);
    /* Each sample of an event that measures time stands for the same time. */
    if (output->view.weight == PTAP_WEIGHT_SAMPLES && all->cpu > 0 && all->samples > 0)
        return ptap_label_time(
            (uint64_t)((double)weight * (double)all->cpu / (double)all->samples));
    return ptap_label_count(weight);
}

/* Time on a CPU says more than a crowd of waiting threads. A thread's stacks are neighbours. */
static const char *busiest_thread(const struct tally *tally)
{
    const char *name = "No samples";
    uint64_t most = 0, samples = 0;
    for (size_t i = 0; i < tally->stacks.count; i++) {
        const struct stack *stack = &tally->stacks.items[i];
        samples = stack->view.samples + (i > 0 && stack->thread == stack[-1].thread ? samples : 0);
        if (i == 0 || samples > most) {
            most = samples;
            name = stack_frame(stack, 0)->view.name;
        }
    }
    return name;
}

void ptap_output_title(char title[SUMMARY_SIZE], const struct output *output)
{
    const char *text = output->style.title ? output->style.title : busiest_thread(output->tally);
    ptap_text_escape(title, SUMMARY_SIZE, text, strlen(text), 0);
}
