/*
 * From the frames and threads of a `struct ptap_stacks` to the rows of a model. A location gets its
 * row at once and its names later, so that the kernel's symbols can load meanwhile.
 */
#ifndef PROFILE_INGEST_NAMER_H
#define PROFILE_INGEST_NAMER_H

#include "profile/model/sample.h"

struct unnamed_location {
    uint32_t location, frame_number;
    bool is_in_kernel;
};

/* A namer that is zeroed but for its first two members is empty. */
struct namer {
    struct model *model;
    struct ptap_stacks *stacks;
    /* Where several recordings fill the model: from a hash of each location to its row + 1. */
    struct map *places;
    ARRAY(uint32_t) locations; /* By frame number: a location + 1, or 0. */
    ARRAY(struct unnamed_location) unnamed;
    struct map markers; /* From a synthetic frame's kept name to its location + 1. */
    struct map texts;   /* From a name that lasts as long as `stacks` to its kept copy. */
    struct map modules; /* From a `struct ptap_module` to its row + 1. */
    /* A function has many locations, and these spare most of them its look-up. */
    struct recent_function {
        const struct ptap_module *module;
        const char *function;
        uint64_t id, start;
        uint32_t row;
        bool is_inlined;
    } recent_functions[1024];
    struct model_thread last_thread; /* With the names that `stacks` gave, */
    uint32_t last_thread_row;        /* and its row + 1. */
};

/* These return a row's number, or NO_ROW when out of memory. */
uint32_t ptap_namer_add_location(struct namer *namer, uint32_t frame_number, bool is_in_kernel);
uint32_t ptap_namer_add_thread(struct namer *namer, struct model_thread thread);
/* The location of a synthetic frame, such as "[cut short]". */
uint32_t ptap_namer_marker(struct namer *namer, enum ptap_profiled_frame_kind kind,
                           const char *name);
/* The location of one of the kernel's functions, of which only the name is known. */
uint32_t ptap_namer_kernel_function(struct namer *namer, const char *name);

static inline uint32_t namer_location(struct namer *namer, uint32_t frame_number, bool is_in_kernel)
{
    const uint32_t known =
        frame_number < namer->locations.count ? namer->locations.items[frame_number] : 0;
    return likely(known) ? known - 1 : ptap_namer_add_location(namer, frame_number, is_in_kernel);
}

static inline __attribute__((always_inline)) uint32_t namer_thread(struct namer *namer,
                                                                   const struct sample *sample)
{
    const bool has_ids = namer->model->traits.has_thread_ids;
    const struct model_thread thread = {sample->names.name, sample->names.process_name,
                                        sample->labels, has_ids ? sample->pid : 0,
                                        has_ids ? sample->tid : 0};
    const struct model_thread *last = &namer->last_thread;
    const bool is_same = thread.name == last->name && thread.process_name == last->process_name &&
                         thread.labels == last->labels && thread.pid == last->pid &&
                         thread.tid == last->tid;
    return likely(is_same && namer->last_thread_row) ? namer->last_thread_row - 1
                                                     : ptap_namer_add_thread(namer, thread);
}

/* Names the last of the locations that have no names yet. There must be one. */
int ptap_namer_name_next(struct namer *namer, struct ptap_error *error);
/* Makes the kernel's locations the last to be named. False when out of memory. */
bool ptap_namer_postpone_kernel(struct namer *namer);

size_t ptap_namer_memory(const struct namer *namer);
/* Leaves it empty, for a model that starts afresh. */
void ptap_namer_clear(struct namer *namer);

#endif
