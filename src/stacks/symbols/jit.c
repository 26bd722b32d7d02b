#include "stacks/files.h"
#include "stacks/stacks.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* How often, by the samples' clock, a running process's file is looked at again. */
enum { REREAD_NANOSECONDS = 10 * 1000 * 1000 };

/* How long before its exec a process may have been given a map, as by a wrapper. */
#define EARLIEST_WRITE (10 * NS_PER_SECOND)

void ptap_jit_log_free(struct jit_log *log)
{
    free(log->loads.items);
    ptap_map_free(&log->load_by_address);
    *log = (struct jit_log){0};
}

static void forget_code(struct processes *processes, struct jit *jit)
{
    processes->jit_memory -= jit->log.memory;
    ptap_jit_log_free(&jit->log);
    ptap_ranges_free(&jit->code);
    ptap_ranges_free(&jit->tables);
    ptap_map_free(&jit->rules);
    ptap_arena_free(&jit->names);
    ptap_jit_let_go(jit);
    *jit = (struct jit){.module = jit->module};
}

void ptap_jit_close(struct processes *processes, struct jit *jit)
{
    if (!jit)
        return;
    forget_code(processes, jit);
    processes->jit_count--;
    free(jit);
}

static struct arena *names_of(struct ptap_stacks *stacks, struct jit *jit)
{
    return stacks->keeper.is_on ? &jit->names : &stacks->store;
}

static struct jit *jit_of(struct processes *processes, struct process *process)
{
    if (!process->jit && (process->jit = calloc(1, sizeof *process->jit)))
        processes->jit_count++;
    return process->jit;
}

const char *ptap_jit_name_at(struct process *process, uint64_t address)
{
    const struct range *code = ranges_find(&process->kept_code, address);
    if (code)
        return ((const struct kept_jit_code *)code->value)->symbol;
    code = process->jit ? ranges_find(&process->jit->code, address) : NULL;
    return code ? code->value : NULL;
}

int ptap_jit_notice_mapping(struct ptap_stacks *stacks, struct process *process, const char *path)
{
    if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
        return 0;
    struct jit *jit = jit_of(&stacks->processes, process);
    if (!jit)
        return -ENOMEM;
    if (jit->dump_path != path) {
        ptap_sampled_jit_close(process->sampled_jit);
        forget_code(&stacks->processes, jit);
    }
    jit->dump_path = path;
    return 0;
}

/* A log gets the room that the others leave, and is not counted among them while it grows. */
static void begin_growth(struct processes *processes, struct jit_log *log)
{
    processes->jit_memory -= log->memory;
    log->most_memory = LIMIT_JIT_MEMORY - MIN(processes->jit_memory, LIMIT_JIT_MEMORY);
}

static int end_growth(struct ptap_stacks *stacks, const struct jit *jit, int result)
{
    stacks->processes.jit_memory += jit->log.memory;
    if (result < 0 || !jit_log_is_full(&jit->log))
        return result;
    return add_note(stacks, E2BIG, PTAP_REASON_LIMIT,
                    "the perf maps and jitdumps take more than the limit of %d MiB, so later JIT "
                    "code has no name, or that of earlier code at its address; profile fewer "
                    "processes at once",
                    LIMIT_JIT_MEMORY >> 20);
}

static int parse_file(struct ptap_stacks *stacks, struct jit *jit, int fd, const char *path)
{
    FILE *file = fdopen(fd, "r");
    if (!file) {
        close(fd);
        return -ENOMEM;
    }
    struct arena *names = names_of(stacks, jit);
    jit->log.wants_lines = stacks->wants_lines;
    begin_growth(&stacks->processes, &jit->log);
    int result = (jit->dump_path ? ptap_jitdump_read : ptap_perf_map_read)(&jit->log, file, names);
    fclose(file);
    if (result == 0 && jit->log.has_damaged_lines)
        result =
            add_note(stacks, EINVAL, PTAP_REASON_NO_SYMBOLS,
                     "%s has damaged line tables, as Node.js often writes them, so some JIT code "
                     "has no lines",
                     path);
    return end_growth(stacks, jit, result);
}

static int read_file(struct ptap_stacks *stacks, struct process *process)
{
    struct jit *jit = process->jit;
    struct path path;
    struct stat status;
    const int fd = ptap_jit_open_file(stacks, process, &path, &status);
    if (fd == -ENOENT && (!jit->dump_path || jit->log.position > 0 || process->kept_code.root))
        return 0;
    if (fd == -ENOEXEC && S_ISREG(status.st_mode)) /* The runtime has yet to write to it. */
        return 0;
    if (fd < 0)
        return add_note(stacks, -fd, PTAP_REASON_NO_SYMBOLS,
                        "cannot read %s: %s; JIT code has no names", path.text,
                        ptap_file_problem(-fd));
    /* Runtimes leave their maps behind, and an earlier process may have had the same pid. */
    if (!jit->dump_path && nanoseconds_of(status.st_mtim) + EARLIEST_WRITE < process->started) {
        close(fd);
        return 0;
    }
    if (!ptap_jit_trusts(stacks, jit, status.st_uid)) {
        close(fd);
        return add_note(stacks, EPERM, PTAP_REASON_UNTRUSTED_FILE,
                        "%s is ignored: its owner, user %u, is neither root nor the profiled user; "
                        "chown it if you trust it",
                        path.text, status.st_uid);
    }
    if (!jit->dump_path && status.st_size > LIMIT_SYMBOL_FILE) {
        close(fd);
        return add_note(stacks, E2BIG, PTAP_REASON_LIMIT, "%s is ignored: it is larger than %d MiB",
                        path.text, LIMIT_SYMBOL_FILE >> 20);
    }
    return parse_file(stacks, jit, fd, path.text);
}

static struct jit *jit_with_module(struct ptap_stacks *stacks, struct process *process)
{
    struct jit *jit = jit_of(&stacks->processes, process);
    return jit && (jit->module || (jit->module = ptap_module_of_jit(stacks, process->pid))) ? jit
                                                                                            : NULL;
}

static int copy_loads(struct ptap_stacks *stacks, struct jit *jit, const struct jit_log *from)
{
    bool is_kept = true;
    begin_growth(&stacks->processes, &jit->log);
    for (size_t i = 0; is_kept && i < from->loads.count && !jit_log_is_full(&jit->log); i++) {
        const struct jit_load *load = &from->loads.items[i];
        const char *name = ptap_arena_string(names_of(stacks, jit), load->name);
        is_kept =
            name && jit_log_add(&jit->log, (struct jit_load){0, load->start, load->size, name});
    }
    return end_growth(stacks, jit, is_kept ? 0 : -ENOMEM);
}

/* A forked Python starts an empty map, but is still within functions that its parent's map has. */
static int inherit_code(struct ptap_stacks *stacks, struct process *process)
{
    enum { MOST_GENERATIONS = 4 };
    struct jit *jit = process->jit;
    struct process *parent = process;
    for (int i = 0; i < MOST_GENERATIONS && parent->runtime.forked_from && !jit->log.loads.count;
         i++) {
        parent = map_get_pointer(&stacks->processes.by_pid, parent->runtime.forked_from);
        if (!parent || parent == process || parent->runtime.kind != RUNTIME_PYTHON)
            return 0;
        if (!jit_with_module(stacks, parent) || read_file(stacks, parent) < 0 ||
            copy_loads(stacks, jit, &parent->jit->log) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Without a common clock, the last function at an address stands for all of them. */
static uint64_t monotonic_time(const struct ptap_record *record)
{
    const struct perf_event_attr *attr = record->attr;
    const bool is_monotonic = attr && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
    return is_monotonic && record->fields & PERF_SAMPLE_TIME ? record->time : UINT64_MAX;
}

int ptap_jit_advance(struct ptap_stacks *stacks, struct process *process,
                     const struct ptap_record *record)
{
    struct jit *jit = jit_with_module(stacks, process);
    if (!jit || (!jit->was_read && !jit->dump_path && inherit_code(stacks, process) < 0))
        return -ENOMEM;
    if (!jit->was_read || (stacks->is_live && record->time > jit->read_time + REREAD_NANOSECONDS)) {
        jit->was_read = true;
        jit->read_time = record->time;
        const int result = read_file(stacks, process);
        if (result < 0)
            return result;
    }
    for (const uint64_t now = monotonic_time(record);
         jit->applied < jit->log.loads.count && jit->log.loads.items[jit->applied].time <= now;
         jit->applied++) {
        const struct jit_load *load = &jit->log.loads.items[jit->applied];
        if (!ptap_ranges_put(&jit->code,
                             range_of(load->start, load->size, 0, (void *)load->name)) ||
            ((load->tables || jit->tables.root) &&
             !ptap_ranges_put(&jit->tables, range_of(load->start, load->size, 0, load->tables))))
            return -ENOMEM;
        process_changed(&stacks->processes, process);
    }
    return 0;
}
