/* Samples all the time without reading, and looks at the newest samples when something happens. */
#include <err.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

static void work(void)
{
    static volatile char memory[32 << 20];
    for (size_t i = 0; i < sizeof memory; i += 4096)
        memory[i] = 1;
}

int main(void)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .flags = PTAP_SAMPLER_OVERWRITE,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
        .ring_size = 4096,
    };
    struct ptap_sampler *sampler;
    struct ptap_error error;
    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    work();

    /* Sampling goes on while the snapshot is read. */
    if (ptap_sampler_snapshot(sampler, &error) < 0)
        errx(1, "%s", error.message);
    size_t count = 0;
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;
         count++)
        if (record->type == PERF_RECORD_SAMPLE)
            printf("%" PRIu64 " %#" PRIx64 "\n", record->time, record->as.sample->addr);
    ptap_sampler_close(sampler);
    return count == 0;
}
