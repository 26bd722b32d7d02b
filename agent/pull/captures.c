#include "pull/captures.h"
#include "print/message.h"
#include "run/run.h"
#include "threads.h"

#include <stdlib.h>
#include <string.h>

/* A window is written within a second, unless the disk or the machine is stuck. */
#define LONGEST_DELAY (30 * NS_PER_SECOND)

static void request_cut(struct captures *captures)
{
    pthread_mutex_unlock(&captures->lock);
    captures->cut(captures->context);
    pthread_mutex_lock(&captures->lock);
}

static void run_capture(struct captures *captures, struct capture *capture, uint64_t duration)
{
    *capture = (struct capture){.start = now_ns(), .is_used = true};
    request_cut(captures);
    while (!captures->is_stopping &&
           wait_until(&captures->changed, &captures->lock, capture->start + duration))
        continue;
    capture->end = now_ns();
    request_cut(captures);
    while (captures->is_recording && !capture->is_complete && !capture->failure)
        if (!wait_until(&captures->changed, &captures->lock, capture->end + LONGEST_DELAY))
            capture->failure = allocated(strdup("the last window was not written in time"));
}

bool capture_windows(struct captures *captures, uint64_t duration, struct capture *capture)
{
    pthread_mutex_lock(&captures->lock);
    size_t index = 0;
    while (index < MOST_CAPTURES && captures->all[index].is_used)
        index++;
    if (index < MOST_CAPTURES) {
        run_capture(captures, &captures->all[index], duration);
        *capture = captures->all[index];
        captures->all[index].is_used = false;
    }
    pthread_mutex_unlock(&captures->lock);
    return index < MOST_CAPTURES;
}

void free_capture(struct capture *capture)
{
    for (size_t i = 0; i < capture->paths.count; i++)
        free((void *)capture->paths.items[i]);
    free(capture->paths.items);
    free(capture->failure);
}

void offer_window(struct captures *captures, const struct ptap_window *window)
{
    pthread_mutex_lock(&captures->lock);
    for (struct capture *capture = captures->all; capture < captures->all + MOST_CAPTURES;
         capture++) {
        if (!capture->is_used || capture->is_complete)
            continue;
        capture->is_complete = capture->end && window->end_time >= capture->end;
        if (window->start_time < capture->start || capture->failure)
            continue;
        if (window->failure)
            capture->failure = allocated(strdup(window->failure->message));
        else if (window->path)
            append_text(allocated(strdup(window->path)), &capture->paths);
    }
    pthread_mutex_unlock(&captures->lock);
    pthread_cond_broadcast(&captures->changed);
}

static void set_state(struct captures *captures, bool *state, bool value)
{
    pthread_mutex_lock(&captures->lock);
    *state = value;
    pthread_mutex_unlock(&captures->lock);
    pthread_cond_broadcast(&captures->changed);
}

void set_recording(struct captures *captures, bool is_recording)
{
    set_state(captures, &captures->is_recording, is_recording);
}

void stop_captures(struct captures *captures)
{
    set_state(captures, &captures->is_stopping, true);
}
