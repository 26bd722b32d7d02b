/* The recorder's own threads, which take none of its caller's signals. */
#ifndef RECORDER_THREAD_H
#define RECORDER_THREAD_H

#include "base/error.h"
#include "base/thread.h"

static inline int start_thread(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *context, struct ptap_error *error)
{
    if ((errno = start_quiet_thread(thread, 0, run, context)) != 0)
        return fail_errno(error, "cannot start the recorder's thread");
    pthread_setname_np(*thread, name);
    return 0;
}

#endif
