/* A sample on its way into a model, or to a format that writes each one. */
#ifndef PROFILE_MODEL_SAMPLE_H
#define PROFILE_MODEL_SAMPLE_H

#include "profile/model/model.h"

/* A record with the values of a group is a sample for each. A span of time counts as one too. */
struct sample {
    const struct ptap_record *record; /* NULL for a span of time that no sample stands for. */
    uint64_t time, duration;          /* As in a `struct model_moment`. */
    struct weights weights;
    uint32_t pid, tid;
    struct ptap_thread names;       /* Of its thread at the time. */
    const char *labels;             /* Likewise, as ptap_thread_labels_of() gives them, or NULL. */
    uint32_t event_index;           /* In the recording, or PTAP_NO_EVENT. */
    uint32_t event, thread;         /* Their rows in the model. */
    uint32_t data;                  /* The location for what it accessed, + 1; or 0. */
    const struct ptap_stack *stack; /* NULL until it is unwound, and for a span that has none. */
};

/* A sample with all that a format needs to write it. It lasts until the next. */
struct located_sample {
    const struct sample *sample;
    const char *event_name;    /* On a hybrid CPU, that of its own part of the event. */
    const uint32_t *locations; /* Outermost first, with the synthetic ones. */
    size_t depth;
    size_t left_out; /* So many of the stack's first frames are not among the locations. */
    struct ptap_tracepoints *tracepoints; /* For its fields, if it is a tracepoint's. */
};

typedef int located_visitor(const struct located_sample *sample, void *context,
                            struct ptap_error *error);

#endif
