/* From threads and addresses to a profile's frames. Each address is symbolized once. */
#ifndef PROFILE_MODEL_NAMER_H
#define PROFILE_MODEL_NAMER_H

#include "profile/model/frames.h"

/* The frames of one address, outermost first. There are several where functions were inlined. */
struct span {
    uint32_t first, count; /* In the namer's `ids`. */
};

/* One that is zeroed but for its first three members is empty. */
struct namer {
    struct frames *frames;
    uint32_t detail, threads; /* As in the options. */
    ARRAY(struct span) spans; /* By frame number. Those not named yet have a count of 0. */
    ARRAY(uint32_t) ids;
    struct map texts;      /* From a string that lasts to its kept copy. */
    struct map thread_ids; /* From a thread's key to its frame's id + 1. */
    const char *last_name;
    int last_thread;
    bool has_jit, has_jit_names;
};

int ptap_namer_name(struct namer *namer, struct ptap_stacks *stacks, uint32_t number,
                    struct ptap_error *error);

/* Gives the frame `number` of `stacks` its span, unless it has one. */
static inline int namer_ensure(struct namer *namer, struct ptap_stacks *stacks, uint32_t number,
                               struct ptap_error *error)
{
    const bool named = number < namer->spans.count && namer->spans.items[number].count > 0;
    return likely(named) ? 0 : ptap_namer_name(namer, stacks, number, error);
}

int ptap_namer_thread(struct namer *namer, const struct ptap_record *record, const char *name,
                      struct ptap_error *error);

/* Returns the id of the frame that stands for a record's thread, or a negative errno. */
static inline int namer_thread(struct namer *namer, const struct ptap_record *record,
                               const struct ptap_thread *thread, struct ptap_error *error)
{
    const bool merged = namer->threads == PTAP_THREADS_MERGED && thread->process_name;
    const char *name = merged ? thread->process_name : thread->name;
    if (likely(name && name == namer->last_name && namer->threads != PTAP_THREADS_APART))
        return namer->last_thread;
    namer->last_thread = ptap_namer_thread(namer, record, name, error);
    namer->last_name = namer->last_thread >= 0 ? name : NULL;
    return namer->last_thread;
}

void ptap_namer_free(struct namer *namer);

#endif
