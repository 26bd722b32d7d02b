/*
 * A recorder on a machine of many CPUs, a step at a time. Real samples of a command are dealt out
 * to simulated rings, as if each CPU ran a thread of it. Any failure here aborts.
 */
#ifndef RECORDER_MACHINE_MODEL_H
#define RECORDER_MACHINE_MODEL_H

#include "base/buffer.h"
#include "recorder/model_rings.h"
#include "recorder/recorder.h"

struct capture {
    struct ptap_command *command;
    struct ptap_sampler *sampler;
    struct buffer records; /* In time order. */
    size_t samples;
};

/* Samples a command at 4,000 Hz until it ends or has given so many samples. */
void capture_open(struct capture *capture, const char *const argv[], size_t samples);
void capture_close(struct capture *capture);

/* Nanoseconds of CPU time. */
struct model_costs {
    uint64_t draining, storing, unwinding;
};

/* Plays the capture to a sink, its samples `passes` times. The first pass has its own costs. */
void model_play(const struct capture *capture, size_t unwinders, unsigned passes, struct sink *sink,
                struct model_costs *first, struct model_costs *later);

#endif
