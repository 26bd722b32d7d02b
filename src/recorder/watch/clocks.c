/*
 * The kernel's account of CPU time. A process's clock is the sum of its threads', ended ones too.
 * So one reading shows whether any of a thousand sleeping threads has run, and what is left of it
 * after all threads' shares was spent by threads that have gone.
 */
#include "recorder/watch/watcher.h"

/* After so many looks that found no change, a thread is read only if the process's clock says so.
 */
enum { LOOKS_UNTIL_DORMANT = 3 };

#define TIME_TO_REAP NS_PER_SECOND /* What is reaped later shows after the next end. */

static bool is_dormant(const struct watcher *watcher, const struct watched_thread *thread)
{
    return !thread->is_fresh && thread->stilled >= (watcher->takes_waits ? LOOKS_UNTIL_DORMANT : 1);
}

static void read_thread(const struct watcher *watcher, struct watched_thread *thread)
{
    thread->is_due = ptap_task_schedstat(&thread->files, &thread->reading);
    thread->read_at = watcher_now(watcher);
    if (!thread->is_due)
        thread->reading = thread->last;
}

/* Each thread is read after the process, so their sum is too high if anything. */
static void read_threads(const struct watcher *watcher, struct watched_process *process,
                         uint64_t clock)
{
    uint64_t sum = 0;
    const uint64_t now = watcher_now(watcher);
    struct watched_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, siblings)
    {
        if (is_dormant(watcher, thread)) {
            thread->is_due = true;
            thread->read_at = now;
        } else {
            read_thread(watcher, thread);
        }
        sum += thread->reading.cpu;
    }
    TAILQ_FOREACH(thread, &process->threads, siblings)
    {
        if (clock <= sum + process->of_others)
            return;
        if (is_dormant(watcher, thread)) {
            read_thread(watcher, thread);
            sum += thread->reading.cpu - thread->last.cpu;
        }
    }
    process->of_others = MAX(process->of_others, clock - MIN(sum, clock));
}

static void start_from_now(const struct watcher *watcher, struct watched_thread *thread)
{
    struct task_stat stat;
    thread->last = thread->reading;
    thread->looked_at = thread->told_at = thread->read_at;
    thread->cpu_told = thread->last.cpu;
    if (watcher->splits_kernel_time && ptap_task_stat(&thread->files, &stat))
        thread->kernel_told = stat.in_kernel;
    thread->waits = (struct untold_waits){.runnable_since = thread->read_at};
    thread->turns = (struct turn_clock){.since = watcher->switches.is_on ? thread->read_at : 0,
                                        .cpu = thread->last.cpu};
    thread->is_fresh = false;
    thread->process->is_fresh = true;
}

static void look_at(struct watcher *watcher, struct watched_thread *thread)
{
    thread->is_own = watcher->is_own(watcher->context, thread->files.tid);
    /* An exec in another thread has taken its id. */
    if (thread->is_fresh || thread->reading.cpu < thread->last.cpu ||
        thread->reading.delay < thread->last.delay)
        start_from_now(watcher, thread);
    const bool is_still = memcmp(&thread->reading, &thread->last, sizeof thread->last) == 0 &&
                          (thread->waits.is_in_wait || !watcher->takes_waits);
    if (watcher->takes_waits && !thread->is_own)
        ptap_watcher_look(watcher, thread);
    thread->stilled = is_still ? MIN(thread->stilled + 1, LOOKS_UNTIL_DORMANT + 1) : 0;
    if (thread->stilled == LOOKS_UNTIL_DORMANT)
        ptap_task_files_close(&thread->files, TASK_SYSCALL);
    thread->process->claimed += thread->reading.cpu - thread->last.cpu;
    thread->last = thread->reading;
    thread->looked_at = thread->read_at;
    thread->turns.runnable = 0;
}

void ptap_watcher_tell_cpu(struct watcher *watcher, struct watched_thread *thread, uint64_t time,
                           uint8_t flags)
{
    struct time_entry entry = {
        .time = time,
        .span = time - MIN(thread->told_at, time),
        .amount = thread->last.cpu - thread->cpu_told,
        .kind = TIME_CPU,
        .flags = flags,
    };
    struct task_stat stat;
    if (entry.amount > 0 && watcher->splits_kernel_time && ptap_task_stat(&thread->files, &stat) &&
        stat.in_kernel > thread->kernel_told)
        entry.in_kernel = MIN(stat.in_kernel - thread->kernel_told, entry.amount);
    if (entry.amount > 0 || flags)
        ptap_watcher_tell(watcher, thread, entry);
    thread->cpu_told = thread->last.cpu;
    thread->kernel_told += entry.in_kernel;
    thread->told_at = time;
}

static void tell_unclaimed(struct watcher *watcher, const struct watched_process *process,
                           uint64_t amount)
{
    const struct watched_thread *first = TAILQ_FIRST(&process->threads);
    const uint64_t now = watcher->seen;
    ptap_watcher_tell(
        watcher, first,
        (struct time_entry){now, MIN(100 * NS_PER_MS, now), amount, .kind = TIME_UNCLAIMED});
}

/* A thread that is not found has its EXIT record on the way, unless that was lost. */
static void drop_the_missing(struct watcher *watcher, struct watched_process *process)
{
    for (struct watched_thread *thread = TAILQ_FIRST(&process->threads), *next; thread;
         thread = next) {
        next = TAILQ_NEXT(thread, siblings);
        if (!thread->is_due && thread->is_missing)
            ptap_roster_remove(&watcher->roster, thread);
        else
            thread->is_missing = !thread->is_due;
    }
}

/* Returns false if a thread has gone since the latest records. It may free the process. */
static bool read_process(struct watcher *watcher, struct watched_process *process, bool tells)
{
    struct timespec time;
    bool is_whole = process->clock && clock_gettime(process->clock, &time) == 0;
    const uint64_t clock = is_whole ? nanoseconds_of(time) : UINT64_MAX;
    read_threads(watcher, process, clock);
    process->of_others = is_whole ? process->of_others : 0;
    struct watched_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, siblings)
    {
        is_whole &= thread->is_due;
        if (thread->is_due)
            look_at(watcher, thread);
        if (thread->is_due && tells)
            ptap_watcher_tell_cpu(watcher, thread, watcher->seen, 0);
    }
    if (is_whole && process->is_fresh) {
        process->claimed = MAX(process->claimed, clock);
        process->is_fresh = false;
    } else if (is_whole && tells && watcher->has_whole_processes && clock > process->claimed) {
        tell_unclaimed(watcher, process, clock - process->claimed);
        process->claimed = clock;
    }
    drop_the_missing(watcher, process);
    return is_whole;
}

/* Parents are read first, so a child that is reaped meanwhile is left out, and not counted twice.
 */
static uint64_t add_up_reaped(struct watcher *watcher)
{
    uint64_t sum = 0;
    struct watched_process *process;
    struct task_stat stat;
    TAILQ_FOREACH(process, &watcher->roster.processes, peers)
    if (process->has_had_children && ptap_task_stat(&TAILQ_FIRST(&process->threads)->files, &stat))
        sum += stat.of_children;
    return sum;
}

/*
 * Events leave a process before it gives back its memory, which for a tiny one is a tenth of its
 * time. Only the parent's account has that, and only a command's children are all the target's.
 */
static void tell_of_reaped(struct watcher *watcher, uint64_t reaped)
{
    const struct watched_process *oldest = TAILQ_FIRST(&watcher->roster.processes);
    const uint64_t rest = reaped - MIN(watcher->roster.claimed_by_ended, reaped);
    if (watcher->claimed_of_children == UINT64_MAX) {
        watcher->claimed_of_children = rest;
    } else if (oldest && rest > watcher->claimed_of_children) {
        tell_unclaimed(watcher, oldest, rest - watcher->claimed_of_children);
        watcher->claimed_of_children = rest;
    }
}

void ptap_watcher_read_clocks(struct watcher *watcher, bool tells)
{
    const bool asks_parents = tells && watcher->command && watcher->has_whole_processes &&
                              (watcher->claimed_of_children == UINT64_MAX ||
                               watcher->round_at - watcher->latest_end < TIME_TO_REAP);
    const uint64_t reaped = asks_parents ? add_up_reaped(watcher) : 0;
    bool is_whole = true;
    for (struct watched_process *process = TAILQ_FIRST(&watcher->roster.processes), *next; process;
         process = next) {
        next = TAILQ_NEXT(process, peers);
        is_whole &= read_process(watcher, process, tells);
    }
    if (asks_parents && is_whole)
        tell_of_reaped(watcher, reaped);
}
