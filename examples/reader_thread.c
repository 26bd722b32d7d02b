/* A thread reads the samples of its own process, until the main thread wakes it to end. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <pthread.h>
#include <stdio.h>

static uint64_t samples;

static void work(void)
{
    static volatile char memory[1 << 20];
    for (size_t at = 0; at < sizeof memory; at += 512)
        memory[at] = 1;
}

static void take(struct ptap_sampler *sampler, int timeout)
{
    const struct ptap_record *record;
    struct ptap_error error;
    int result;
    while ((result = ptap_sampler_next(sampler, &record, timeout, &error)) > 0)
        samples += record->type == PERF_RECORD_SAMPLE;
    if (result < 0 && result != -EINTR && result != -EAGAIN)
        errx(1, "%s", error.message);
}

static void *read_until_woken(void *sampler)
{
    take(sampler, -1);
    return NULL;
}

int main(void)
{
    const struct ptap_target target = {.size = sizeof target, .scope = PTAP_SCOPE_PROCESS};
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        /* The fewest descriptors: one for each thread, however many CPUs there are. */
        .flags = PTAP_SAMPLER_PER_THREAD | PTAP_SAMPLER_SHARED_SIDE_BAND,
        .sample_period = 1,
        .target = &target,
    };
    struct ptap_sampler *sampler;
    struct ptap_error error;
    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    pthread_t reader;
    if (pthread_create(&reader, NULL, read_until_woken, sampler) != 0)
        errx(1, "cannot start a thread");

    work();
    ptap_sampler_wake(sampler); /* The one call that may be made while another thread reads. */
    pthread_join(reader, NULL);
    ptap_sampler_stop(sampler);
    take(sampler, 0);

    const int state = ptap_sampler_state(sampler, &error);
    printf("%" PRIu64 " samples\n", samples);
    ptap_sampler_close(sampler);
    return samples == 0 || state < 0 || state & (PTAP_STATE_PENDING | PTAP_STATE_GONE);
}
