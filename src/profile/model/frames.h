/* The distinct frames of a profile, numbered so that a stack is an array of small integers. */
#ifndef PROFILE_MODEL_FRAMES_H
#define PROFILE_MODEL_FRAMES_H

#include "profile/model/intern.h"

#include <perftap/profile.h>

/* Its bytes are its identity, so it has no padding and its strings are interned. */
struct frame {
    struct ptap_profiled_frame view;
    const char *build_id; /* In hex, or "". */
    size_t label_size;
};

/* A zeroed one is empty. */
struct frames {
    struct intern strings, frames;
};

static inline size_t frames_count(const struct frames *frames)
{
    return frames->frames.list.count;
}

static inline const struct frame *frame_at(const struct frames *frames, uint32_t id)
{
    return frames->frames.list.items[id].bytes;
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

/* Keeps a printable copy of `text`, which may hold any bytes. Equal copies have equal pointers. */
int ptap_frames_keep(struct frames *frames, const char **kept, const char *text,
                     struct ptap_error *error);

/* The same for text that is formatted as by printf(). */
int ptap_frames_format(struct frames *frames, const char **kept, struct ptap_error *error,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/*
 * Returns the id of `frame`, or a negative errno. Its strings are kept ones, constants, or NULL,
 * which stands for "", and in a label for the name.
 */
int ptap_frames_add(struct frames *frames, struct frame frame, struct ptap_error *error);

void ptap_frames_free(struct frames *frames);

#endif
