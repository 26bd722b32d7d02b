/* Finds the code that writes to a variable, and then moves the watchpoint to another. */
#include <err.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <perftap/perftap.h>
#include <stdio.h>

static volatile int32_t balance, total;

static int print_writes(struct ptap_sampler *sampler)
{
    int writes = 0;
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, NULL) > 0;
         writes++)
        if (record->type == PERF_RECORD_SAMPLE)
            printf("%#" PRIx64 " wrote to %#" PRIx64 "\n", record->as.sample->ip,
                   record->as.sample->addr);
    return writes;
}

int main(void)
{
    const struct ptap_sampler_options options = {.size = sizeof options,
                                                 .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR};
    char event[64];
    snprintf(event, sizeof event, "mem:%#" PRIxPTR "/4:w:u", (uintptr_t)&balance);
    struct ptap_sampler *sampler;
    struct ptap_error error;
    if (ptap_sampler_open(&sampler, event, &options, &error) < 0) {
        if (error.reason != PTAP_REASON_NO_PMU && error.reason != PTAP_REASON_UNSUPPORTED)
            errx(1, "%s", error.message);
        printf("skipped: %s\n", error.message);
        return 77;
    }
    ptap_sampler_start(sampler);
    balance = 1;
    total = 1;

    if (ptap_event_move_breakpoint(ptap_sampler_event(sampler, 0), (uintptr_t)&total, sizeof total,
                                   HW_BREAKPOINT_W, &error) < 0)
        errx(1, "%s", error.message);
    balance = 2;
    total = 2;
    ptap_sampler_stop(sampler);

    const int writes = print_writes(sampler);
    ptap_sampler_close(sampler);
    return writes != 2;
}
