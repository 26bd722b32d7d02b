/*
 * Where threads wait. How long a thread was blocked is known exactly: it is what is left of the
 * time that passed, after its time on a CPU and in the queue for one. The looks say where. A look
 * that finds a wait stands for the time since the look before, as a sample stands for a period.
 * Blocked time that no look stands for is told as unseen.
 */
#include "recorder/watch/watcher.h"

#include <errno.h>
#include <stdio.h>
#include <sys/uio.h>

#define SMALLEST_RUNNABLE_ENTRY NS_PER_MS
#define MISSED_WAIT (NS_PER_MS / 5) /* Looks miss longer waits only by chance. */
#define LONG_TURN \
    (NS_PER_MS / 4) /* A thread whose turns on a CPU are briefer is seldom preempted. */

/* Amounts of unplaced time, in intervals between looks. */
enum {
    INTERVALS_FOR_CHANCE = 2, /* So much is kept for the looks to come, at most. */
    INTERVALS_HELD = 8,       /* Past this, it is given up as unseen. */
};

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
    struct blocked_call call = {.number = -1};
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

    const uint64_t turns = thread->reading.turns;
    struct schedstat after;
    if (!ptap_task_schedstat(files, &after) || after.cpu < thread->reading.cpu)
        return SEEN_RUNNING;
    thread->reading = after;
    thread->read_at = watcher_now(watcher);
    return after.turns == turns ? SEEN_BLOCKED : SEEN_CHANGING;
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
    if (waits->runnable > 0)
        ptap_watcher_tell(watcher, thread,
                          (struct time_entry){time, MIN(span, time), waits->runnable,
                                              .kind = TIME_RUNNABLE,
                                              .flags = waits->long_turns > 0 ? TIME_PREEMPTED : 0});
    waits->runnable = 0;
    waits->long_turns /= 2;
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

static void move_to_wait(struct untold_waits *waits, int64_t amount)
{
    waits->of_wait += (uint64_t)amount;
    waits->unplaced -= amount;
}

/*
 * Looks miss the briefest waits more often than chance would, since the target's timers tend to
 * fire with the recorder's. That time is shared only where the looks find nothing but brief waits.
 */
static void add_missed_waits(struct watched_thread *thread, uint64_t interval)
{
    enum { FEWEST_IN_A_ROW = 4 };
    struct untold_waits *waits = &thread->waits;
    const uint64_t most = (thread->last.turns - waits->turns_at_wait) * MISSED_WAIT;
    waits->turns_at_wait = thread->last.turns;
    if (++waits->brief_in_a_row < FEWEST_IN_A_ROW)
        return;
    /* The more a thread is awake, the more of what a look stands for lies in other intervals. */
    const uint64_t awake =
        thread->reading.cpu - thread->last.cpu + thread->reading.delay - thread->last.delay;
    const int64_t missed = waits->unplaced - (int64_t)(INTERVALS_FOR_CHANCE * MIN(awake, interval));
    move_to_wait(waits, MIN(MAX(missed, 0), (int64_t)most));
}

/*
 * Takes the part of `delay` that followed the wait of the latest look, and returns it. A thread
 * that has been woken looks the same as before until it gets a CPU, so where `blocked` is negative,
 * the wait has been given that much too much.
 */
static uint64_t leave_wait(struct watched_thread *thread, uint64_t delay, int64_t blocked)
{
    struct untold_waits *waits = &thread->waits;
    const uint64_t early = (uint64_t)MAX(-blocked, 0);
    move_to_wait(waits, -(int64_t)MIN(early, waits->of_wait));
    const uint64_t turns = MAX(thread->reading.turns - thread->last.turns, 1);
    return MIN(delay, MAX(delay / turns, early));
}

/* Splits the time from the latest look to `reading`, in which the thread has run. */
static void account(struct watcher *watcher, struct watched_thread *thread)
{
    struct untold_waits *waits = &thread->waits;
    const uint64_t time = thread->read_at, delay = thread->reading.delay - thread->last.delay;
    const int64_t cpu = (int64_t)(thread->reading.cpu - thread->last.cpu);
    const int64_t blocked = (int64_t)(time - thread->looked_at - delay) - cpu;
    const uint64_t waking = waits->is_in_wait ? leave_wait(thread, delay, blocked) : 0;
    waits->unplaced += blocked;
    waits->runnable += delay - waking;
    waits->long_turns += cpu - (int64_t)((thread->reading.turns - thread->last.turns) * LONG_TURN);
    if (waking > 0)
        ptap_watcher_tell(watcher, thread,
                          (struct time_entry){time, MIN(waking, time), waking,
                                              .kind = TIME_RUNNABLE, .flags = TIME_SAME_WAIT});
}

void ptap_watcher_look(struct watcher *watcher, struct watched_thread *thread)
{
    enum { ATTEMPTS = 4 };
    struct untold_waits *waits = &thread->waits;
    if (waits->is_in_wait && memcmp(&thread->reading, &thread->last, sizeof thread->last) == 0) {
        waits->of_wait += thread->read_at - thread->looked_at;
        waits->brief_in_a_row = 0;
        return;
    }
    char names[LARGEST_TIME_NAMES];
    struct time_entry entry = {.kind = TIME_BLOCKED, .words = watcher->stack, .names = names};
    enum sighting sighting = SEEN_CHANGING;
    for (int attempt = 0; sighting == SEEN_CHANGING && attempt < ATTEMPTS; attempt++)
        sighting = try_look(watcher, thread, &entry, names);
    /* A late look is no fair sample: it may have got its CPU just because the thread left it. */
    const uint64_t gap = thread->read_at - thread->looked_at;
    const uint64_t interval = MAX(watcher->interval, SHORTEST_LOOK_INTERVAL);
    const int64_t stands_for = (int64_t)MIN(gap, 2 * interval);
    if (waits->is_in_wait && thread->stilled == 0)
        add_missed_waits(thread, interval);
    account(watcher, thread);
    tell_wait(watcher, thread, thread->looked_at);
    waits->is_in_wait = sighting == SEEN_BLOCKED;
    if (waits->is_in_wait) {
        entry.time = thread->read_at;
        entry.span = entry.amount = (uint64_t)MIN(MAX(waits->unplaced, 0), stands_for);
        waits->unplaced -= (int64_t)entry.amount;
        waits->has_had_wait = true;
        watcher->latest_wait = watcher->round_at;
        ptap_watcher_tell(watcher, thread, entry);
    }
    const uint64_t lag = waits->is_in_wait ? 0 : gap; /* Of the kernel's counters, at most. */
    const int64_t held = (int64_t)(INTERVALS_HELD * interval + 2 * lag);
    if (waits->unplaced > held && thread->reading.cpu != thread->last.cpu)
        tell_unplaced(watcher, thread, (uint64_t)(waits->unplaced - held / 2),
                      has_slept_since_asked(thread));
    if (waits->runnable >= SMALLEST_RUNNABLE_ENTRY)
        tell_runnable(watcher, thread, thread->read_at);
}

void ptap_watcher_tell_waits(struct watcher *watcher, struct watched_thread *thread, bool is_last)
{
    struct untold_waits *waits = &thread->waits;
    if (thread->is_fresh || !thread->is_due)
        return;
    if (is_last && waits->unplaced > 0)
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
        account(watcher, thread);
    /* No later look will stand for the end of its last wait. */
    if (waits->is_in_wait)
        move_to_wait(waits, MIN(MAX(waits->unplaced, 0), (int64_t)(end - thread->looked_at)));
    if (waits->unplaced > 0)
        tell_unplaced(watcher, thread, (uint64_t)waits->unplaced,
                      waits->has_had_wait || waits->sleeps > 0 || thread->turns.has_slept);
    tell_wait(watcher, thread, MIN(thread->looked_at, end));
    tell_runnable(watcher, thread, end);
}
