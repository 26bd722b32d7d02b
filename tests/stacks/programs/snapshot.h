/* What the tracer writes: each snapshot is this, the text of /proc/PID/maps, and the stack. */
#ifndef PROGRAMS_SNAPSHOT_H
#define PROGRAMS_SNAPSHOT_H

#include <signal.h>
#include <stdint.h>

/* The traced program sends these to itself. Both are ignored where there is no tracer. */
enum {
    SIGNAL_SNAPSHOT = SIGURG,   /* Takes one. */
    SIGNAL_STEPPING = SIGWINCH, /* Starts or stops taking one at every instruction. */
};

struct snapshot_header {
    uint64_t register_mask; /* Registers go by perf's numbers. */
    uint64_t registers[33];
    uint64_t word_size;
    uint64_t maps_size; /* 0 if they have not changed. */
    uint64_t stack_size;
};

#endif
