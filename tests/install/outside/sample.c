/* A program from the first release. It must keep compiling and working unchanged. */
#include "work.h"

#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

int main(void)
{
    struct ptap_error error;
    /* clang-format off */
    struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ADDR,
        .ring_size = 1 << 20, /* bytes */
    };
    struct ptap_sampler *sampler;
    const struct ptap_record *record;

    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0) /* this thread */
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    work();
    ptap_sampler_stop(sampler); /* it can be started again */
    /* 1: a record; 0: the target is gone and all is read; -EAGAIN: none within the timeout (ms) */
    while (ptap_sampler_next(sampler, &record, 0, &error) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            printf("%" PRIu32 " %#" PRIx64 "\n", record->tid, record->as.sample->addr);
    ptap_sampler_close(sampler);
    /* clang-format on */
}
