#include "profile/model/tally.h"

#include <stdlib.h>

int ptap_tally_find(struct tally *tally, const uint32_t *key, size_t depth,
                    struct ptap_error *error)
{
    if (!array_reserve(&tally->stacks, tally->stacks.count + 1))
        return fail_memory(error);
    const int index = ptap_intern(&tally->keys, key, (depth + 1) * sizeof *key, error);
    if (index >= 0 && (size_t)index == tally->stacks.count) {
        const uint32_t *kept = tally->keys.list.items[index].bytes;
        tally->stacks.items[tally->stacks.count++] =
            (struct stack){.view.depth = depth, .ids = kept + 1, .frames = tally->frames};
    }
    return index;
}

static int compare_frames(const void *left, const void *right, void *frames)
{
    const uint32_t left_id = load_u32(left), right_id = load_u32(right);
    const int order =
        strcmp(frame_at(frames, left_id)->view.label, frame_at(frames, right_id)->view.label);
    return order != 0 ? order : (left_id > right_id) - (left_id < right_id);
}

static int rank_frames(struct tally *tally, struct ptap_error *error)
{
    const uint32_t count = (uint32_t)frames_count(tally->frames);
    uint32_t *order = calloc(count, sizeof *order);
    tally->ranks = calloc(count, sizeof *tally->ranks);
    if (!order || !tally->ranks) {
        free(order);
        return fail_memory(error);
    }
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, compare_frames, (void *)tally->frames);
    for (uint32_t rank = 0; rank < count; rank++)
        tally->ranks[order[rank]] = rank;
    free(order);
    return 0;
}

static int compare_stacks(const void *left_item, const void *right_item, void *context)
{
    const struct stack *left = left_item, *right = right_item;
    const uint32_t *ranks = context;
    const size_t shared = shared_depth(left->ids, left->view.depth, right->ids, right->view.depth);
    if (shared < left->view.depth && shared < right->view.depth)
        return ranks[left->ids[shared]] < ranks[right->ids[shared]] ? -1 : 1;
    return (left->view.depth > shared) - (right->view.depth > shared);
}

int ptap_tally_finish(struct tally *tally, uint32_t event, struct ptap_error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < tally->stacks.count; i++)
        if (tally->stacks.items[i].ids[-1] == event)
            tally->stacks.items[kept++] = tally->stacks.items[i];
    tally->stacks.count = kept;
    if (kept == 0)
        return 0;
    const int result = rank_frames(tally, error);
    if (result < 0)
        return result;
    qsort_r(tally->stacks.items, kept, sizeof *tally->stacks.items, compare_stacks, tally->ranks);
    return 0;
}

void ptap_tally_free(struct tally *tally)
{
    free(tally->stacks.items);
    free(tally->ranks);
    ptap_intern_free(&tally->keys);
}
