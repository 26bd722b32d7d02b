/*
 * A JVM's map is a picture of one moment, and the JVM reuses the places of methods that it drops.
 * So it is asked again and again while it runs, as well as at the end.
 */
#include "base/clock.h"
#include "stacks/runtimes/attach.h"
#include "stacks/stacks.h"

#include <stdlib.h>

#define FIRST_DELAY NS_PER_SECOND /* A JVM that ends sooner is left alone. */
#define INTERVAL (3 * NS_PER_SECOND)
#define PATIENCE (10 * NS_PER_SECOND)

/* For each function of its map, which a JVM takes about a hundredth of this to write. */
enum { INTERVAL_PER_FUNCTION = 500 * 1000, POLL_NANOSECONDS = 2 * 1000 * 1000 };

struct jvm_asking {
    struct attach_request request;
    uint64_t due;         /* When to ask next, or to give up on the request. */
    uint64_t stacks_seen; /* The process's, at its last request. */
    bool has_sent, has_failed;
};

void ptap_jvm_asking_free(struct jvm_asking *asking)
{
    if (asking)
        ptap_attach_end(&asking->request);
    free(asking);
}

static int end_request(struct ptap_stacks *stacks, struct process *process, uint64_t now)
{
    struct jvm_asking *asking = process->runtime.jvm;
    const struct attach_request ended = asking->request;
    ptap_attach_end(&asking->request);
    asking->due = now + INTERVAL;
    if (ended.state == ATTACH_NOT_NOW)
        return 0;
    if (ended.state == ATTACH_ANSWERED) {
        const int result = ptap_keeper_catch_up(stacks, process);
        const uint64_t functions = process->jit ? process->jit->log.line_count : 0;
        asking->due = now + MAX(INTERVAL, functions * INTERVAL_PER_FUNCTION);
        return result;
    }
    asking->has_failed = true;
    return add_note(stacks, EIO, PTAP_REASON_NO_SYMBOLS,
                    "the JVM of process %u gave no names for its methods: %s", process->pid,
                    ended.state == ATTACH_FAILED ? ended.problem : "it did not answer in time");
}

/* Returns 1 if the JVM has yet to answer. `is_urgent` asks it whether or not that is due. */
static int tend(struct ptap_stacks *stacks, struct process *process, bool is_urgent)
{
    struct process_runtime *runtime = &process->runtime;
    const uint64_t now = monotonic_ns();
    if (!runtime->jvm) {
        if (!(runtime->jvm = calloc(1, sizeof *runtime->jvm)))
            return -ENOMEM;
        runtime->jvm->due = now + FIRST_DELAY;
    }
    struct jvm_asking *asking = runtime->jvm;
    if (attach_is_waiting(&asking->request)) {
        ptap_attach_go_on(&asking->request);
    } else if (!asking->has_failed && asking->stacks_seen < runtime->stacks &&
               (is_urgent || now >= asking->due)) {
        asking->due = now + PATIENCE;
        ptap_attach_begin(&asking->request, process->pid);
    } else {
        return 0;
    }
    /* The map will have the code of each stack from before the command was sent. */
    if (asking->request.state != ATTACH_AWAITS_SOCKET && !asking->has_sent)
        asking->stacks_seen = runtime->stacks;
    asking->has_sent = asking->request.state == ATTACH_AWAITS_ANSWER;
    if (attach_is_waiting(&asking->request) && now < asking->due)
        return 1;
    const int result = end_request(stacks, process, now);
    return result < 0 ? result
                      : is_urgent && !asking->has_failed && asking->stacks_seen < runtime->stacks;
}

/* Returns how many have yet to answer. */
static int tend_all(struct ptap_stacks *stacks, bool is_urgent)
{
    const struct map *processes = &stacks->processes.by_pid;
    int waiting = 0;
    for (size_t i = 0; stacks->processes.runtimes.in_java && i < processes->capacity; i++) {
        struct process *process = (void *)(uintptr_t)processes->slots[i].value;
        if (!process || process->runtime.kind != RUNTIME_JAVA || process->runtime.stacks == 0)
            continue;
        const int result = tend(stacks, process, is_urgent);
        if (result < 0)
            return result;
        waiting += result;
    }
    return waiting;
}

int ptap_jvms_tend(struct ptap_stacks *stacks)
{
    return tend_all(stacks, false) < 0 ? -ENOMEM : 0;
}

int ptap_jvms_settle(struct ptap_stacks *stacks)
{
    int waiting;
    while ((waiting = tend_all(stacks, true)) > 0)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    return waiting;
}
