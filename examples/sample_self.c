/* Samples this thread's page faults, and accounts for every one. */
#include <err.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

static void work(void)
{
    static volatile char memory[64 << 10];
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = 1;
}

int main(void)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR,
    };
    struct ptap_sampler *sampler;
    struct ptap_error error;
    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0)
        errx(1, "%s", error.message);

    ptap_sampler_start(sampler);
    work();
    ptap_sampler_stop(sampler);

    const struct ptap_record *record;
    while (ptap_sampler_next(sampler, &record, 0, &error) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            printf("%#" PRIx64 " touched %#" PRIx64 "\n", record->as.sample->ip,
                   record->as.sample->addr);

    const struct ptap_sampling_totals *totals;
    if (ptap_sampler_totals(sampler, PTAP_ALL_EVENTS, &totals, &error) < 0)
        errx(1, "%s", error.message);
    printf("%" PRIu64 " of %" PRIu64 " faults were delivered\n", totals->samples, totals->count);
    const int status = totals->samples == 0;
    ptap_sampler_close(sampler);
    return status;
}
