/* The thread that sends the windows in order, and tries again. Sampling never waits for it. */
#ifndef AGENT_PUSH_PUSHER_H
#define AGENT_PUSH_PUSHER_H

#include "health.h"
#include "settings.h"

struct pusher;

/* Exits for wrong usage. Otherwise returns 0, or says why not and returns the status. */
int open_pusher(struct pusher **pusher, const struct agent_settings *settings,
                struct agent_health *health);
/* Starts on the windows in the folder, which must have none that is being written. Likewise. */
int start_pusher(struct pusher *pusher, const char *folder);
/* These take NULL. The second sends what it can within a few seconds, and returns how many are
 * left. */
void push_window(struct pusher *pusher, const struct ptap_window *window);
size_t close_pusher(struct pusher *pusher);

#endif
