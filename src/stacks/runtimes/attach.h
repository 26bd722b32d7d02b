/*
 * Asks a HotSpot JVM to write its perf map, as `jcmd PID Compiler.perfmap` does. A JVM takes such
 * commands on a Unix socket in its /tmp, which it opens if it gets SIGQUIT while a file there asks
 * for it. No step waits, so the caller comes back until the request has ended.
 */
#ifndef STACKS_RUNTIMES_ATTACH_H
#define STACKS_RUNTIMES_ATTACH_H

#include <stdbool.h>
#include <stdint.h>

enum attach_state {
    ATTACH_IDLE,
    ATTACH_AWAITS_SOCKET,
    ATTACH_AWAITS_ANSWER,
    /* How a request ends: */
    ATTACH_ANSWERED,
    ATTACH_NOT_NOW, /* The JVM has gone, is stopped, or is still starting. */
    ATTACH_FAILED,
};

/* A zeroed one is idle. */
struct attach_request {
    enum attach_state state;
    uint32_t pid, own_pid;
    int folder, socket;
    bool has_made_file;
    const char *problem; /* With ATTACH_FAILED: why, in words. */
};

void ptap_attach_begin(struct attach_request *request, uint32_t pid);
void ptap_attach_go_on(struct attach_request *request);
/* Leaves it idle, and nothing of it behind. */
void ptap_attach_end(struct attach_request *request);

static inline bool attach_is_waiting(const struct attach_request *request)
{
    return request->state == ATTACH_AWAITS_SOCKET || request->state == ATTACH_AWAITS_ANSWER;
}

#endif
