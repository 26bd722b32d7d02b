/* To a sampler, a program whose exec detaches the events just ends. Counters can tell the two
 * apart. */
#ifndef CLI_RUN_EXEC_WATCH_H
#define CLI_RUN_EXEC_WATCH_H

#include <perftap/counters.h>

/* A zeroed one watches nothing. */
struct exec_watch {
    struct ptap_counters *counters; /* Or NULL. */
    int fd; /* Readable when the watch has work, or `other_fd` is readable. */
};

/* Watches a target of threads where that is possible. `other_fd` may be negative, for none. */
void exec_watch_open(struct exec_watch *watch, const struct ptap_target *target, int other_fd);
void exec_watch_close(struct exec_watch *watch);

void exec_watch_drain(struct exec_watch *watch);

/* Says which program went unseen, or that one may have. */
void exec_watch_tell(struct exec_watch *watch);

#endif
