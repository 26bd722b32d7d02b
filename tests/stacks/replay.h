/* The snapshots of programs/tracer.c, as samples of the process PID. */
#ifndef STACKS_REPLAY_H
#define STACKS_REPLAY_H

#include "programs/snapshot.h"
#include "scene.h"

#include <stdio.h>

struct replay {
    FILE *file;
    const char *vdso; /* If not NULL, the path of a file that stands for it. */
    struct snapshot_header header;
    struct ptap_registers registers;
    struct ptap_sample sample;
    struct ptap_record record;
};

/* Runs the tracer with these arguments. The replay lasts until the next one. */
struct replay *replay_program(const char *arguments);
struct replay *replay_file(const char *path);
/* Feeds the mappings of the next snapshot, and makes `record` its sample. False at the end. */
bool replay_next(struct replay *replay);

#endif
