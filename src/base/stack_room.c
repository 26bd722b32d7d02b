#include "base/stack_room.h"
#include "base/error.h"
#include "base/thread.h"

#include <pthread.h>
#include <unistd.h>

/* libdw alone takes 150 KiB to read a line table. */
enum { STACK_NEEDED = 256 << 10, STACK_GIVEN = 1 << 20 };

bool ptap_run_on_stack(size_t size, void *(*work)(void *context), void *context)
{
    pthread_t thread;
    return start_quiet_thread(&thread, size, work, context) == 0 && pthread_join(thread, NULL) == 0;
}

/* The main thread's stack grows as it is needed. A coroutine's lies outside its thread's. */
static bool has_room(void)
{
    pthread_attr_t attributes;
    if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return true;
    void *lowest;
    size_t size;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    const uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left >= STACK_NEEDED && left <= size;
}

struct roomy_call {
    int (*work)(void *context, struct ptap_error *error);
    void *context;
    struct ptap_error *error;
    int result;
};

static void *make_call(void *context)
{
    struct roomy_call *call = context;
    call->result = call->work(call->context, call->error);
    return NULL;
}

int ptap_run_with_stack_room(int (*work)(void *context, struct ptap_error *error), void *context,
                             struct ptap_error *error)
{
    if (has_room())
        return work(context, error);
    struct roomy_call call = {work, context, error};
    return ptap_run_on_stack(STACK_GIVEN, make_call, &call) ? call.result : fail_memory(error);
}
