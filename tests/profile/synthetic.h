/*
 * Recordings made up from stacks in text, such as "main;parse;k:read", outermost first.
 *
 * A plain name is JIT code, named by a perf map in the folder, which is the recording's sysroot.
 * "k:NAME" is kernel code, "u:HEX" an offset in the missing file /bin/gone, and a first "..." cuts
 * the stack short. A comma in a name stands for a semicolon. Any failure here aborts.
 */
#ifndef PROFILE_SYNTHETIC_H
#define PROFILE_SYNTHETIC_H

#include <perftap/profile.h>

/* The events of every recording. */
enum synthetic_event {
    EVENT_CLOCK,
    EVENT_FAULTS,
    EVENT_SWITCHES,
    EVENT_CORE,
    EVENT_ATOM,
    EVENT_CALLS, /* Its callers are in the CPU's branch records, and not in the callchain. */
    EVENT_COUNT
};

enum { SYNTHETIC_PID = 100 };

struct synthetic_sample {
    const char *stack;
    unsigned times;    /* 0 is once. */
    uint32_t pid, tid; /* 0 is SYNTHETIC_PID, and the pid. */
    uint32_t event;
    uint64_t time;   /* 0 is a millisecond after the last record. */
    uint64_t period; /* 0 is a million. */
    uint64_t cookie; /* If it is not 0, the user frames are deferred. */
};

/* Starts a recording in `folder`, with a process called "app". `flags` are a writer's. */
void synthetic_begin(const char *folder, uint32_t flags);

/* Starts a thread, or a process if the two ids are the same. */
void synthetic_thread(uint32_t pid, uint32_t tid, const char *name);

void synthetic_add(struct synthetic_sample sample);
#define add_sample(...) synthetic_add((struct synthetic_sample){.stack = __VA_ARGS__})

/* Writes the sample's stack as the deferred callchain for its cookie. */
void synthetic_add_deferred(struct synthetic_sample sample);
#define add_deferred(...) synthetic_add_deferred((struct synthetic_sample){.stack = __VA_ARGS__})

/* Writes a record of any other kind, for the first event and process. */
void synthetic_record(uint32_t type, const void *body);

/* Completes the recording, and returns its path. */
const char *synthetic_finish(void);

/* Removes a folder and all that is in it. */
void synthetic_remove(const char *folder);

#endif
