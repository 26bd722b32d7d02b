/*
 * Whether a recorder could follow 128 busy CPUs at 999 Hz. Samples of g++ go through simulated
 * rings, and each step's CPU time for a sample gives the cores that it would take. Draining and
 * storing are one thread each, so they must stay below 1. The cost of another core's cache is not
 * simulated.
 */
#include "recorder/machine_model.h"

#include <err.h>
#include <stdio.h>

enum { SAMPLES = 8000, PASSES = 6, RATE = 999 };

static void print_row(const char *name, size_t unwinders, const struct model_costs *costs,
                      size_t samples)
{
    const uint64_t steps[] = {costs->draining, costs->storing, costs->unwinding};
    printf("%-22s %9zu", name, unwinders);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const double each = (double)steps[i] / (double)samples;
        printf("  %6.2f us %5.2f", each / 1e3, each * MODEL_CPUS * RATE / 1e9);
    }
    putchar('\n');
}

int main(void)
{
    struct capture capture;
    capture_open(
        &capture,
        (const char *[]){"g++", "-std=c++17", "-O2", "-S", "-o", "/dev/null", WORKLOAD, NULL},
        SAMPLES);
    printf("%zu samples of g++, of %zu KiB each: CPU time for a sample, and cores for %d CPUs at "
           "%d Hz\n",
           capture.samples, capture.records.count / capture.samples >> 10, MODEL_CPUS, RATE);
    printf("%-22s %9s  %15s  %15s  %15s\n", "", "unwinders", "draining", "storing", "unwinding");
    const size_t counts[] = {0, ptap_unwinders_needed(MODEL_CPUS)};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct ptap_error error;
        struct file_sink file = {0};
        struct model_costs first, later;
        if (ptap_file_sink_open(&file, "/dev/null", &(struct ptap_recorder_options){0}, &error) < 0)
            errx(1, "%s", error.message);
        model_play(&capture, counts[i], PASSES, &file.sink, &first, &later);
        ptap_file_sink_close(&file);
        print_row("while all is new", counts[i], &first, capture.samples);
        print_row("once the code is known", counts[i], &later, capture.samples * (PASSES - 1));
    }
    capture_close(&capture);
    return 0;
}
