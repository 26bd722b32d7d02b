/* The runtimes that can describe the code that they make, and how each is told to. */
#ifndef STACKS_RUNTIMES_RUNTIMES_H
#define STACKS_RUNTIMES_RUNTIMES_H

#include "base/notes.h"

enum runtime {
    RUNTIME_NONE,
    RUNTIME_OLD_PYTHON,
    RUNTIME_PYTHON,
    RUNTIME_NODE,
    RUNTIME_DOTNET,
    RUNTIME_JAVA,
    RUNTIME_OPENJ9, /* It has a libjvm.so too, but is not asked as HotSpot is. */
    RUNTIME_COUNT,
};

struct runtime_kind {
    const char *name;
    const char *files[6];         /* Patterns for its program, or its library without the "lib". */
    const char *variable, *value; /* What makes it describe its code. NULL if nothing does. */
    bool is_list;                 /* The variable holds options, to which `value` can be added. */
    /* A pattern for the files of code that it compiled beforehand, and what stops their use. That
     * code keeps frame pointers, and the runtime does not describe it. */
    const char *precompiled, *without_precompiled;
};

const struct runtime_kind *ptap_runtime_kind(enum runtime runtime);
enum runtime ptap_runtime_of_file(const char *path);
bool ptap_runtime_precompiled(enum runtime runtime, const char *path);

/* A process's part. A zeroed one has no runtime. */
struct process_runtime {
    uint8_t kind;           /* The last in `enum runtime` of those that it has mapped. */
    uint32_t forked_from;   /* Its parent, if it has not called exec since. */
    uint64_t stacks;        /* Those that went through the runtime or its code. */
    struct jvm_asking *jvm; /* In a recorder, once it means to ask for the map. */
};

/* Counts of stacks, to tell which runtimes are worth a note. */
struct runtime_tally {
    uint64_t stacks;
    uint64_t undescribed[RUNTIME_COUNT]; /* Of processes that have ended. */
    uint64_t in_precompiled[RUNTIME_COUNT];
    uint64_t in_java, cut_in_java;
};

struct process;
struct ptap_stacks;

/* advice.c: counts the stack that was just made, of a process that has a runtime. */
void ptap_runtime_count_stack(struct ptap_stacks *stacks);
/* Call it before a process's code is forgotten. */
void ptap_runtime_leave(struct runtime_tally *tally, struct process *process);
/* Notes each runtime that had a share of the stacks and no names. Returns how many, or fails. */
int ptap_runtimes_advise(const struct ptap_stacks *stacks, struct notes *notes,
                         struct ptap_error *error);

/*
 * jvm_maps.c: has each JVM that is being sampled write its perf map now and then, and keeps the new
 * names. The first never waits, and is to be called a few times a second. The second asks all that
 * have run since they were last asked, and waits for them. They fail only for memory.
 */
int ptap_jvms_tend(struct ptap_stacks *stacks);
int ptap_jvms_settle(struct ptap_stacks *stacks);
void ptap_jvm_asking_free(struct jvm_asking *asking);

#endif
