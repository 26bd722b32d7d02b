/* Every limit on input, in one place. docs/robustness.md states them for users. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

/* Events and records */
enum {
    LIMIT_CPUS = 16384,   /* CPU numbers are below this, which is twice the kernel's own limit. */
    LIMIT_EVENTS = 65536, /* In one list or recording. */
    LIMIT_IDS = 1 << 23,  /* Event ids in one decoder: events times threads times CPUs. */
    LIMIT_NOTES = 256,    /* Kept by one handle. The last one says that there were more. */
    LIMIT_RING_SIZE = 1 << 30, /* Bytes in one ring or AUX area. */
};

/* Event text */
enum {
    LIMIT_EVENT_WORD = 255,   /* Characters in a name, which is also the most that sysfs allows. */
    LIMIT_EVENT_VALUE = 4095, /* Characters in a path, filter or label. The kernel takes no more. */
    LIMIT_EVENT_TERMS = 128,  /* Terms of one event. */
};

/* Targets */
enum {
    LIMIT_ATTACH_ROUNDS = 50, /* Passes over a process that keeps starting threads. */
};

/* Recordings */

/* Stacks and symbols */

/* Profiles */

#endif
