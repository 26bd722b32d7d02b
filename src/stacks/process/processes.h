/* Threads, their processes, and what those have mapped. A zeroed set is empty. */
#ifndef STACKS_PROCESS_PROCESSES_H
#define STACKS_PROCESS_PROCESSES_H

#include "base/arena.h"
#include "stacks/ranges.h"
#include "stacks/runtimes/runtimes.h"

#include <perftap/stacks.h>

/* A thread is still sampled in the kernel after its EXIT record, so the latest few are kept. */
enum { LINGERING_THREADS = 256 };

struct process {
    uint32_t pid;
    size_t thread_count;
    const char *name;
    uint64_t generation;
    uint64_t started;       /* Its fork or last exec, in nanoseconds since 1970. 0 if unknown. */
    struct ranges mappings; /* The executable ones, to their modules. */
    struct ranges data_mappings; /* If the handle `wants_data`: all of them, to their paths. */
    struct jit *jit;             /* NULL until there is a sign of JIT code. */
    struct module *program;      /* The first file that it mapped. */
    struct process_runtime runtime;
    uint32_t looks_for_copies;
    bool has_sought_map;
    uint64_t map_sought_at;
    struct ranges kept_code;   /* JIT code that the recording names, to `struct kept_jit_code`. */
    struct module *jit_module; /* NULL until a frame has that code. */
    struct sampled_jit *sampled_jit; /* In a recorder, once a sample has been in JIT code. */
};

struct thread {
    uint32_t tid;
    bool has_exited, is_lingering;
    const char *name;
    struct process *process;
};

struct processes {
    struct map by_pid, by_tid;
    struct thread *latest; /* One of `by_tid`, or NULL. A sample is mostly of the same thread. */
    struct thread *lingering[LINGERING_THREADS];
    size_t exit_count;
    size_t process_count; /* Also those whose pid has been reused. */
    size_t jit_count;     /* Those that have a `jit`. */
    size_t jit_memory;    /* That of their logs. */
    size_t mapping_count; /* In memory, which is fewer than forks seem to have. */
    uint64_t last_generation;
    struct runtime_tally runtimes;
    struct range copied_text; /* What the last mapping was found to be. Its `value` may be NULL. */
};

struct ptap_stacks;

/* Makes the thread if no record has told of it. Returns NULL when out of memory. */
struct thread *ptap_processes_thread(struct processes *processes, uint32_t pid, uint32_t tid);

/* Each follows one type of record, and fails only when out of memory. */
int ptap_processes_map(struct ptap_stacks *stacks, const struct ptap_record *record);
int ptap_processes_name(struct ptap_stacks *stacks, const struct ptap_record *record);
int ptap_processes_fork(struct ptap_stacks *stacks, const struct ptap_record *record);
int ptap_processes_exit(struct ptap_stacks *stacks, const struct ptap_record *record);

void ptap_processes_free(struct processes *processes);

/* copied_text.c: whether a running process's new anonymous code is a copy of a module's. */
bool ptap_copied_text_find(struct ptap_stacks *stacks, struct process *process,
                           const struct ptap_record *record, struct range *copy);
/* If the record that was just fed was such a copy, gets a mapping that tells a reader the same. */
bool ptap_copied_text_mapping(const struct ptap_stacks *stacks, const struct ptap_record *record,
                              struct ptap_mmap *mapping);

static inline void process_changed(struct processes *processes, struct process *process)
{
    process->generation = ++processes->last_generation;
}

#endif
