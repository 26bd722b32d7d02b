/* Works out metrics for each of two pieces of work, from counters that never stop. */
#include <err.h>
#include <perftap/perftap.h>
#include <stdlib.h>

enum { MOST = 64 };

static void touch_memory(void)
{
    static volatile char memory[4 << 20];
    for (size_t i = 0; i < sizeof memory; i += 64)
        memory[i] = 1;
}

static void measure(const char *title, struct ptap_counters *counters,
                    const struct ptap_metrics *metrics)
{
    struct ptap_count before[MOST], counts[MOST];
    struct ptap_value values[MOST];
    struct ptap_error error;
    const int count = ptap_counters_read(counters, before, MOST, &error);
    touch_memory();
    if (count < 0 || ptap_counters_read(counters, counts, MOST, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);
    for (int i = 0; i < count; i++)
        counts[i] = ptap_count_subtract(counts[i], before[i]);

    const int stored =
        ptap_metrics_evaluate(metrics, counts, (size_t)count, PTAP_UNKNOWN, values, MOST);
    for (int i = 0; i < stored; i++) {
        const struct ptap_metric *metric = ptap_metrics_at(metrics, (size_t)i);
        printf("%-6s %-10s %12.2f %-16s %s\n", title, metric->name, values[i].value, metric->unit,
               ptap_count_state_name(values[i].state));
    }
}

int main(int argc, char **argv)
{
    const char *text = argc > 1 ? argv[1] : "ipc, fault-rate, mapped = 4 * page-faults [KiB]";
    struct ptap_events *events;
    struct ptap_metrics *metrics;
    struct ptap_counters *counters;
    struct ptap_error error;
    if (ptap_events_open(&events, NULL, &error) < 0 ||
        ptap_metrics_open(&metrics, text, events, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);
    const struct ptap_counters_options options = {
        .size = sizeof options, .allow = PTAP_ALLOW_USER_ONLY, .events = events};
    if (ptap_counters_open(&counters, NULL, &options, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);

    ptap_counters_start(counters);
    measure("cold", counters, metrics);
    measure("warm", counters, metrics);
    ptap_counters_close(counters);
    ptap_metrics_close(metrics);
    ptap_events_close(events);
    return EXIT_SUCCESS;
}
