/* The names that a recording keeps, as a handle that is fed its records learns them. */
#ifndef STACKS_KEPT_KEPT_H
#define STACKS_KEPT_KEPT_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/heap.h"
#include "stacks/ranges.h"

#include <perftap/stacks.h>

struct kept_function {
    const char *symbol;
    const char *file; /* The source file of a static function, or NULL. */
};

/* The part of a module. Its ranges go by the offsets of frames. */
struct kept_module {
    bool is_known;         /* The recorder could read the module's code, and kept its names. */
    struct ranges named;   /* To a `struct kept_function`. */
    struct ranges unnamed; /* Functions that only the unwind tables told of. */
    struct ranges code;    /* To addresses, as a binary's `code`. */
};

struct kept_jit_code {
    uint64_t time, start, size;
    const char *symbol;
    uint32_t pid;
};

struct kept_names {
    struct map modules;             /* By their numbers in the recording. */
    ARRAY(struct heap_item) coming; /* Each a `struct kept_jit_code` whose time is yet to come. */
    ARRAY(struct kept_jit_code *) jit_code; /* By the `value` of those items. */
    size_t range_count;
    size_t entry_count, size;
};

struct ptap_stacks;

/* Reads entries, from a record or the feature. Damage gives a note, and only memory a failure. */
int ptap_kept_read(struct ptap_stacks *stacks, struct cursor entries);
int ptap_kept_follow(struct ptap_stacks *stacks, const struct ptap_record *record);

/* Gives processes the JIT code that they had by a time. */
int ptap_kept_advance(struct ptap_stacks *stacks, uint64_t time);

static inline bool kept_is_behind(const struct kept_names *kept, uint64_t time)
{
    return kept->coming.count > 0 && kept->coming.items[0].key <= time;
}

void ptap_kept_module_free(struct kept_module *module);
void ptap_kept_free(struct kept_names *kept);

#endif
