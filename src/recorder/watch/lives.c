/*
 * Threads' starts and ends. A thread takes its clock with it, and a brief one has gone before the
 * first look, so its last time on a CPU is added up from switch records. The other way, a counter
 * with inherit_stat, is unsafe: perf_event_sync_stat() swaps it with whichever event has the same
 * place in a child's list, which may be another tool's.
 */
#include "base/error.h"
#include "recorder/watch/watcher.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    SWITCH_RING_SIZE = 64 << 10,
    MOST_EVENTS_BESIDE = 8192,    /* With more, doubling the time to attach is not worth it. */
    NS_PER_SWITCH_RECORD = 25000, /* At this rate they take under 1% of a CPU. */
    SWITCH_RECORD_BURST = 4096,
};

#define SWITCHES_REST NS_PER_SECOND
#define LONGEST_TICK (10 * NS_PER_MS)

/* Without them nothing is wrong, only less exact, so a refusal is passed over. */
void ptap_watcher_open_switches(struct watcher *watcher, struct ptap_sampler *sampler,
                                const struct ptap_target *target)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (ptap_sampler_event(sampler, (size_t)MIN(limit.rlim_cur / 4, MOST_EVENTS_BESIDE)))
        return;
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .flags = PTAP_SAMPLER_UNORDERED | PTAP_SAMPLER_USE_CLOCKID,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .ring_size = SWITCH_RING_SIZE,
        .clockid = watcher->clock,
        .target = target,
    };
    struct switch_log *log = &watcher->switches;
    if (ptap_sampler_open(&log->sampler, "dummy/context_switch=1/u", &options, NULL) == 0)
        log->is_on = target->command || ptap_sampler_start(log->sampler) == 0;
}

static void restart_turn_clocks(struct watcher *watcher, uint64_t since)
{
    for (struct watched_thread *thread = roster_first(&watcher->roster); thread;
         thread = roster_next(thread))
        thread->turns = (struct turn_clock){.since = since, .cpu = thread->last.cpu};
}

void ptap_watcher_resume_switches(struct watcher *watcher)
{
    struct switch_log *log = &watcher->switches;
    if (log->is_on || !log->is_wanted || !log->sampler ||
        watcher->round_at - log->changed_at < SWITCHES_REST || ptap_sampler_start(log->sampler) < 0)
        return;
    log->is_on = true;
    log->changed_at = watcher_now(watcher);
    restart_turn_clocks(watcher, log->changed_at);
}

static void read_switches(struct watcher *watcher, uint64_t now)
{
    struct switch_log *log = &watcher->switches;
    /* What has lain in the rings since the last time is allowed for as well. */
    uint64_t allowance = log->allowance + (now - log->read_at) / NS_PER_SWITCH_RECORD;
    const struct ptap_record *record;
    while (ptap_sampler_next(log->sampler, &record, 0, NULL) > 0) {
        if (!log->is_on || record->time < log->changed_at)
            continue;
        if (record->type == PERF_RECORD_SWITCH && allowance-- > 0) {
            ptap_watcher_notice(watcher, record, &watcher->failure);
            continue;
        }
        ptap_sampler_stop(log->sampler);
        *log = (struct switch_log){log->sampler, .changed_at = now};
        allowance = SWITCH_RECORD_BURST;
        restart_turn_clocks(watcher, 0);
    }
    log->allowance = MIN(allowance, SWITCH_RECORD_BURST);
    log->read_at = now;
    log->is_ready = false;
}

int ptap_watcher_notice(struct watcher *watcher, const struct ptap_record *record,
                        struct ptap_error *error)
{
    struct thread_event event = {record->time, (pid_t)record->pid, (pid_t)record->tid,
                                 .type = (uint16_t)record->type, .misc = record->misc};
    if (!watcher->is_open)
        return 0;
    switch (record->type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event.pid = (pid_t)record->as.task->pid;
        event.tid = (pid_t)record->as.task->tid;
        event.parent = (pid_t)record->as.task->ppid;
        break;
    case PERF_RECORD_COMM:
        event.pid = (pid_t)record->as.comm->pid;
        event.tid = (pid_t)record->as.comm->tid;
        /* What exists is told of with no time, and for a cgroup that is the whole system. */
        if (record->time == 0 ? watcher->cgroup >= 0 : !record->as.comm->exec)
            return 0;
        break;
    case PERF_RECORD_SAMPLE:
        /* Those of CPUs go on while a thread dies, and would bring it back. */
        if (!watcher->switches.sampler || roster_thread(&watcher->roster, event.tid))
            return 0;
        break;
    case PERF_RECORD_SWITCH:
        if (record->attr->comm) /* The caller's own, from the side band. */
            return 0;
        break;
    default:
        return 0;
    }
    return event.tid <= 0 || array_push(&watcher->events, event) ? 0 : fail_memory(error);
}

/* A thread whose state is not known yet was running if the first that is heard is its leaving. */
static void turn(struct turn_clock *clock, uint64_t time, enum turn_state state)
{
    if (clock->since == 0 || time < clock->since)
        return;
    if (state != TURN_RUNNING)
        clock->cpu += clock->state <= TURN_RUNNING ? time - clock->since : 0;
    else if (clock->state == TURN_RUNNABLE)
        clock->runnable += time - clock->since;
    clock->has_slept |= state == TURN_BLOCKED;
    clock->state = state;
    clock->since = time;
}

static void begin_life(const struct watcher *watcher, struct watched_thread *thread, uint64_t time,
                       enum turn_state state)
{
    thread->is_fresh = false;
    thread->looked_at = thread->told_at = thread->waits.runnable_since = time;
    thread->cpu_told = thread->last.cpu;
    thread->turns =
        (struct turn_clock){state, watcher->switches.is_on ? time : 0, thread->last.cpu};
}

static void end_life(struct watcher *watcher, struct watched_thread *thread, uint64_t time)
{
    /* Its entries come before its EXIT record, with which its name and mappings go. */
    const uint64_t end = MAX(time - 1, thread->looked_at);
    struct turn_clock *clock = &thread->turns;
    turn(clock, time, TURN_RUNNABLE);
    thread->reading = thread->last;
    thread->read_at = end;
    if (clock->since) {
        /* Switch records also count what a hypervisor or an interrupt took, and so drift. */
        const uint64_t most = thread->last.cpu + (end - thread->looked_at) +
                              (thread->last.turns > 0 ? LONGEST_TICK : 0);
        thread->reading.cpu = MAX(MIN(clock->cpu, most), thread->last.cpu);
        thread->reading.delay += clock->runnable;
    }
    if (!thread->is_fresh) {
        if (watcher->takes_waits)
            ptap_watcher_end_waits(watcher, thread);
        thread->process->claimed += thread->reading.cpu - thread->last.cpu;
        thread->last = thread->reading;
        ptap_watcher_tell_cpu(watcher, thread, time - 1, clock->since ? TIME_LAST : 0);
    }
    watcher->latest_end = thread->files.tid == thread->files.pid ? time : watcher->latest_end;
    ptap_roster_remove(&watcher->roster, thread);
}

static void add_thread(struct watcher *watcher, const struct thread_event *event)
{
    struct watched_thread *thread = ptap_roster_add(&watcher->roster, event->pid, event->tid);
    if (!thread) {
        watcher->failure.code = fail_memory(&watcher->failure);
        return;
    }
    if (event->type != PERF_RECORD_FORK)
        return;
    begin_life(watcher, thread, event->time, TURN_RUNNABLE);
    struct watched_process *parent = roster_process(&watcher->roster, event->parent);
    if (event->pid == event->tid)
        thread->process->is_fresh = false;
    if (event->pid == event->tid && parent)
        parent->has_had_children = true;
}

/* The thread that calls exec takes its process's id, and no record says that its own has gone. */
static void end_former_ids(struct watcher *watcher, const struct thread_event *exec)
{
    const struct watched_process *process = roster_process(&watcher->roster, exec->pid);
    for (struct watched_thread *thread = process ? TAILQ_FIRST(&process->threads) : NULL, *next;
         thread; thread = next) {
        next = TAILQ_NEXT(thread, siblings);
        if (thread->files.tid != exec->tid)
            end_life(watcher, thread, exec->time);
    }
}

static void follow(struct watcher *watcher, const struct thread_event *event)
{
    struct watched_thread *thread = roster_thread(&watcher->roster, event->tid);
    watcher->switches.is_wanted |= event->type == PERF_RECORD_FORK;
    if (event->type == PERF_RECORD_SWITCH) {
        if (thread)
            turn(&thread->turns, event->time,
                 !(event->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? TURN_RUNNING
                 : event->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TURN_RUNNABLE
                                                                     : TURN_BLOCKED);
    } else if (event->type == PERF_RECORD_EXIT) {
        if (thread)
            end_life(watcher, thread, event->time);
    } else if (!thread) {
        add_thread(watcher, event);
    } else if (watcher->awaits_exec && event->type == PERF_RECORD_COMM) {
        begin_life(watcher, thread, event->time, TURN_RUNNING);
        thread->process->is_fresh = watcher->awaits_exec = false;
        thread->process->claimed = thread->last.cpu;
    }
    if (event->type == PERF_RECORD_COMM && event->time != 0)
        end_former_ids(watcher, event);
}

static int compare_times(const void *left, const void *right)
{
    const struct thread_event *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->tid - b->tid;
}

void ptap_watcher_follow_lives(struct watcher *watcher, uint64_t seen)
{
    watcher->seen = seen;
    if (watcher->switches.sampler)
        read_switches(watcher, seen);
    if (watcher->events.count == 0)
        return;
    qsort(watcher->events.items, watcher->events.count, sizeof(struct thread_event), compare_times);
    /* An entry that is taken may bring more events, which are not in order yet. */
    const size_t sorted = watcher->events.count;
    size_t done = 0;
    for (; done < sorted && watcher->events.items[done].time <= seen; done++) {
        const struct thread_event event = watcher->events.items[done];
        follow(watcher, &event);
    }
    watcher->events.count -= done;
    memmove(watcher->events.items, watcher->events.items + done,
            watcher->events.count * sizeof(struct thread_event));
}
