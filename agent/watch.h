/* Following the target: one recorder for as long as it runs, and with -P one for each of its lives.
 */
#ifndef AGENT_WATCH_H
#define AGENT_WATCH_H

#include "health.h"
#include "pull/server.h"
#include "push/pusher.h"
#include "run/run.h"

struct agent {
    struct agent_settings settings;
    struct agent_health health;
    struct captures captures;
    struct server *server; /* Either may be NULL. */
    struct pusher *pusher;

    /* The main thread changes the recorder, and the server's threads cut its windows. */
    pthread_mutex_t lock;
    struct ptap_recorder *recorder;
};

/* For `struct captures`, whose context is the agent. */
void cut_window(void *context);

/* Runs until the target, the time limit or the user's patience ends. Returns the status. */
int watch_target(struct agent *agent, struct target_run *run);

#endif
