/* Names for code that a process made itself, from its jitdump or else its perf map file. */
#ifndef STACKS_SYMBOLS_JIT_H
#define STACKS_SYMBOLS_JIT_H

#include "stacks/files.h"
#include "stacks/process/processes.h"

#include <stdio.h>

/* What a jitdump says of a function besides its name. */
struct jit_tables {
    uint64_t code_size;
    const struct jit_line {
        const char *file;
        uint32_t offset, line; /* The line's code starts at that offset in the function. */
    } * lines;
    const uint8_t *eh_frame;
    size_t line_count, eh_frame_size;
};

struct jit_load {
    uint64_t time; /* CLOCK_MONOTONIC, or 0 if unknown. */
    uint64_t start, size;
    const char *name;
    struct jit_tables *tables; /* Or NULL. */
};

/* What has been read of a file that may still be growing. */
struct jit_log {
    ARRAY(struct jit_load) loads;
    uint64_t position;          /* The end of the last whole entry. */
    size_t memory, most_memory; /* About how much all that was read takes, and may take. */
    bool swapped, has_times;
    struct map load_by_address; /* To the index of the last load there, plus 1. */

    /* Of a perf map: */
    uint64_t line_count;
    uint64_t last_line_position, last_line_hash; /* To tell a map that was written anew. */
    bool was_rewritten;

    /* Of a jitdump: */
    bool wants_lines, has_damaged_lines;
    uint32_t line_shift;
    uint64_t table_bytes;
    struct jit_tables coming; /* Those of the next function. */
    uint64_t coming_lines_address;
};

/* What a running process showed of itself, so that its file can still be read once it has gone. */
struct jit_owner {
    bool is_known, has_folder, is_out_of_reach;
    uint32_t own_pid; /* As it sees itself. */
    uint32_t uid;
    int folder; /* That of its file, if this process has another at that path. */
};

struct jit {
    const char *dump_path; /* NULL unless the process mapped a jitdump. */
    struct module *module; /* NULL until it has a frame. */
    struct jit_log log;
    size_t applied; /* How many of the loads are in `code`. */
    struct ranges code;
    struct ranges tables; /* The part of that code which has a `struct jit_tables`. */
    struct map rules;     /* Those that have been read from the tables. */
    uint64_t read_time;
    bool was_read;
    struct arena names; /* In a recorder, whose frames need no names. */
    struct jit_owner owner;
};

static inline bool jit_log_is_full(const struct jit_log *log)
{
    return log->memory >= log->most_memory;
}

/* Each load also becomes a range, and has an entry in a table of names or of addresses. */
static inline bool jit_log_add(struct jit_log *log, struct jit_load load)
{
    enum { LOAD_MEMORY = 128 };
    log->memory +=
        LOAD_MEMORY + strlen(load.name) + (load.tables ? sizeof *load.tables + RANGE_MEMORY : 0);
    return array_push(&log->loads, load);
}

/* Each reads on from `position`, up to damage or until the log is full, and fails only for memory.
 */
int ptap_perf_map_read(struct jit_log *log, FILE *file, struct arena *store);
int ptap_jitdump_read(struct jit_log *log, FILE *file, struct arena *store);
void ptap_jit_log_free(struct jit_log *log);

/* A runtime announces its jitdump by mapping it. `path` lasts as long as the process. */
int ptap_jit_notice_mapping(struct ptap_stacks *stacks, struct process *process, const char *path);
/* Gives the process a `jit` with a module, whose `code` is as it was at the time of a record. */
int ptap_jit_advance(struct ptap_stacks *stacks, struct process *process,
                     const struct ptap_record *record);
/* Returns the name that the process or the recording has for some JIT code, or NULL. */
const char *ptap_jit_name_at(struct process *process, uint64_t address);
void ptap_jit_close(struct processes *processes, struct jit *jit);

struct arch;
struct rule;

/* jit_tables.c: gets the rule for an address of the process that is being traced, or NULL. */
int ptap_jit_rule(struct ptap_stacks *stacks, const struct arch *arch, uint64_t address,
                  const struct rule **rule);
int ptap_jit_tables_rule(const struct jit_tables *tables, const struct arch *arch, uint64_t offset,
                         struct rule *rule);
/* Gives a named frame of that process its line, if the jitdump has one. */
int ptap_jit_add_line(struct ptap_stacks *stacks, struct ptap_frame *frame);

/* jit_file.c: returns a descriptor of the process's file, or a negative errno, and gets its path.
 */
int ptap_jit_open_file(const struct ptap_stacks *stacks, const struct process *process,
                       struct path *path, struct stat *status);
/* A process in a container names its files by the pid that it sees. */
uint32_t ptap_jit_own_pid(uint32_t pid);
bool ptap_jit_trusts(const struct ptap_stacks *stacks, const struct jit *jit, uid_t owner);
/* Whether a process that has shown no JIT code has a perf map. It seldom looks twice. */
bool ptap_jit_has_map(const struct ptap_stacks *stacks, struct process *process, uint64_t time);
/* Closes the folder of a process that has ended. It takes NULL. */
void ptap_jit_let_go(struct jit *jit);

#endif
