/* The handle, and what the files of this folder ask of each other. They fail only for memory. */
#ifndef STACKS_STACKS_H
#define STACKS_STACKS_H

#include "base/error.h"
#include "base/limits.h"
#include "base/notes.h"
#include "stacks/process/kernel.h"
#include "stacks/symbols/jit.h"
#include "stacks/unwind/rules.h"

#define VDSO_PATH "[vdso]"

/* What the records say was mapped. Several may turn out to be one binary. */
struct module {
    struct ptap_module view;
    struct build_id build_id;
    struct identity {
        uint64_t path; /* The pointer to its one copy. */
        uint64_t kind;
        uint64_t device, inode, inode_generation;
        uint8_t build_id[24];
    } identity;
    bool is_listed, is_ready;
    struct binary *binary; /* NULL if it cannot be had. */
    struct map sites;      /* An offset to its frame number, plus 1. */
};

/* One address of one module. Its index is the frame number. */
struct site {
    struct rule rule;
    uint64_t offset;
    struct module *module;
    struct ptap_frame *frame; /* NULL until it is named. */
};

#define NO_SITE UINT32_MAX

/* The stack that is being made. */
struct trace {
    struct ptap_stack view;
    const struct ptap_record *record;
    struct process *process;
    bool wants_frames; /* Otherwise addresses outside binaries take no memory, and have NO_SITE. */
    int failure;
    uint32_t frames[LIMIT_STACK_DEPTH];
    uint64_t addresses[LIMIT_STACK_DEPTH];
    bool is_exact[LIMIT_STACK_DEPTH]; /* The thread stopped there; it is not a return address. */
    uint64_t callchain[2 * LIMIT_STACK_DEPTH + 2];
};

/* All that the commonest frame takes, by its address in a process, in half a cache line. */
struct shortcut {
    uint64_t address, generation;
    uint32_t site;
    int32_t cfa_offset;
    int16_t return_slot, fp_slot; /* The second is 0 if the frame pointer is not saved. */
    bool is_from_fp;
};

enum { SHORTCUT_BITS = 13 };

struct ptap_stacks {
    const struct arch *arch; /* NULL if it cannot be unwound. */
    bool is_live, wants_lines, wants_inlines;
    bool has_own_arch, has_own_release, has_other_release;
    const char *sysroot; /* "" for none. */
    const char *kallsyms;
    ARRAY(const char *) debug_dirs;
    uint32_t uid;
    bool ran_out_of_memory; /* A binary may be half read, so later answers could be wrong. */

    struct arena store;
    struct notes notes;
    struct ptap_error note; /* The one being written. */
    struct processes processes;
    struct kernel kernel;

    struct map build_ids; /* By the pointer to a path's one copy. */
    struct map modules;   /* By the hash of their identity. */
    ARRAY(struct module *) listed_modules;
    struct module *unknown, *anonymous;
    struct map binaries; /* By the hash of their file's identity. */
    struct binary *own_vdso;

    ARRAY(struct site) sites;
    size_t site_maps_memory; /* Of every module's `sites`. */
    struct map functions;    /* The pointer to a symbol's name, to its demangled name. */

    struct ptap_thread thread;
    struct trace trace;
    struct shortcut shortcuts[1 << SHORTCUT_BITS];
};

#define add_note(stacks, code, reason, ...) \
    (ptap_error_set(&(stacks)->note, code, reason, 0, __VA_ARGS__), \
     ptap_notes_add(&(stacks)->notes, &(stacks)->note, NULL))

/* stacks.c: about how many bytes it holds, but for the tables of binaries and JIT files. */
size_t ptap_stacks_memory(const struct ptap_stacks *stacks);
/* Gets the thread of a sample. */
int ptap_stacks_find_thread(struct ptap_stacks *stacks, const struct ptap_record *record,
                            struct thread **thread, struct ptap_error *error);

/* modules.c. The first two return NULL when out of memory. */
struct module *ptap_module_of_mapping(struct ptap_stacks *stacks, const struct ptap_record *record);
struct module *ptap_module_named(struct ptap_stacks *stacks, const char *path,
                                 enum ptap_module_kind kind);
void ptap_module_set_build_id(struct module *module, struct build_id id);
/* Lists a module that process `pid` has run, and looks for its binary. */
int ptap_module_make_ready(struct ptap_stacks *stacks, struct module *module, uint32_t pid);
void ptap_modules_free(struct ptap_stacks *stacks);

/* locate.c */
int ptap_locate_binary(struct ptap_stacks *stacks, struct module *module, uint32_t pid);

/* debug_file.c */
int ptap_locate_debug_file(struct ptap_stacks *stacks, struct binary *binary);
/* Finds the file that dwz moved a debug file's shared entries to, or NULL. */
int ptap_locate_shared_debug_file(struct ptap_stacks *stacks, const struct binary *binary,
                                  const char *name, const struct build_id *id,
                                  struct binary **shared);

/* search.c: makes a note of a part that could not be read, if there is one. */
int ptap_binary_report(struct ptap_stacks *stacks, struct binary *binary);

/* source.c */
int ptap_binary_read_dwarf(struct ptap_stacks *stacks, struct binary *binary);
/* Adds a line to a named frame, and puts the functions that are inlined there in front of it. */
int ptap_source_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                         struct ptap_frame *frame);

/* frames.c: sets a frame's `function` from its `symbol`, if it has one. */
int ptap_frame_demangle(struct ptap_stacks *stacks, struct ptap_frame *frame);

/* sites.c */
enum context { CONTEXT_USER, CONTEXT_KERNEL, CONTEXT_GUEST };

static inline enum context context_of_record(const struct ptap_record *record)
{
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        return CONTEXT_USER;
    return mode == PERF_RECORD_MISC_KERNEL ? CONTEXT_KERNEL : CONTEXT_GUEST;
}

/* Adds a frame to the trace, and returns its site until the next one, or NULL if it has none. */
struct site *ptap_trace_add(struct ptap_stacks *stacks, enum context context, uint64_t address,
                            bool is_exact);
/* Looks up the rule if need be. It stays RULE_UNKNOWN while there is no binary. */
const struct rule *ptap_site_rule(struct ptap_stacks *stacks, struct site *site);

/* callchain.c */
struct user_chain {
    const uint64_t *addresses; /* As the kernel found them by frame pointers. */
    size_t count;
    bool is_full; /* The kernel stopped at its depth limit. */
};

/* Adds the frames of a callchain, or only those before user code if `user` is to get the rest. */
enum ptap_stack_end ptap_callchain_read(struct ptap_stacks *stacks, const uint64_t *words,
                                        size_t count, struct user_chain *user);
/* Returns the number of words that it put in the trace's `callchain`. */
size_t ptap_callchain_write(struct trace *trace);
/* Tells how a stack ends, where frame pointers led to its last frame and no further. */
enum ptap_stack_end ptap_callchain_judge(struct ptap_stacks *stacks);

/* unwind.c: adds the user frames of the trace's sample, from its registers and stack. */
enum ptap_stack_end ptap_unwind(struct ptap_stacks *stacks, const struct user_chain *chain);
/* Adds the frames of a chain alone, with the caller that a leaf function keeps in a register. */
enum ptap_stack_end ptap_unwind_chain(struct ptap_stacks *stacks, const struct user_chain *chain);

#endif
