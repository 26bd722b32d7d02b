/* The recorder's own threads, which take none of its caller's signals. */
#ifndef RECORDER_THREAD_H
#define RECORDER_THREAD_H

#include "base/error.h"

#include <pthread.h>
#include <signal.h>

static inline int start_thread(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *context, struct ptap_error *error)
{
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    const int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if ((errno = code) != 0)
        return fail_errno(error, "cannot start the recorder's thread");
    pthread_setname_np(*thread, name);
    return 0;
}

#endif
