/* What the agent's threads have in common. */
#ifndef AGENT_THREADS_H
#define AGENT_THREADS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

/* Signals are for the main thread, so it blocks them while it starts another. */
static inline sigset_t block_signals(void)
{
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    return former;
}

/* Waits for a change until `time`, by now_ns(). Returns false once that has come. */
static inline bool wait_until(pthread_cond_t *changed, pthread_mutex_t *lock, uint64_t time)
{
    const struct timespec end = {(time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND)};
    return pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC, &end) == 0;
}

#endif
