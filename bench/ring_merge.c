/*
 * The time to merge and decode a 48-byte sample, as the rings grow in number. No machine at hand
 * has that many CPUs, so the rings are in plain memory. Each sample goes to a ring at random, which
 * is the worst case for a merge.
 */
#include "live/sampler/stream.h"
#include "measure.h"
#include "support/simulated_ring.h"

#include <err.h>
#include <stdio.h>

enum { ROUNDS = 31, SAMPLES = 10000, MOST_RINGS = 128, PAGE = 4096 };

static const size_t ring_counts[] = {2, 8, 64, MOST_RINGS};

struct sample {
    struct perf_event_header header;
    uint64_t ip, ids, time, addr, period;
};

static const struct perf_event_attr attr = {
    .size = sizeof attr,
    .sample_period = 1,
    .sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD,
};

static struct simulated_ring rings[MOST_RINGS];
static struct ptap_error error;

static void fill(size_t count, uint64_t *time)
{
    static unsigned short seed[3];
    for (size_t i = 0; i < SAMPLES; i++) {
        const struct sample sample = {{PERF_RECORD_SAMPLE, 0, sizeof sample}, .time = ++*time};
        const size_t ring = (size_t)(erand48(seed) * (double)count);
        if (!simulated_write(&rings[ring], &sample, sizeof sample))
            errx(1, "a ring is full");
    }
}

/* Times count up by one, so a sample out of place or missing is seen. */
static __attribute__((noinline)) void drain(struct ring_stream *stream, uint64_t time)
{
    const uint64_t last = time + SAMPLES;
    ptap_merge_flush(&stream->merge);
    while (ptap_stream_fill(stream, &error) > 0)
        for (size_t i = 0; i < stream->batch.count; i++)
            if (stream->batch.records[i]->time != ++time)
                errx(1, "a sample is out of order");
    if (time != last)
        errx(1, "a sample is missing");
}

static double time_merge(size_t count)
{
    struct ptap_decoder *decoder;
    struct ring_stream stream = {0};
    if (ptap_decoder_open(&decoder, NULL, &error) < 0 ||
        ptap_decoder_add(decoder, &attr, &error) < 0 ||
        ptap_stream_open(&stream, &(struct stream_request){decoder, true}, &error) < 0)
        errx(1, "%s", error.message);
    for (size_t i = 0; i < count; i++) {
        simulated_open(&rings[i], PAGE, (size_t)2 * DEFAULT_RING_SIZE, 0, false);
        if (ptap_stream_add_ring(&stream, &rings[i].ring, &error) < 0)
            errx(1, "%s", error.message);
    }
    double times[ROUNDS];
    uint64_t time = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        fill(count, &time);
        const double start = now_ns();
        drain(&stream, time - SAMPLES);
        times[round] = (now_ns() - start) / SAMPLES;
    }
    ptap_stream_close(&stream);
    ptap_decoder_close(decoder);
    for (size_t i = 0; i < count; i++)
        simulated_close(&rings[i]);
    return median(times, ROUNDS);
}

int main(void)
{
    printf("%-16s %10s %13s\n", "Simulated rings", "a sample", "to two rings");
    double two = 0;
    for (size_t i = 0; i < COUNT_OF(ring_counts); i++) {
        const double time = time_merge(ring_counts[i]);
        two = i == 0 ? time : two;
        printf("%-16zu %7.2f ns %12.2fx\n", ring_counts[i], time, time / two);
    }
    return 0;
}
