#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Returns 0 or an errno. None of the host's signals land on it. A `stack_size` of 0 is the usual.
 */
static inline int start_quiet_thread(pthread_t *thread, size_t stack_size, void *(*run)(void *),
                                     void *context)
{
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (code != 0)
        return code;
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    if (stack_size == 0 || (code = pthread_attr_setstacksize(&attributes, stack_size)) == 0)
        code = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    pthread_attr_destroy(&attributes);
    return code;
}

#endif
