#include "stacks/stacks.h"

#include <stdlib.h>
#include <sys/mman.h>

/* As at an exec. */
static void forget_code(struct processes *processes, struct process *process)
{
    ptap_runtime_leave(&processes->runtimes, process);
    ptap_sampled_jit_close(process->sampled_jit);
    ptap_jit_close(processes, process->jit);
    ptap_ranges_free(&process->mappings);
    ptap_ranges_free(&process->data_mappings);
    ptap_ranges_free(&process->kept_code);
    process->jit = NULL;
    process->program = NULL;
    process->has_sought_map = false;
}

static void release_process(struct processes *processes, struct process *process)
{
    if (--process->thread_count > 0)
        return;
    if (map_get_pointer(&processes->by_pid, process->pid) == process)
        ptap_map_remove(&processes->by_pid, process->pid);
    forget_code(processes, process);
    free(process);
    processes->process_count--;
}

/* Gets the process for one more thread. */
static struct process *hold_process(struct processes *processes, uint32_t pid)
{
    struct process *process = map_get_pointer(&processes->by_pid, pid);
    if (process) {
        process->thread_count++;
        return process;
    }
    if (!(process = malloc(sizeof *process)))
        return NULL;
    *process = (struct process){.pid = pid,
                                .thread_count = 1,
                                .mappings.total = &processes->mapping_count,
                                .data_mappings.total = &processes->mapping_count};
    processes->process_count++;
    process_changed(processes, process);
    if (ptap_map_put(&processes->by_pid, pid, (uintptr_t)process))
        return process;
    release_process(processes, process);
    return NULL;
}

/* A thread is owned by the table of tids, by the list of lingering threads, or by both. */
static void free_if_unowned(struct processes *processes, struct thread *thread)
{
    if (thread->is_lingering || map_get_pointer(&processes->by_tid, thread->tid) == thread)
        return;
    release_process(processes, thread->process);
    free(thread);
}

static void forget_thread(struct processes *processes, struct thread *thread)
{
    if (map_get_pointer(&processes->by_tid, thread->tid) == thread)
        ptap_map_remove(&processes->by_tid, thread->tid);
    processes->latest = NULL;
    free_if_unowned(processes, thread);
}

/* It takes the place of any earlier thread with that tid. */
static struct thread *add_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
    struct thread *earlier = map_get_pointer(&processes->by_tid, tid);
    struct thread *thread = malloc(sizeof *thread);
    struct process *process = thread ? hold_process(processes, pid) : NULL;
    if (!process || !ptap_map_put(&processes->by_tid, tid, (uintptr_t)thread)) {
        if (process)
            release_process(processes, process);
        free(thread);
        return NULL;
    }
    *thread = (struct thread){.tid = tid, .name = process->name, .process = process};
    if (earlier)
        free_if_unowned(processes, earlier);
    return processes->latest = thread;
}

struct thread *ptap_processes_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
    struct thread *thread = map_get_pointer(&processes->by_tid, tid);
    if (likely(thread && thread->process->pid == pid))
        return processes->latest = thread;
    return add_thread(processes, pid, tid);
}

static bool is_code(const struct ptap_record *record)
{
    /* Early kernels wrote MMAP2 with no protection at all. */
    const uint32_t protection = record->type == PERF_RECORD_MMAP2 ? record->as.mmap->prot : 0;
    return protection & PROT_EXEC ||
           (protection == 0 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA));
}

static bool map_data(struct ptap_stacks *stacks, struct process *process,
                     const struct ptap_mmap *mmap)
{
    const char *path = ptap_arena_string(&stacks->store, mmap->filename);
    return path && ptap_ranges_put(&process->data_mappings,
                                   range_of(mmap->addr, mmap->len, 0, (void *)(uintptr_t)path));
}

int ptap_processes_map(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_mmap *mmap = record->as.mmap;
    struct processes *processes = &stacks->processes;
    const struct thread *thread = ptap_processes_thread(processes, mmap->pid, mmap->tid);
    if (!thread)
        return -ENOMEM;
    struct process *process = thread->process;
    if (stacks->wants_data && !map_data(stacks, process, mmap))
        return -ENOMEM;
    struct module *module = NULL;
    if (is_code(record) && !(module = ptap_module_of_mapping(stacks, record)))
        return -ENOMEM;

    const struct range range = range_of(mmap->addr, mmap->len, mmap->pgoff, module);
    if (!module && !ptap_ranges_search(&process->mappings, range.start, range.end - 1))
        return 0;
    struct range copy = {0};
    if (module && module->may_be_jit && stacks->is_live &&
        ptap_copied_text_find(stacks, process, record, &copy))
        processes->copied_text = copy;
    if (!ptap_ranges_put(&process->mappings, range) ||
        !ptap_ranges_put(&process->mappings, processes->copied_text))
        return -ENOMEM;
    if (module && !process->program)
        process->program = module;
    if (module)
        process->runtime.kind = MAX(process->runtime.kind, module->runtime);
    process_changed(processes, process);
    return module ? ptap_jit_notice_mapping(stacks, process, module->view.path) : 0;
}

int ptap_processes_name(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_comm *comm = record->as.comm;
    struct processes *processes = &stacks->processes;
    struct thread *thread = ptap_processes_thread(processes, comm->pid, comm->tid);
    /* An exec by another thread ends the main one, and takes its tid. */
    if (thread && thread->has_exited && comm->exec)
        thread = add_thread(processes, comm->pid, comm->tid);
    const char *name = ptap_arena_string(&stacks->store, comm->comm);
    if (!thread || !name)
        return -ENOMEM;
    struct process *process = thread->process;
    thread->name = name;
    if (comm->pid == comm->tid)
        process->name = name;
    if (!comm->exec)
        return 0;
    const int result = ptap_keeper_catch_up(stacks, process);
    forget_code(processes, process);
    process->started = ptap_date_of(stacks, record);
    process_changed(processes, process);
    return result;
}

/* perf describes each task that was there before it with a FORK, which copied no mappings. */
static bool is_synthesized(const struct processes *processes, const struct ptap_record *record)
{
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return true;
    const struct thread *known = map_get_pointer(&processes->by_tid, record->as.task->tid);
    return record->as.task->time == 0 && known && !known->has_exited;
}

int ptap_processes_fork(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_task *task = record->as.task;
    struct processes *processes = &stacks->processes;
    if (is_synthesized(processes, record))
        return ptap_processes_thread(processes, task->pid, task->tid) ? 0 : -ENOMEM;

    const bool is_process = task->pid == task->tid && task->pid != task->ppid;
    if (is_process)
        ptap_map_remove(&processes->by_pid, task->pid); /* The pid may be a reused one. */
    struct thread *child = add_thread(processes, task->pid, task->tid);
    if (!child)
        return -ENOMEM;
    if (is_process)
        child->process->started = ptap_date_of(stacks, record);
    const struct thread *parent = map_get_pointer(&processes->by_tid, task->ptid);
    const struct process *origin = map_get_pointer(&processes->by_pid, task->ppid);
    if (origin)
        child->name = parent && parent->process == origin ? parent->name : origin->name;
    if (origin && is_process) {
        child->process->name = child->name;
        child->process->program = origin->program;
        child->process->runtime = (struct process_runtime){origin->runtime.kind, origin->pid};
        child->process->mappings = ptap_ranges_copy(&origin->mappings);
        child->process->data_mappings = ptap_ranges_copy(&origin->data_mappings);
    }
    return 0;
}

int ptap_processes_exit(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    struct processes *processes = &stacks->processes;
    struct thread *thread = map_get_pointer(&processes->by_tid, record->as.task->tid);
    if (!thread || thread->has_exited)
        return 0;
    if (thread->tid == thread->process->pid) {
        if (ptap_keeper_catch_up(stacks, thread->process) < 0)
            return -ENOMEM;
        ptap_jit_let_go(thread->process->jit);
    }
    thread->has_exited = thread->is_lingering = true;
    struct thread **place = &processes->lingering[processes->exit_count++ % LINGERING_THREADS];
    if (*place) {
        (*place)->is_lingering = false;
        forget_thread(processes, *place);
    }
    *place = thread;
    return 0;
}

void ptap_processes_free(struct processes *processes)
{
    for (size_t i = 0; i < LINGERING_THREADS; i++) {
        if (processes->lingering[i]) {
            processes->lingering[i]->is_lingering = false;
            forget_thread(processes, processes->lingering[i]);
        }
    }
    for (size_t i = 0; i < processes->by_tid.capacity; i++) {
        struct thread *thread = (void *)(uintptr_t)processes->by_tid.slots[i].value;
        if (thread)
            release_process(processes, thread->process);
        free(thread);
    }
    ptap_map_free(&processes->by_tid);
    ptap_map_free(&processes->by_pid);
}
