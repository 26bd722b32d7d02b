#include "profile/formats/viewer/palette.h"
#include "profile/model/table.h"

static const char *const greys[] = {"#e3dace", "#dcd2c3"};
static const char *const oranges[] = {"#f9a857", "#f68f58", "#fbbd5c", "#f47d5b",
                                      "#fccd6b", "#f79b4f", "#f8b273", "#f5896a"};
static const char *const creams[] = {"#fbdfa6", "#fad5a5", "#fce6b4"};
static const char *const greens[] = {"#93d18a", "#82c784", "#a6da8e", "#8bcf9b", "#b0de9c"};
static const char *const blues[] = {"#8cbfec", "#7ab2e6", "#9ecbf1", "#86b6df", "#a6cdf5"};
static const char *const violet[] = {"#c3a6ee"};
static const char *const mauve[] = {"#d9b3cf"};
static const char *const teal[] = {"#62cdc4"};
static const char *const sand[] = {"#d8cf82"};
static const char *const slate[] = {"#b4bfcb"};

const struct palette *ptap_palette(enum palette_id id)
{
    static const struct palette palettes[PALETTE_COUNT] = {
        [PALETTE_THREAD] = {"thread", greys, COUNT_OF(greys)},
        [PALETTE_USER] = {"user", oranges, COUNT_OF(oranges)},
        [PALETTE_INLINED] = {"inlined", creams, COUNT_OF(creams)},
        [PALETTE_JIT] = {"JIT", greens, COUNT_OF(greens)},
        [PALETTE_KERNEL] = {"kernel", blues, COUNT_OF(blues)},
        [PALETTE_CUT] = {"cut short", violet, COUNT_OF(violet)},
        [PALETTE_NOT_SAMPLED] = {"not sampled", mauve, COUNT_OF(mauve)},
        [PALETTE_RUNNABLE] = {"runnable", teal, COUNT_OF(teal)},
        [PALETTE_BLOCKED] = {"blocked", slate, COUNT_OF(slate)},
        [PALETTE_DATA] = {"data", sand, COUNT_OF(sand)},
    };
    return &palettes[id];
}

enum palette_id ptap_palette_of(const struct ptap_profiled_frame *frame)
{
    static const enum palette_id of_kind[] = {
        [PTAP_PROFILE_FRAME_THREAD] = PALETTE_THREAD,
        [PTAP_PROFILE_FRAME_CUT] = PALETTE_CUT,
        [PTAP_PROFILE_FRAME_USER] = PALETTE_USER,
        [PTAP_PROFILE_FRAME_KERNEL] = PALETTE_KERNEL,
        [PTAP_PROFILE_FRAME_JIT] = PALETTE_JIT,
        [PTAP_PROFILE_FRAME_BLOCKED] = PALETTE_BLOCKED,
        [PTAP_PROFILE_FRAME_RUNNABLE] = PALETTE_RUNNABLE,
        [PTAP_PROFILE_FRAME_NOT_SAMPLED] = PALETTE_NOT_SAMPLED,
        [PTAP_PROFILE_FRAME_DATA] = PALETTE_DATA,
    };
    return frame->inlined && frame->kind == PTAP_PROFILE_FRAME_USER ? PALETTE_INLINED
                                                                    : of_kind[frame->kind];
}

size_t ptap_palette_shade(const struct ptap_profiled_frame *frame)
{
    return (size_t)(ptap_hash_bytes(0, frame->name, strlen(frame->name)) %
                    ptap_palette(ptap_palette_of(frame))->count);
}

int ptap_change_step(uint64_t before, uint64_t after)
{
    const double ratio =
        (double)(MAX(before, after) - MIN(before, after)) / (double)MAX(before, after);
    return (after > before ? 1 : -1) * (1 + (ratio >= 0.1) + (ratio >= 0.25) + (ratio >= 0.5));
}

const char *ptap_change_colour(int step)
{
    static const char *const colours[2 * CHANGE_STEPS + 1] = {
        "#5c9fe3", "#83b6ea", "#a6cbf1", "#c8dff6", "#e3ddd4",
        "#f8d0c6", "#f6b0a1", "#f28f7d", "#ec6f5e",
    };
    return colours[CHANGE_STEPS + step];
}
