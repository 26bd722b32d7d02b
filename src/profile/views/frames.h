/*
 * The frames of a view: a model's functions, lines, addresses or modules, and its threads, each
 * with a label. They are numbered, so that a stack is an array of small integers.
 */
#ifndef PROFILE_VIEWS_FRAMES_H
#define PROFILE_VIEWS_FRAMES_H

#include "profile/views/view.h"

struct frame {
    struct {
        uint64_t place;    /* A line, an offset, a module, or a thread's ids. */
        const char *text;  /* A source file, or a thread's name. */
        uint32_t function; /* In the model, or NO_ROW for a thread or a module. */
    } key;
    struct ptap_profiled_frame view;
    const char *build_id; /* In hex, or "". */
    uint32_t label_size;
    bool label_has_semicolon;
    const struct model_thread *thread; /* With `splits_by_labels`, one that has labels, or NULL. */
};

/* It is empty if it is zeroed but for its first four members. */
struct frames {
    const struct model *model;
    uint32_t detail, threads; /* As in the options. */
    bool splits_by_labels;
    TABLE(struct frame) frames;
    /* The frame for each such row of the model, or NO_ROW until it is made. */
    ARRAY(uint32_t) of_line, of_thread, of_function;
    struct arena strings;

    /* function_labels.c */
    ARRAY(const char *) labels; /* By function. */
    struct map label_owners;
};

static inline size_t frames_count(const struct frames *frames)
{
    return frames->frames.count;
}

static inline const struct frame *frame_at(const struct frames *frames, uint32_t id)
{
    return &frames->frames.items[id];
}

/* Returns the `line_count` frames of a location, outermost first. */
static inline const uint32_t *frames_of_location(const struct frames *frames,
                                                 const struct model_location *location)
{
    return frames->of_line.items + location->first_line;
}

/* By module, a run of frames in one module is one frame. */
static inline bool frame_repeats(const struct frames *frames, uint32_t caller, uint32_t callee)
{
    return frames->detail == PTAP_BY_MODULE && caller == callee;
}

/* Returns how many outer frames two stacks have in common. */
static inline size_t shared_depth(const uint32_t *left, size_t left_depth, const uint32_t *right,
                                  size_t right_depth)
{
    size_t depth = 0;
    while (depth < MIN(left_depth, right_depth) && left[depth] == right[depth])
        depth++;
    return depth;
}

/* Makes the frames of all the model's threads and locations, which must have their names. */
int ptap_frames_make(struct frames *frames, struct ptap_error *error);
/* Makes those of one sample that are new, for a model that is still growing. */
int ptap_frames_extend(struct frames *frames, const uint32_t *locations, size_t count,
                       struct ptap_error *error);

size_t ptap_frames_memory(const struct frames *frames);
void ptap_frames_free(struct frames *frames);

/* function_labels.c: labels the model's functions that are new. False when out of memory. */
bool ptap_label_functions(struct frames *frames);

#endif
