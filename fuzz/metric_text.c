/* The text of metrics, on a machine that offers top-down events on one of its two types of core. */
#include "base/array.h"
#include "base/limits.h"
#include "fuzz.h"
#include "support/fake.h"

#include <math.h>
#include <perftap/metrics.h>
#include <stdlib.h>

#define DEVICES "/sys/bus/event_source/devices"

static const char *const texts[] = {
    "ipc, miss-rates:u, mpki = 1000 * cache-misses / instructions [per 1000]",
    "a = -(cycles:u - 1.5e3) / elapsed, b = min(a, max(faults, 2)) + cpi:k",
    "topdown, retiring * 'cpu_core/event=0x3c/' - \"sched:*\"",
};

static void remove_files(void)
{
    fake_reset(NULL);
}

static void make_machine(void)
{
    static const char *const files[][2] = {
        {DEVICES "/cpu_core/type", "4"},
        {DEVICES "/cpu_core/cpus", "0"},
        {DEVICES "/cpu_core/format/event", "config:0-7"},
        {DEVICES "/cpu_core/format/umask", "config:8-15"},
        {DEVICES "/cpu_core/events/slots", "event=0,umask=4"},
        {DEVICES "/cpu_core/events/topdown-retiring", "event=0,umask=0x80"},
        {DEVICES "/cpu_core/events/topdown-bad-spec", "event=0,umask=0x81"},
        {DEVICES "/cpu_core/events/topdown-fe-bound", "event=0,umask=0x82"},
        {DEVICES "/cpu_core/events/topdown-be-bound", "event=0,umask=0x83"},
        {DEVICES "/cpu_atom/type", "10"},
        {DEVICES "/cpu_atom/cpus", "1"},
        {"/proc/self/mounts", "none /tracing tracefs rw 0 0"},
        {"/tracing/events/sched/sched_switch/id", "316"},
        {"/tracing/events/sched/sched_wakeup/id", "318"},
    };
    /* With few names to compare each misspelling with. */
    setenv("LIBPFM_FORCE_PMU", "ix86arch", true);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        fake_file(files[i][0], files[i][1]);
    fake_folder(DEVICES);
    fake_folder("/tracing");
    fake_folder("/sys/kernel/tracing");
}

/* Exact counts give exact values, and counts that are not there give no number. */
static void check_values(const struct ptap_metrics *metrics, size_t count)
{
    struct ptap_count *counts = calloc(count, sizeof *counts);
    struct ptap_value values[LIMIT_METRICS];
    for (size_t i = 0; counts && i < count; i++)
        counts[i].value = counts[i].scaled = i * i << i % 50;
    const int stored =
        counts ? ptap_metrics_evaluate(metrics, counts, count, 1, values, COUNT_OF(values)) : 0;
    for (int i = 0; i < stored; i++)
        if (values[i].state != PTAP_COUNT_EXACT || isinf(values[i].value))
            abort();
    ptap_metrics_evaluate(metrics, counts, 0, PTAP_UNKNOWN, values, COUNT_OF(values));
    for (int i = 0; i < stored; i++)
        if (values[i].state != PTAP_COUNT_UNSUPPORTED || !isnan(values[i].value) ||
            !ptap_metrics_at(metrics, (size_t)i)->name[0])
            abort();
    free(counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_set_up;
    if (!is_set_up) {
        make_machine();
        is_set_up = atexit(remove_files) == 0;
    }
    char *text = strndup((const char *)data, size);
    struct ptap_events *events = NULL;
    if (text && ptap_events_open(&events, "{cycles,instructions},faults", NULL) == 0) {
        const size_t count = ptap_events_count(events);
        struct ptap_metrics *metrics;
        struct ptap_error error;
        if (ptap_metrics_open(&metrics, text, events, &error) == 0)
            check_values(metrics, ptap_events_count(events));
        else if (error.offset > strlen(text) || !error.message[0] ||
                 ptap_events_count(events) != count)
            abort();
        ptap_metrics_close(metrics);
    }
    ptap_events_close(events);
    free(text);
    return 0;
}

void fuzz_make_seeds(void)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        fuzz_add_seed(texts[i], strlen(texts[i]));
}
