/*
 * The profile of the next so many seconds. A capture cuts the window at its start and at its end,
 * and so is made of whole windows, while the history goes on as before.
 */
#ifndef AGENT_PULL_CAPTURES_H
#define AGENT_PULL_CAPTURES_H

#include "options/analysis.h"

#include <perftap/window.h>
#include <pthread.h>

enum { MOST_CAPTURES = 8 };

/* Times are by now_ns(). */
struct capture {
    uint64_t start, end;    /* The end is 0 until it is known. */
    struct text_list paths; /* Of its windows. */
    bool is_used, is_complete;
    char *failure; /* Why one of its windows is not whole, or NULL. */
};

struct captures {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct capture all[MOST_CAPTURES];
    bool is_stopping, is_recording;
    /* Ends the present window. It is called without the lock, and from any thread. */
    void (*cut)(void *context);
    void *context;
};

/* Returns false at once if too many are going on. Otherwise free_capture() must follow. */
bool capture_windows(struct captures *captures, uint64_t duration, struct capture *capture);
void free_capture(struct capture *capture);

/* Takes each window as it ends. */
void offer_window(struct captures *captures, const struct ptap_window *window);
/* Says whether more windows are on their way. */
void set_recording(struct captures *captures, bool is_recording);
/* Ends each capture with what it has. */
void stop_captures(struct captures *captures);

#endif
