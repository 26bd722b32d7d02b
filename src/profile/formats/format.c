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

void ptap_output_summarize(char summary[SUMMARY_SIZE], const struct output *output)
{
    const struct ptap_profiled_totals *totals = output->totals;
    enum { EVENT_COLUMNS = 40 };
    char event[LIMIT_LABEL];
    ptap_label_fit(event, totals->event, EVENT_COLUMNS);
    summary[0] = '\0';
    append(summary, "%s sample%s%s%s", ptap_label_number(totals->samples).text,
           totals->samples == 1 ? "" : "s", *event ? " of " : "", event);

    /* In whole numbers, since the host program's locale may have another decimal point. */
    const unsigned long long milliseconds = (totals->last_time - totals->first_time) / NS_PER_MS;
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
