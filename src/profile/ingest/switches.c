#include "base/clock.h"
#include "profile/ingest/weigh.h"

#include <perftap/tracepoints.h>

#define CPU_TELLING_INTERVAL (100 * NS_PER_MS)

enum state {
    UNKNOWN,
    RUNNING,
    SEEN_RUNNING, /* Its arrival on the CPU was not recorded, so it runs only up to its samples. */
    BLOCKED,
    RUNNABLE,
    ENDED,
};

struct switched_thread {
    LIST_ENTRY(switched_thread) peers;
    uint32_t pid, tid;
    enum state state;
    uint64_t since;
    uint64_t untold_cpu, told_at;

    /* Where it left its CPU. */
    bool has_stack;
    struct ptap_stack stack;
    ARRAY(uint32_t) frames;
    ARRAY(uint64_t) addresses;
};

static bool is_tracepoint(const struct ptap_recorded_event *event, const char *name)
{
    const size_t length = strlen(name);
    return event->attr->type == PERF_TYPE_TRACEPOINT && strncmp(event->name, name, length) == 0 &&
           strchr(":/", event->name[length]);
}

void ptap_switches_add_event(struct switches *switches, const struct ptap_recorded_event *event)
{
    const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if ((event->attr->sample_type & needed) != needed)
        return;
    switches->has_records |= event->attr->context_switch && event->attr->sample_id_all;
    switches->are_followed |= switches->has_records || is_tracepoint(event, "sched:sched_switch");
}

/* Returns NULL when out of memory. */
static struct switched_thread *thread_of(struct switches *switches, uint32_t pid, uint32_t tid)
{
    struct switched_thread *thread = map_get_pointer(&switches->thread_of_tid, tid);
    if (!thread) {
        if (!(thread = calloc(1, sizeof *thread)) ||
            !ptap_map_put(&switches->thread_of_tid, tid, (uintptr_t)thread)) {
            free(thread);
            return NULL;
        }
        LIST_INSERT_HEAD(&switches->threads, thread, peers);
        switches->memory += sizeof *thread;
    }
    thread->pid = pid;
    thread->tid = tid;
    return thread;
}

static size_t stack_memory(const struct switched_thread *thread)
{
    return thread->frames.capacity * sizeof(uint32_t) +
           thread->addresses.capacity * sizeof(uint64_t);
}

static void free_thread(struct switches *switches, struct switched_thread *thread)
{
    LIST_REMOVE(thread, peers);
    ptap_map_remove(&switches->thread_of_tid, thread->tid);
    switches->memory -= sizeof *thread + stack_memory(thread);
    free(thread->frames.items);
    free(thread->addresses.items);
    free(thread);
}

void ptap_switches_free(struct switches *switches)
{
    for (struct switched_thread *thread = LIST_FIRST(&switches->threads), *next; thread;
         thread = next) {
        next = LIST_NEXT(thread, peers);
        free_thread(switches, thread);
    }
    ptap_map_free(&switches->thread_of_tid);
}

static bool waits(const struct switched_thread *thread)
{
    return thread->state == BLOCKED || thread->state == RUNNABLE;
}

/* The kernel's function for a system call is such as "__x64_sys_futex", or once was "SyS_futex". */
static int find_call(struct ptap_stacks *stacks, const struct ptap_stack *stack, const char **call,
                     struct ptap_error *error)
{
    for (size_t i = stack->kernel_count; i-- > 0;) {
        const struct ptap_frame *frame;
        const int result = ptap_stacks_frame(stacks, stack->frames[i], &frame, error);
        if (result < 0)
            return result;
        const char *name = frame->function, *mark = name ? strcasestr(name, "sys_") : NULL;
        if (mark && (mark == name || (name[0] == '_' && mark[-1] == '_'))) {
            *call = mark + strlen("sys_");
            break;
        }
    }
    return 0;
}

static int tell_wait(struct ingest *ingest, const struct switched_thread *thread, uint64_t time,
                     struct ptap_error *error)
{
    const struct ptap_stack *stack = thread->has_stack ? &thread->stack : NULL;
    struct time_entry entry = {time,
                               time - thread->since,
                               time - thread->since,
                               .pid = thread->pid,
                               .tid = thread->tid,
                               .kind = thread->state == BLOCKED ? TIME_BLOCKED : TIME_RUNNABLE,
                               .names = ""};
    const int result = stack ? find_call(ingest->stacks, stack, &entry.names, error) : 0;
    entry.names_size = strlen(entry.names) + 1;
    ingest->model->facts.stackless_switches += stack || thread->state != BLOCKED ? 0 : entry.amount;
    return result < 0 ? result : ptap_times_add_wait(ingest, &entry, stack, error);
}

/* The kernel's own account is better, where the recording has it. */
static int tell_cpu(struct ingest *ingest, struct switched_thread *thread, uint64_t time,
                    uint8_t flags, struct ptap_error *error)
{
    const struct time_entry entry = {time,
                                     time - MIN(thread->told_at, time),
                                     thread->untold_cpu,
                                     .pid = thread->pid,
                                     .tid = thread->tid,
                                     .kind = TIME_CPU,
                                     .flags = flags};
    thread->untold_cpu = 0;
    thread->told_at = time;
    return ingest->times.has_entries || (entry.amount == 0 && !flags)
               ? 0
               : ptap_ledger_enter(&ingest->times.ledger, &entry, error);
}

static int change_state(struct ingest *ingest, struct switched_thread *thread, enum state state,
                        uint64_t time, struct ptap_error *error)
{
    time = MAX(time, thread->since);
    int result = waits(thread) ? tell_wait(ingest, thread, time, error) : 0;
    if (thread->state == UNKNOWN || thread->state == ENDED)
        thread->told_at = time;
    if (thread->state == RUNNING) {
        thread->untold_cpu += time - thread->since;
        ingest->model->traits.has_cpu_time = true;
    }
    if (result >= 0 && (state == ENDED || time - thread->told_at >= CPU_TELLING_INTERVAL))
        result = tell_cpu(ingest, thread, time, state == ENDED ? TIME_LAST : 0, error);
    thread->has_stack &= thread->state == BLOCKED && state == RUNNABLE;
    thread->state = state;
    thread->since = time;
    return result;
}

/*
 * The thread has run for about `cpu` before a sample. If it seemed to wait, the end of that wait
 * was not recorded. Samples of a clock come soon enough to stand in for it, and nothing else does.
 */
static int notice_running(struct ingest *ingest, struct switched_thread *thread, uint64_t time,
                          uint64_t cpu, struct ptap_error *error)
{
    const bool has_clock = ingest->times.ledger.period > 0;
    if (thread->state == SEEN_RUNNING) {
        thread->untold_cpu += time - MIN(thread->since, time);
        ingest->model->traits.has_cpu_time |= has_clock;
        return change_state(ingest, thread, SEEN_RUNNING, time, error);
    }
    if (thread->state != UNKNOWN && !waits(thread))
        return 0;
    const bool has_records = ingest->times.switches.has_records;
    if (waits(thread) && !has_clock) {
        ingest->model->facts.endless_waits++;
        thread->state = SEEN_RUNNING;
    }
    /* A counter may overflow on the way in, just before the switch record. */
    if (has_records)
        return change_state(ingest, thread, RUNNING, waits(thread) ? time : time - MIN(cpu, time),
                            error);
    return change_state(ingest, thread, SEEN_RUNNING, time - MIN(cpu, time), error);
}

static int keep_stack(struct ingest *ingest, struct switched_thread *thread,
                      const struct ptap_record *record, struct ptap_error *error)
{
    const struct ptap_stack *stack;
    const int result = ptap_ingest_unwind(ingest, record, &stack, error);
    if (result < 0 || stack->count == 0)
        return result;
    const size_t had = stack_memory(thread);
    const bool fits = array_reserve(&thread->frames, stack->count) &&
                      array_reserve(&thread->addresses, stack->count);
    ingest->times.switches.memory += stack_memory(thread) - had;
    if (!fits)
        return fail_memory(error);
    thread->has_stack = true;
    thread->stack = (struct ptap_stack){
        memcpy(thread->frames.items, stack->frames, stack->count * sizeof(uint32_t)),
        memcpy(thread->addresses.items, stack->addresses, stack->count * sizeof(uint64_t)),
        stack->count, stack->kernel_count,
        .end = stack->end == PTAP_STACK_DEFERRED ? PTAP_STACK_CUT : stack->end};
    return 0;
}

static uint64_t field_of(struct ingest *ingest, const struct ptap_record *record, const char *name,
                         uint64_t otherwise)
{
    const struct ptap_field *field;
    return ingest->tracepoints &&
                   ptap_tracepoints_field(ingest->tracepoints, record, name, &field, NULL) >= 0
               ? field->value
               : otherwise;
}

/* Moves on the thread that a tracepoint's field names, if that thread waits. */
static int rouse(struct ingest *ingest, const struct ptap_record *record, const char *field,
                 enum state state, struct ptap_error *error)
{
    struct switched_thread *thread = map_get_pointer(&ingest->times.switches.thread_of_tid,
                                                     (uint32_t)field_of(ingest, record, field, 0));
    return thread && waits(thread) && thread->state != state
               ? change_state(ingest, thread, state, record->time, error)
               : 0;
}

/* In every kernel's `prev_state`, the low byte has why a thread sleeps, and is 0 if it does not. */
static int leave_at_sample(struct ingest *ingest, struct switched_thread *thread,
                           const struct ptap_record *record, bool has_fields,
                           struct ptap_error *error)
{
    const bool sleeps = !has_fields || (uint8_t)field_of(ingest, record, "prev_state", 1) != 0;
    const int result =
        change_state(ingest, thread, sleeps ? BLOCKED : RUNNABLE, record->time, error);
    return result < 0 ? result : keep_stack(ingest, thread, record, error);
}

/* The idle task has the id 0 on every CPU, and a thread that has been released has -1. */
static bool has_thread(const struct ptap_record *record)
{
    return record->fields & PERF_SAMPLE_TIME && (int32_t)record->tid > 0;
}

static void open_ledger(struct ingest *ingest)
{
    if (!ingest->times.ledger.is_open)
        ptap_ledger_enter(&ingest->times.ledger, &(struct time_entry){.kind = TIME_BEGIN}, NULL);
}

int ptap_switches_take_sample(struct ingest *ingest, const struct ptap_record *record,
                              const struct ptap_recorded_event *event, uint64_t cpu,
                              struct ptap_error *error)
{
    struct switches *switches = &ingest->times.switches;
    const struct perf_event_attr *attr = event->attr;
    const bool is_traced = is_tracepoint(event, "sched:sched_switch");
    const bool is_counted =
        attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    switches->latest_time = MAX(switches->latest_time, record->time);
    open_ledger(ingest);
    int result = 0;
    if (is_traced && !switches->has_records)
        result = rouse(ingest, record, "next_pid", RUNNING, error);
    if (is_tracepoint(event, "sched:sched_wakeup") || is_tracepoint(event, "sched:sched_waking"))
        result = rouse(ingest, record, "pid", RUNNABLE, error);
    const bool leaves = is_traced || (is_counted && switches->has_records);
    if (result < 0 || !has_thread(record) ||
        (!leaves && !ledger_takes(&ingest->times.ledger, attr)))
        return result;
    struct switched_thread *thread = thread_of(switches, record->pid, record->tid);
    if (!thread)
        return fail_memory(error);
    /* With switch records, both events may sample one switch. */
    if (thread->state == ENDED || (leaves && waits(thread) && switches->has_records))
        return 0;
    if ((result = notice_running(ingest, thread, record->time, leaves ? 0 : cpu, error)) < 0)
        return result;
    return leaves ? leave_at_sample(ingest, thread, record, is_traced, error) : 0;
}

/* A thread's last switch comes after its EXIT record, and only where CPUs are recorded. */
static int follow_switch(struct ingest *ingest, struct switched_thread *thread,
                         const struct ptap_record *record, struct ptap_error *error)
{
    const struct ptap_switch *body = record->as.context_switch;
    ingest->model->traits.has_waits = true;
    if (thread->state == ENDED) {
        if (body->out && !body->preempt)
            free_thread(&ingest->times.switches, thread);
        return 0;
    }
    if (!body->out)
        return change_state(ingest, thread, RUNNING, record->time, error);
    if (!waits(thread))
        return change_state(ingest, thread, body->preempt ? RUNNABLE : BLOCKED, record->time,
                            error);
    thread->state = body->preempt ? RUNNABLE : thread->state; /* Its sample came just before. */
    return 0;
}

int ptap_switches_follow(struct ingest *ingest, const struct ptap_record *record,
                         struct ptap_error *error)
{
    struct switches *switches = &ingest->times.switches;
    const bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    const bool is_exec = record->type == PERF_RECORD_COMM && record->as.comm->exec;
    const bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    /* What existed before the recording is told of with no time. */
    if ((!is_task && !is_exec && !is_switch) || !has_thread(record) || record->time == 0)
        return 0;
    switches->latest_time = MAX(switches->latest_time, record->time);
    open_ledger(ingest);
    struct switched_thread *thread =
        is_task ? thread_of(switches, record->as.task->pid, record->as.task->tid)
                : thread_of(switches, record->pid, record->tid);
    if (!thread)
        return fail_memory(error);
    if (is_switch)
        return follow_switch(ingest, thread, record, error);
    if (record->type == PERF_RECORD_FORK) {
        thread->state = UNKNOWN;
        return switches->has_records ? change_state(ingest, thread, RUNNABLE, record->time, error)
                                     : 0;
    }
    const int result = notice_running(ingest, thread, record->time, 0, error);
    if (result < 0 || is_exec)
        return result;
    return change_state(ingest, thread, ENDED, record->time, error);
}

int ptap_switches_finish(struct ingest *ingest, struct ptap_error *error)
{
    struct switches *switches = &ingest->times.switches;
    const bool knows_ends = switches->has_records || ingest->times.ledger.period > 0 ||
                            ingest->model->facts.endless_waits == 0;
    int result = 0;
    for (struct switched_thread *thread = LIST_FIRST(&switches->threads);
         switches->are_followed && result >= 0 && thread; thread = LIST_NEXT(thread, peers)) {
        if (waits(thread) && !knows_ends)
            ingest->model->facts.endless_waits++;
        else if ((result = change_state(ingest, thread, UNKNOWN, switches->latest_time, error)) >=
                 0)
            result = tell_cpu(ingest, thread, switches->latest_time, 0, error);
    }
    return result;
}
