#include "profile/formats/viewer/box_changes.h"

enum { ROOT_PATH = 0 };

static uint64_t key_of_step(uint32_t parent, uint32_t pair)
{
    return ((uint64_t)parent + 1) << 32 | pair;
}

/* Fills `steps`, which leads from a path and a pair to the next path. */
static bool add_paths(struct box_changes *changes, struct map *steps,
                      const struct comparison *comparison, const struct call_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        struct changed_path path = {NO_ROW, NO_ROW};
        if (i > 0) {
            path.pair = comparison->pair_of[AFTER][node->frame];
            path.parent = changes->path_of[i - 1];
            for (uint32_t depth = node[-1].depth; depth >= node->depth; depth--)
                path.parent = changes->paths.items[path.parent].parent;
        }
        const uint32_t row =
            table_add(&changes->paths, &path, offsetof(struct changed_path, weights));
        if (row == NO_ROW ||
            (i > 0 && !ptap_map_put(steps, key_of_step(path.parent, path.pair), row)))
            return false;
        changes->path_of[i] = row;
    }
    return true;
}

static void weigh_paths(struct box_changes *changes, const struct map *steps,
                        const struct comparison *comparison, enum side side, bool inverted)
{
    const struct tally *tally = comparison->sides[side].tally;
    for (size_t i = 0; i < tally->stacks.count; i++) {
        const struct stack *stack = &tally->stacks.items[i];
        const size_t depth = stack->view.depth;
        uint32_t path = ROOT_PATH;
        for (size_t level = 0; level == 0 || path != ROOT_PATH; level++) {
            changes->paths.items[path].weights[side] += stack_weight(tally, stack);
            if (level == depth)
                break;
            const uint32_t frame = stack->ids[inverted ? depth - 1 - level : level];
            path = (uint32_t)map_get(steps, key_of_step(path, comparison->pair_of[side][frame]));
        }
    }
}

int ptap_box_changes_find(struct box_changes *changes, const struct comparison *comparison,
                          const struct call_tree *tree, bool inverted, struct ptap_error *error)
{
    struct map steps = {0};
    *changes = (struct box_changes){.path_of = calloc(tree->nodes.count + 1, sizeof(uint32_t))};
    const bool fits = changes->path_of && add_paths(changes, &steps, comparison, tree);
    for (enum side side = 0; fits && tree->nodes.count > 0 && side < SIDES; side++)
        weigh_paths(changes, &steps, comparison, side, inverted);
    ptap_map_free(&steps);
    return fits ? 0 : fail_memory(error);
}

void ptap_box_changes_free(struct box_changes *changes)
{
    table_free(&changes->paths);
    free(changes->path_of);
}
