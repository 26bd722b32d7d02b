/*
 * Collects the names of the code that a recorder's samples touch, while that code can still be
 * read, and gives them as records. Those must reach a reader before the samples that they name.
 */
#ifndef STACKS_KEPT_KEEPER_H
#define STACKS_KEPT_KEEPER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "stacks/ranges.h"

#include <perftap/stacks.h>

struct found_function {
    uint64_t start, size; /* As the offsets of frames. */
    size_t names;         /* Where its symbol and file are in the keeper's `names`. */
    uint32_t names_size;
    uint32_t module; /* Its number. */
};

/* The keeper's part of a process. */
struct sampled_jit {
    uint64_t first_time, last_time; /* Of its samples in JIT code. */
    struct ranges named, unnamed;   /* The addresses of those samples, a byte each. */
    struct ranges told;             /* The names that a reader will have for it by now. */
    size_t loads_seen;
    struct sampled_jit *next, **link;
    struct process *process;
};

struct entry_queue {
    struct buffer bytes;
    size_t given; /* How many of them records have taken. */
};

/* A zeroed one keeps nothing. */
struct keeper {
    bool is_on, is_full;
    size_t sites_seen;
    uint64_t sites_epoch;
    struct map modules; /* By their pointers, to their numbers. */
    struct map told;    /* A hash of each function's module and start, to 1. */
    ARRAY(struct kernel_place {
        struct module *module;
        uint64_t address;
    }) kernel_places; /* They wait for the kernel to list its symbols. */
    ARRAY(struct found_function) functions;
    struct buffer names;
    struct sampled_jit *jits;
    size_t jit_range_count;

    struct buffer body; /* Of the entry that is being made. */
    struct entry_queue entries, late;
    struct buffer record;
    size_t entry_count, size;
};

struct ptap_stacks;
struct module;
struct process;

/* All of these fail only for memory, and do nothing unless the keeper `is_on`. */

/* Takes the names of the stack that was just made. */
int ptap_keeper_take_stack(struct ptap_stacks *stacks);
/* Tells readers of a module before they meet it, as a later version of a file needs. */
int ptap_keeper_announce(struct ptap_stacks *stacks, struct module *module);
/* Reads what runtimes have written since, which may name earlier samples. NULL is each process. */
int ptap_keeper_catch_up(struct ptap_stacks *stacks, struct process *process);

static inline bool keeper_has_names(const struct keeper *keeper)
{
    return keeper->entries.bytes.count + keeper->late.bytes.count + keeper->functions.count +
               keeper->kernel_places.count >
           0;
}

/* Gets the next record of names, which lasts until the next call. Returns 0 if there is none. */
int ptap_keeper_next_record(struct ptap_stacks *stacks, const void **record);

/*
 * Forgets what has been told, so that the records from here on need none of the earlier ones. Call
 * it where a recording is cut, once the last record has been taken.
 */
int ptap_keeper_start_over(struct ptap_stacks *stacks);
void ptap_keeper_free(struct keeper *keeper);

/* For the files of this folder: makes `body` an entry, and empties it. */
void ptap_keeper_end_entry(struct keeper *keeper, unsigned tag, bool is_late);
/* Counts an entry against the limits, and returns 1 if there is room for it. */
int ptap_keeper_make_room(struct ptap_stacks *stacks, size_t size);
int ptap_keeper_take_jit_frame(struct ptap_stacks *stacks, uint64_t address);
void ptap_sampled_jit_close(struct sampled_jit *jit);
int ptap_keeper_name_kernel(struct ptap_stacks *stacks);

#endif
