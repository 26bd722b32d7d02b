#include "profile/formats/viewer/scene.h"

/* The stack that one of a tally's nodes last became, and under which thread's. */
struct graft {
    uint32_t base, stack;
};

struct scene_builder {
    struct scene *scene;
    struct scene_side *side;
    TABLE(struct frame_node) tree;
    struct graft *grafts; /* By the side's nodes. */
    ARRAY(uint32_t) path;
    uint32_t *function_of_pair;
};

static uint32_t function_for(struct scene_builder *builder, uint32_t frame)
{
    struct scene *scene = builder->scene;
    uint32_t *function = &builder->side->function_of[frame];
    if (*function != ROOT_FUNCTION)
        return *function;
    const struct ptap_profiled_frame *view =
        &frame_at(&builder->side->output->tally->frames, frame)->view;
    uint32_t *shared = function;
    if (scene->diff) {
        const uint32_t pair = scene->diff->comparison->pair_of[builder->side - scene->sides][frame];
        view = &scene->diff->comparison->pairs.items[pair].view;
        shared = &builder->function_of_pair[pair];
    }
    if (*shared == ROOT_FUNCTION) {
        if (!array_push(&scene->functions, view))
            return NO_ROW;
        *shared = (uint32_t)scene->functions.count - 1;
    }
    return *function = *shared;
}

static uint32_t add_stack(struct scene_builder *builder, uint32_t parent, uint32_t frame)
{
    const struct frame_node node = {parent, function_for(builder, frame)};
    return node.frame == NO_ROW ? NO_ROW : table_add(&builder->tree, &node, sizeof node);
}

/* Returns the stack of a thread's frame and one of the tally's nodes. NO_ROW is out of memory. */
static uint32_t graft(struct scene_builder *builder, uint32_t thread, uint32_t node)
{
    const struct frame_node *nodes = builder->side->output->tally->tree.items;
    const uint32_t base = add_stack(builder, ROOT_STACK, thread);
    builder->path.count = 0;
    for (; node != NO_ROW && builder->grafts[node].base != base; node = nodes[node].parent)
        if (!array_push(&builder->path, node))
            return NO_ROW;
    uint32_t stack = node == NO_ROW ? base : builder->grafts[node].stack;
    while (stack != NO_ROW && builder->path.count > 0) {
        node = builder->path.items[--builder->path.count];
        stack = add_stack(builder, stack, nodes[node].frame);
        builder->grafts[node] = (struct graft){base, stack};
    }
    return stack;
}

static bool add_side(struct scene_builder *builder, struct scene_side *side)
{
    const struct tally *tally = side->output->tally;
    const struct model *model = tally->model;
    builder->side = side;
    builder->grafts = calloc(tally->tree.count + 1, sizeof *builder->grafts);
    side->function_of = calloc(frames_count(&tally->frames) + 1, sizeof *side->function_of);
    side->stack_of = calloc(model->entries.count + 1, sizeof *side->stack_of);
    bool fits = builder->grafts && side->function_of && side->stack_of;
    for (size_t i = 0; fits && i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        const uint32_t node = tally->node_of[entry->node];
        side->stack_of[i] =
            node == NO_ROW ? NO_ROW
                           : graft(builder, tally->frames.of_thread.items[entry->thread], node);
        fits = node == NO_ROW || side->stack_of[i] != NO_ROW;
    }
    free(builder->grafts);
    return fits;
}

static bool put_in_preorder(struct scene *scene, const struct frame_node *nodes, size_t count)
{
    /* `next` has each node's number of descendants, until it has the place of its next child. */
    uint32_t *places = calloc(count, sizeof *places), *next = calloc(count, sizeof *next);
    const bool fits = places && next && (scene->stacks = calloc(count, sizeof *scene->stacks));
    if (fits) {
        scene->stack_count = count;
        for (size_t i = count - 1; i > ROOT_STACK; i--)
            next[nodes[i].parent] += next[i] + 1;
        next[ROOT_STACK] = 1;
        for (size_t i = 1; i < count; i++) {
            places[i] = next[nodes[i].parent];
            next[nodes[i].parent] += next[i] + 1;
            next[i] = places[i] + 1;
            scene->stacks[places[i]] = (struct frame_node){places[nodes[i].parent], nodes[i].frame};
        }
        for (struct scene_side *side = scene->sides; side < scene->sides + scene->side_count;
             side++)
            for (size_t i = 0; i < side->output->model->entries.count; i++)
                if (side->stack_of[i] != NO_ROW)
                    side->stack_of[i] = places[side->stack_of[i]];
    }
    free(places);
    free(next);
    return fits;
}

static bool fill_scene(struct scene *scene)
{
    static const struct ptap_profiled_frame root = {.label = "all", .name = "all", .module = ""};
    const size_t pairs = scene->diff ? scene->diff->comparison->pairs.count : 0;
    struct scene_builder builder = {scene, .function_of_pair = calloc(pairs + 1, sizeof(uint32_t))};
    const struct frame_node first = {NO_ROW, ROOT_FUNCTION};
    bool fits = builder.function_of_pair && array_push(&scene->functions, &root) &&
                table_add(&builder.tree, &first, sizeof first) == ROOT_STACK;
    for (size_t i = 0; fits && i < scene->side_count; i++)
        fits = add_side(&builder, &scene->sides[i]);
    table_drop_index(&builder.tree);
    fits = fits && put_in_preorder(scene, builder.tree.items, builder.tree.count);
    table_free(&builder.tree);
    free(builder.path.items);
    free(builder.function_of_pair);
    return fits;
}

static int fill_and_write(struct scene *scene, scene_writer *write, struct ptap_error *error)
{
    scene->output = scene->sides[scene->side_count - 1].output;
    ptap_output_title(scene->title, scene->output);
    const int result = fill_scene(scene) ? write(scene, error) : fail_memory(error);
    for (size_t i = 0; i < scene->side_count; i++) {
        free(scene->sides[i].function_of);
        free(scene->sides[i].stack_of);
    }
    free(scene->functions.items);
    free(scene->stacks);
    return result;
}

int ptap_scene_write(const struct output *output, scene_writer *write, struct ptap_error *error)
{
    return fill_and_write(&(struct scene){.sides = {{output}}, .side_count = 1}, write, error);
}

int ptap_scene_write_changes(const struct diff_output *diff, scene_writer *write,
                             struct ptap_error *error)
{
    struct output after = diff->comparison->sides[AFTER];
    after.file = diff->file;
    after.style = diff->style;
    struct scene scene = {{{&diff->comparison->sides[BEFORE]}, {&after}}, SIDES, .diff = diff};
    return fill_and_write(&scene, write, error);
}
