/*
 * Where threads wait. How long a thread was blocked is known exactly: it is what is left of the
 * time that passed, after its time on a CPU and in the queue for one. The looks say where. Between
 * two looks at the same wait, all of the time is that wait's. The rest is shared among the waits
 * that looks happen upon, as samples share CPU time.
 */
#include "recorder/watch/watcher.h"

#include <errno.h>
#include <stdio.h>
#include <sys/uio.h>

#define SMALLEST_RUNNABLE_ENTRY NS_PER_MS
#define SHORT_WAY (2 * NS_PER_MS) /* After so little CPU time a thread is about where it was. */

enum sighting { SEEN_RUNNING, SEEN_BLOCKED, SEEN_CHANGING };

/* A 32-bit program has other numbers for its calls, and all its addresses below 4 GiB. */
static size_t name_call(const struct blocked_call *call, char *names)
{
    const bool is_foreign = sizeof(long) == sizeof(uint64_t) && call->sp <= UINT32_MAX;
    const char *name = call->number < 0 && call->sp ? "outside a system call"
                       : is_foreign                 ? NULL
                                                    : ptap_system_call_name(call->number);
    return (size_t)(stpcpy(names, name ? name : "") - names) + 1;
}

/* The copy ends at the first page that is not mapped, which is just above most stacks. */
static size_t copy_stack(const struct watcher *watcher, pid_t tid, const struct blocked_call *call)
{
    uint64_t *words = watcher->stack;
    const size_t capacity = (MOST_TIME_WORDS - FIRST_STACK_WORD) * sizeof *words;
    const struct iovec here = {words + FIRST_STACK_WORD, capacity};
    const struct iovec there = {(void *)(uintptr_t)call->sp, capacity};
    const ssize_t size = watcher->copies_stacks ? process_vm_readv(tid, &here, 1, &there, 1, 0) : 0;
    words[STACK_POINTER_WORD] = call->sp;
    words[PC_WORD] = call->pc;
    return FIRST_STACK_WORD + (size_t)MAX(size, 0) / sizeof *words;
}

/* For a thread that may not be traced, and for one with no user code: a kernel's, or a zombie. */
static enum sighting look_at_state(struct watched_thread *thread)
{
    struct task_stat stat;
    if (!ptap_task_stat(&thread->files, &stat) || stat.state == 'R')
        return SEEN_RUNNING;
    if (stat.state != 'Z' && stat.state != 'X')
        return SEEN_BLOCKED;
    thread->is_due = false;
    return SEEN_RUNNING;
}

/* The thread's turns count up before it runs again, so if they have not, its stack is as it was. */
static enum sighting try_look(struct watcher *watcher, struct watched_thread *thread,
                              struct time_entry *entry, char *names)
{
    struct task_files *files = &thread->files;
    struct blocked_call call = {.number = -1}, again;
    const int result = ptap_task_call(files, &call);
    const bool is_denied = result == -EACCES || result == -EPERM;
    if (result == 0 || (call.sp == 0 && look_at_state(thread) == SEEN_RUNNING))
        return SEEN_RUNNING;
    entry->flags = TIME_RAW_STACK | (is_denied ? TIME_UNREADABLE : 0);
    entry->word_count = call.sp ? copy_stack(watcher, files->tid, &call) : 0;
    entry->names_size = name_call(&call, names);
    bool may_see_kernel = watcher->may_see_kernel && !is_denied;
    entry->names_size += ptap_task_kernel_frames(files, &may_see_kernel, names + entry->names_size,
                                                 LARGEST_TIME_NAMES - entry->names_size);
    watcher->may_see_kernel &= may_see_kernel || is_denied;

    const bool is_there = call.sp == 0 || (ptap_task_call(files, &again) == 1 &&
                                           again.sp == call.sp && again.pc == call.pc);
    const uint64_t turns = thread->reading.turns;
    struct schedstat after;
    if (!ptap_task_schedstat(files, &after) || after.cpu < thread->reading.cpu)
        return SEEN_RUNNING;
    thread->reading = after;
    thread->read_at = watcher_now(watcher);
    return is_there && after.turns == turns ? SEEN_BLOCKED : SEEN_CHANGING;
}

static void tell_wait(struct watcher *watcher, struct watched_thread *thread, uint64_t time)
{
    const uint64_t amount = thread->waits.of_wait;
    if (amount > 0)
        ptap_watcher_tell(watcher, thread,
                          (struct time_entry){time, MIN(amount, time), amount, .kind = TIME_BLOCKED,
                                              .flags = TIME_SAME_WAIT});
    thread->waits.of_wait = 0;
}

static void tell_runnable(struct watcher *watcher, struct watched_thread *thread, uint64_t time)
{
    struct untold_waits *waits = &thread->waits;
    const uint64_t span = MAX(time - MIN(waits->runnable_since, time), waits->runnable);
    const bool is_near =
        waits->has_had_wait && thread->reading.cpu - waits->cpu_at_wait < SHORT_WAY;
    if (waits->runnable > 0)
        ptap_watcher_tell(watcher, thread,
                          (struct time_entry){time, MIN(span, time), waits->runnable,
                                              .kind = TIME_RUNNABLE,
                                              .flags = is_near ? TIME_SAME_WAIT : 0});
    waits->runnable = 0;
    waits->runnable_since = time;
}

/* A thread that has not blocked at all lost the time to a hypervisor or to interrupts. */
static void tell_unplaced(struct watcher *watcher, struct watched_thread *thread, uint64_t amount,
                          bool has_slept)
{
    const uint64_t time = thread->read_at;
    thread->waits.unplaced -= (int64_t)amount;
    if (!has_slept)
        thread->waits.runnable += amount;
    else
        ptap_watcher_tell(watcher, thread,
                          (struct time_entry){time, MIN(amount, time), amount, .kind = TIME_BLOCKED,
                                              .flags = TIME_UNSEEN});
}

static bool has_slept_since_asked(struct watched_thread *thread)
{
    const uint64_t before = thread->waits.sleeps;
    thread->waits.sleeps = ptap_task_status_number(thread->files.tid, "voluntary_ctxt_switches");
    return thread->waits.sleeps != before;
}

/* Splits the time from the latest look to `reading`, in which the thread has run. */
static void account(struct watched_thread *thread)
{
    struct untold_waits *waits = &thread->waits;
    const uint64_t delay = thread->reading.delay - thread->last.delay;
    waits->runnable += delay;
    waits->unplaced += (int64_t)(thread->read_at - thread->looked_at) -
                       (int64_t)(thread->reading.cpu - thread->last.cpu + delay);
    /* A thread that has been woken looks the same as before until it gets a CPU. */
    const uint64_t excess = MIN((uint64_t)MAX(-waits->unplaced, 0), waits->of_wait);
    waits->of_wait -= excess;
    waits->unplaced += (int64_t)excess;
}

void ptap_watcher_look(struct watcher *watcher, struct watched_thread *thread)
{
    enum { ATTEMPTS = 4, INTERVALS_HELD = 8 };
    struct untold_waits *waits = &thread->waits;
    if (waits->is_in_wait && memcmp(&thread->reading, &thread->last, sizeof thread->last) == 0) {
        waits->of_wait += thread->read_at - thread->looked_at;
        return;
    }
    char names[LARGEST_TIME_NAMES];
    struct time_entry entry = {.kind = TIME_BLOCKED, .words = watcher->stack, .names = names};
    enum sighting sighting = SEEN_CHANGING;
    for (int attempt = 0; sighting == SEEN_CHANGING && attempt < ATTEMPTS; attempt++)
        sighting = try_look(watcher, thread, &entry, names);
    account(thread);
    /*
     * A wait that is seen stands for the time since the look before. What earlier looks have missed
     * lies between it and the wait that was seen last, so the two share that.
     */
    const int64_t interval = (int64_t)(thread->read_at - thread->looked_at);
    waits->is_in_wait = sighting == SEEN_BLOCKED;
    if (waits->is_in_wait && waits->has_had_wait && waits->unplaced > interval) {
        const int64_t half = (waits->unplaced - interval) / 2;
        waits->of_wait += (uint64_t)half;
        waits->unplaced -= half;
    }
    tell_wait(watcher, thread, thread->looked_at);
    if (waits->is_in_wait) {
        entry.time = thread->read_at;
        entry.span = entry.amount = MIN((uint64_t)MAX(waits->unplaced, 0), entry.time);
        waits->unplaced -= (int64_t)entry.amount;
        waits->has_had_wait = true;
        watcher->latest_wait = watcher->round_at;
        waits->cpu_at_wait = thread->reading.cpu;
        ptap_watcher_tell(watcher, thread, entry);
    }
    const int64_t held = INTERVALS_HELD * MAX(interval, (int64_t)watcher->interval);
    if (waits->unplaced > held && thread->reading.cpu != thread->last.cpu)
        tell_unplaced(watcher, thread, (uint64_t)(waits->unplaced - held / 2),
                      has_slept_since_asked(thread));
    if (waits->runnable >= SMALLEST_RUNNABLE_ENTRY || waits->is_in_wait)
        tell_runnable(watcher, thread, thread->read_at);
}

void ptap_watcher_tell_waits(struct watcher *watcher, struct watched_thread *thread, bool is_last)
{
    struct untold_waits *waits = &thread->waits;
    if (thread->is_fresh || !thread->is_due)
        return;
    if (is_last && waits->unplaced > 0 && waits->is_in_wait)
        waits->of_wait += (uint64_t)waits->unplaced;
    else if (is_last && waits->unplaced > 0)
        tell_unplaced(watcher, thread, (uint64_t)waits->unplaced,
                      waits->has_had_wait && thread->reading.turns > 0);
    tell_wait(watcher, thread, thread->looked_at);
    if (is_last)
        tell_runnable(watcher, thread, thread->looked_at);
}

/* Without switch records the time since the latest look is of no known kind, and is left out. */
void ptap_watcher_end_waits(struct watcher *watcher, struct watched_thread *thread)
{
    struct untold_waits *waits = &thread->waits;
    const uint64_t end = thread->read_at;
    if (thread->turns.since)
        account(thread);
    if (waits->is_in_wait && waits->unplaced > 0)
        waits->of_wait += (uint64_t)waits->unplaced;
    else if (waits->unplaced > 0)
        tell_unplaced(watcher, thread, (uint64_t)waits->unplaced,
                      waits->has_had_wait || waits->sleeps > 0 || thread->turns.has_slept);
    tell_wait(watcher, thread, MIN(thread->looked_at, end));
    tell_runnable(watcher, thread, end);
}
