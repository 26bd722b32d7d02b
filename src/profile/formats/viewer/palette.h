/* The colours of frames. */
#ifndef PROFILE_FORMATS_VIEWER_PALETTE_H
#define PROFILE_FORMATS_VIEWER_PALETTE_H

#include <perftap/profile.h>

/* In the order in which a timeline piles them up. */
enum palette_id {
    PALETTE_THREAD,
    PALETTE_USER,
    PALETTE_INLINED,
    PALETTE_JIT,
    PALETTE_KERNEL,
    PALETTE_CUT,
    PALETTE_NOT_SAMPLED,
    PALETTE_RUNNABLE,
    PALETTE_BLOCKED,
    PALETTE_DATA,
    PALETTE_COUNT
};

struct palette {
    const char *name; /* In the legend. The scripts know some by it. */
    const char *const *shades;
    size_t count;
};

const struct palette *ptap_palette(enum palette_id id);
enum palette_id ptap_palette_of(const struct ptap_profiled_frame *frame);
/* Returns an index of its palette's shades. A function has the same colour in every graph. */
size_t ptap_palette_shade(const struct ptap_profiled_frame *frame);

enum { CHANGE_STEPS = 4 };

/* How strong a change is, from -CHANGE_STEPS to CHANGE_STEPS. viewer/model/change.js agrees. */
int ptap_change_step(uint64_t before, uint64_t after);
/* Step 0 is for a change within the sampling error. */
const char *ptap_change_colour(int step);

#endif
