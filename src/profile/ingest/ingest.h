/* The sink that makes records into a model, or else hands each sample to a format. */
#ifndef PROFILE_INGEST_INGEST_H
#define PROFILE_INGEST_INGEST_H

#include "file/sink.h"
#include "profile/ingest/deferred.h"
#include "profile/ingest/group_values.h"
#include "profile/ingest/namer.h"
#include "profile/ingest/selection.h"
#include "profile/ingest/thread_labels.h"
#include "profile/ingest/times.h"
#include "stacks/process/detachments.h"

struct recent;

struct path_step {
    uint32_t location, node;
};

struct ingest {
    struct sink sink;
    struct model *model;
    struct ptap_stacks *stacks;
    bool no_kernel;
    uint32_t data_detail; /* The options' `detail` if that is one of data, or else 0. */

    /* If it is set, it gets each sample, and the model gets no stacks. */
    located_visitor *visit;
    void *context;
    /* Whoever feeds the sink may set these. */
    struct ptap_tracepoints *tracepoints;
    size_t source_memory;
    uint64_t time_shift; /* Added to a record's time, gives that on the model's clock. */

    struct selection selection;
    struct group_values group_values;
    struct deferred deferred;
    struct namer namer;
    struct detachments detachments;
    struct thread_labels labels;
    struct times times;
    size_t events_measured;

    /* weigh.c */
    struct recent *recent;
    ARRAY(uint32_t) locations;         /* Of the sample at hand, outermost first. */
    ARRAY(struct path_step) last_path; /* The last stack that was added, outermost first. */
    size_t unchecked_frames;
};

/*
 * `ingest` is zeroed, never moves, and needs closing even if this fails. `stacks` says where the
 * records were made, and is used in place of `options->stacks`.
 */
int ptap_ingest_open(struct ingest *ingest, struct model *model,
                     const struct ptap_profile_options *options,
                     const struct ptap_stacks_options *stacks, struct ptap_error *error);
void ptap_ingest_close(struct ingest *ingest);

enum { MOST_SAMPLES_AT_ONCE = 64 };

/* Takes samples as the sink does, but faster, since it can look ahead. */
int ptap_ingest_take_samples(struct ingest *ingest, const struct ptap_record *const *records,
                             size_t count, struct ptap_error *error);

/* Names every location so far, so that the model can be read. The finish does it too. */
int ptap_ingest_settle(struct ingest *ingest, struct ptap_error *error);
/* Moves the settled model to `taken`, and goes on with an empty one. */
void ptap_ingest_take_model(struct ingest *ingest, struct model *taken);

/* Fails if what the ingest holds, with `more` bytes, is past the limit of a profile. */
int ptap_ingest_check_memory(const struct ingest *ingest, size_t more, struct ptap_error *error);

/* Time that no sample stands for. It holds no row's number, so it may outlast a model. */
struct time_span {
    uint32_t pid, tid;
    struct ptap_thread names; /* As ptap_stacks_thread() gave them. */
    uint64_t start, end;
    uint64_t amount; /* The nanoseconds to count, which may be a part of those from start to end. */
    /* Its innermost frame. PTAP_PROFILE_FRAME_NOT_SAMPLED is CPU time, and the others waiting. */
    enum ptap_profiled_frame_kind kind;
    const char *name;
    const struct ptap_stack *stack; /* The frames around that one, or NULL. */
    /* The kernel's functions between the two, from the innermost on. Each ends in a NUL. */
    const char *kernel_names;
    size_t kernel_names_size;
};

/* Adds as much of a span as passes the filters, and lowers its `amount` to that. */
int ptap_ingest_add_time(struct ingest *ingest, struct time_span *span, struct ptap_error *error);

#endif
