/* Reads a tracepoint's fields by name. It takes tracefs, which is usually root's alone. */
#include <err.h>
#include <inttypes.h>
#include <perftap/sampler.h>
#include <perftap/tracepoints.h>
#include <stdio.h>
#include <sys/prctl.h>

int main(void)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
    };
    struct ptap_sampler *sampler;
    struct ptap_tracepoints *tracepoints;
    const struct ptap_record *record;
    const struct ptap_field *name;
    struct ptap_error error;

    if (ptap_sampler_open(&sampler, "task:task_rename", &options, &error) < 0) {
        if (error.reason != PTAP_REASON_NO_TRACEFS && error.reason != PTAP_REASON_TRACEFS_DENIED)
            errx(1, "%s", error.message);
        printf("skipped: %s\n", error.message);
        return 77;
    }
    if (ptap_tracepoints_open(&tracepoints, ptap_sampler_events(sampler), &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    prctl(PR_SET_NAME, "first");
    prctl(PR_SET_NAME, "second");
    ptap_sampler_stop(sampler);

    while (ptap_sampler_next(sampler, &record, 0, &error) > 0) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        if (ptap_tracepoints_field(tracepoints, record, "newcomm", &name, &error) < 0)
            errx(1, "%s", error.message);
        printf("thread %" PRIu32 " is now %.*s\n", record->tid, (int)name->size,
               (const char *)name->data);
    }
    ptap_tracepoints_close(tracepoints);
    ptap_sampler_close(sampler);
    return 0;
}
