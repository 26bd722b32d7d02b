/*
 * The handle joins four parts: processes and their mappings (process/), a cache of binaries that
 * handles may share (binary/), the unwinder's state (unwind/), and names, from binaries (symbols/)
 * or from the recording itself (kept/).
 */
#ifndef STACKS_STACKS_H
#define STACKS_STACKS_H

#include "base/error.h"
#include "base/limits.h"
#include "base/notes.h"
#include "stacks/binary/cache.h"
#include "stacks/binary/fetch.h"
#include "stacks/binary/locate.h"
#include "stacks/kept/keeper.h"
#include "stacks/process/kernel.h"
#include "stacks/process/sites.h"
#include "stacks/symbols/frames.h"
#include "stacks/symbols/jit.h"
#include "stacks/unwind/joins.h"
#include "stacks/unwind/trace.h"

/* When a recording was made, in nanoseconds since 1970, to tell which files changed later. */
struct recording_dates {
    uint64_t start, clock_at_start; /* The second is by the records' clock. 0 if unknown. */
    uint64_t written;               /* No record is later. 0 if unknown. */
};

struct ptap_stacks {
    const struct arch *arch; /* The kernel's, or NULL if it cannot be unwound. */
    bool knows_byte_order;
    bool is_live, wants_lines, wants_inlines, wants_data;
    bool has_own_arch, has_own_release, has_other_release;
    const char *sysroot; /* "" for none. */
    const char *kallsyms;
    ARRAY(const char *) debug_dirs;
    uint32_t uid;
    struct recording_dates dates;
    bool needs_unwind_tables; /* Its samples have copies of stacks. */
    bool ignores_user_chains; /* Readers will lack the kernel's walk through user code. */
    bool ran_out_of_memory;   /* A binary may be half read, so later answers could be wrong. */

    struct arena store;
    struct notes notes;
    struct ptap_error note; /* The one being written. */

    struct processes processes;
    struct kernel kernel;
    struct modules modules;
    struct module *unknown, *anonymous;
    struct sites sites;
    struct ptap_thread thread;

    struct cache_user binaries;
    struct fetcher fetcher;

    struct map functions; /* The pointer to a symbol's name, to its demangled name. */
    struct kept_names kept;
    struct keeper keeper;

    struct joins joins;
    struct trace trace;
    struct shortcut shortcuts[1 << SHORTCUT_BITS];
};

#define add_note(stacks, code, reason, ...) \
    (ptap_error_set(&(stacks)->note, code, reason, 0, __VA_ARGS__), \
     ptap_notes_add(&(stacks)->notes, &(stacks)->note, NULL))

/* Opens a handle with the places and the binaries of a recorder's, which knows no process yet. */
int ptap_stacks_open_like(struct ptap_stacks **stacks, const struct ptap_stacks *other,
                          struct ptap_error *error);
/* About how many bytes it holds, but for binaries and JIT files, which have limits of their own. */
size_t ptap_stacks_memory(const struct ptap_stacks *stacks);
/* Gets the thread of a sample. */
int ptap_stacks_find_thread(struct ptap_stacks *stacks, const struct ptap_record *record,
                            struct thread **thread, struct ptap_error *error);

/* The same without a look-up, or NULL unless it is the last one again and nothing else is due. */
static inline struct thread *stacks_latest_thread(const struct ptap_stacks *stacks,
                                                  const struct ptap_record *record)
{
    struct thread *thread = stacks->processes.latest;
    return thread && thread->tid == record->tid && thread->process->pid == record->pid &&
                   !kept_is_behind(&stacks->kept, record->time)
               ? thread
               : NULL;
}

/* Likewise for ptap_stacks_thread(). False if that must be called. */
static inline bool stacks_latest_names(const struct ptap_stacks *stacks,
                                       const struct ptap_record *record, struct ptap_thread *names)
{
    const struct thread *thread = stacks_latest_thread(stacks, record);
    if (!thread || !thread->name || thread->process->jit ||
        thread->process->generation < stacks->kernel.generation)
        return false;
    *names = (struct ptap_thread){thread->name, thread->process->name, thread->process->generation};
    return true;
}

/* Where no frame number is given out, as in a recorder, sites only save work, and need not pile up.
 */
static inline void sites_prepare(struct ptap_stacks *stacks, bool wants_frames)
{
    enum { MOST_PRIVATE_SITES = 1 << 17 };
    if (wants_frames)
        stacks->sites.are_known_outside = true;
    else if (unlikely(stacks->sites.count > MOST_PRIVATE_SITES) && !stacks->sites.are_known_outside)
        ptap_sites_forget(stacks);
}

#endif
