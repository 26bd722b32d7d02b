#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create(), but none of the host program's signals land on the thread. */
static inline int start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *context)
{
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    const int code = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return code;
}

#endif
