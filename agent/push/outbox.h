/*
 * The windows that are yet to be sent, the oldest first. They stay in their folder, where a
 * bookmark says how far the sending has come, so a restart goes on from there.
 */
#ifndef AGENT_PUSH_OUTBOX_H
#define AGENT_PUSH_OUTBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct unsent_window {
    STAILQ_ENTRY(unsent_window) link;
    uint64_t number;
    unsigned parts_sent; /* A window is one request for its CPU time, and one for its waits. */
    char path[];
};

STAILQ_HEAD(unsent_windows, unsent_window);

struct outbox {
    struct unsent_windows windows;
    size_t count;
    int bookmark; /* A descriptor, or -1. */
};

enum { ALL_PARTS = 2 };

/* Finds what an earlier agent left unsent. Returns 0, or says why not and returns the status. */
int open_outbox(struct outbox *outbox, const char *folder);
void close_outbox(struct outbox *outbox);

void add_unsent(struct outbox *outbox, const char *path, uint64_t number);
/* Notes that the oldest window needs no more of its first `parts` sent. ALL_PARTS frees it. */
void mark_sent(struct outbox *outbox, unsigned parts);
/* Forgets the oldest windows as far as their files are gone, and returns how many. */
size_t forget_removed(struct outbox *outbox);

#endif
