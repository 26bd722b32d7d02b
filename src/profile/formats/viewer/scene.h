/*
 * What a flame graph or a page shows: one profile, or two that are compared, as one whole tree of
 * stacks whose first frames are the threads.
 */
#ifndef PROFILE_FORMATS_VIEWER_SCENE_H
#define PROFILE_FORMATS_VIEWER_SCENE_H

#include "profile/diff/comparison.h"

enum { ROOT_FUNCTION = 0, ROOT_STACK = 0 };

struct scene_side {
    const struct output *output;
    uint32_t
        *function_of;   /* For each of its tally's frames, or ROOT_FUNCTION if no stack has it. */
    uint32_t *stack_of; /* For each of its model's entries, or NO_ROW if that is left out. */
};

struct scene {
    struct scene_side sides[SIDES];
    size_t side_count;
    const struct output *output;    /* The last side's, which has the file and the style. */
    const struct diff_output *diff; /* NULL for one profile. */
    char title[SUMMARY_SIZE];

    /* The scripts call each frame a function, whatever the view's detail. */
    ARRAY(const struct ptap_profiled_frame *) functions;
    /* In preorder. A `frame` is an index of `functions`. */
    struct frame_node *stacks;
    size_t stack_count;
};

typedef int scene_writer(const struct scene *scene, struct ptap_error *error);

/* These make a scene, and have `write` write it. */
int ptap_scene_write(const struct output *output, scene_writer *write, struct ptap_error *error);
int ptap_scene_write_changes(const struct diff_output *diff, scene_writer *write,
                             struct ptap_error *error);

#endif
