/*
 * The model's tree of locations becomes a tree of frames, in which equal stacks are one node. Each
 * step is one pass over the nodes, since a parent precedes its children.
 */
#include "profile/views/tally.h"
#include "profile/views/focus.h"

/* While the tree is built, `node_of` has this for the nodes that the view needs. */
enum { NEEDED = 0 };

static bool is_in_view(const struct view *view, const struct model_entry *entry)
{
    if (entry->event != NO_ROW && entry->event != view->event)
        return false;
    return view->keeps_weightless || weights_get(&entry->weights, view->weight) > 0 ||
           (view->weight == PTAP_WEIGHT_PERIOD && entry->weights.samples > 0);
}

uint32_t ptap_tally_node_of(const struct tally *tally, const struct model_entry *entry)
{
    return is_in_view(&tally->view, entry) ? tally->node_of[entry->node] : NO_ROW;
}

static int check_memory(const struct tally *tally, size_t more, struct ptap_error *error)
{
    return ptap_check_profile_memory(more + ptap_model_memory(tally->model) +
                                         ptap_frames_memory(&tally->frames) +
                                         table_memory(&tally->tree) + table_memory(&tally->stacks),
                                     error);
}

struct labelled_frame {
    const char *label;
    uint32_t id;
};

static int compare_frames(const void *left_item, const void *right_item)
{
    const struct labelled_frame *left = left_item, *right = right_item;
    const int order = strcmp(left->label, right->label);
    return order != 0 ? order : (left->id > right->id) - (left->id < right->id);
}

/* Returns `count` zeroed numbers, or NULL. */
static uint32_t *new_numbers(size_t count)
{
    return calloc(count + 1, sizeof(uint32_t));
}

static bool rank_frames(struct tally *tally)
{
    const uint32_t count = (uint32_t)frames_count(&tally->frames);
    struct labelled_frame *order = calloc(count + 1, sizeof *order);
    if (!order || !(tally->ranks = new_numbers(count))) {
        free(order);
        return false;
    }
    for (uint32_t id = 0; id < count; id++)
        order[id] = (struct labelled_frame){frame_at(&tally->frames, id)->view.label, id};
    qsort(order, count, sizeof *order, compare_frames);
    for (uint32_t rank = 0; rank < count; rank++)
        tally->ranks[order[rank].id] = rank;
    free(order);
    return true;
}

/* Returns how many they are. */
static size_t mark_needed_nodes(struct tally *tally)
{
    const struct model *model = tally->model;
    memset(tally->node_of, 0xff, model->nodes.count * sizeof *tally->node_of);
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        if (is_in_view(&tally->view, entry))
            weights_add(&tally->whole, &entry->weights);
        else if (!tally->view.has_every_node)
            continue;
        tally->node_of[entry->node] = NEEDED;
    }
    size_t count = 0;
    for (size_t row = model->nodes.count; row-- > 0;) {
        if (tally->node_of[row] != NEEDED)
            continue;
        count++;
        if (model->nodes.items[row].parent != NO_ROW)
            tally->node_of[model->nodes.items[row].parent] = NEEDED;
    }
    return count;
}

static int build_tree(struct tally *tally, struct ptap_error *error)
{
    enum { NODES_PER_CHECK = 1024 };
    const struct model *model = tally->model;
    if (!(tally->node_of = new_numbers(model->nodes.count)))
        return fail_memory(error);
    const size_t needed = mark_needed_nodes(tally);
    if (!array_reserve(&tally->tree, needed))
        return fail_memory(error);
    int result = 0;
    for (size_t row = 0; result >= 0 && row < model->nodes.count; row++) {
        if (tally->node_of[row] != NEEDED)
            continue;
        const struct model_node *node = &model->nodes.items[row];
        const struct model_location *location = &model->locations.items[node->location];
        const uint32_t *ids = frames_of_location(&tally->frames, location);
        uint32_t at = node->parent == NO_ROW ? NO_ROW : tally->node_of[node->parent];
        for (uint32_t i = 0; i < location->line_count; i++) {
            if (at != NO_ROW && frame_repeats(&tally->frames, tally->tree.items[at].frame, ids[i]))
                continue;
            if ((at = tree_add(&tally->tree, at, ids[i])) == NO_ROW)
                return fail_memory(error);
            if (at % NODES_PER_CHECK == 0 && result >= 0)
                result = check_memory(tally, 0, error);
        }
        tally->node_of[row] = at;
    }
    table_drop_index(&tally->tree);
    return result;
}

/* Leaves out the stacks that have no frame in focus. */
static int apply_focus(struct tally *tally, struct ptap_error *error)
{
    bool *frames = calloc(frames_count(&tally->frames) + 1, sizeof *frames);
    bool *nodes = calloc(tally->tree.count + 1, sizeof *nodes);
    const int result = frames && nodes
                           ? ptap_focus_match(frames, &tally->frames, tally->view.focus, error)
                           : fail_memory(error);
    for (size_t i = 0; result >= 0 && i < tally->tree.count; i++) {
        const struct frame_node *node = &tally->tree.items[i];
        nodes[i] = frames[node->frame] || (node->parent != NO_ROW && nodes[node->parent]);
    }
    for (size_t row = 0; result >= 0 && row < tally->model->nodes.count; row++)
        if (tally->node_of[row] != NO_ROW && !nodes[tally->node_of[row]])
            tally->node_of[row] = NO_ROW;
    free(frames);
    free(nodes);
    return result;
}

static bool add_up_stacks(struct tally *tally)
{
    for (size_t i = 0; i < tally->model->entries.count; i++) {
        const struct model_entry *entry = &tally->model->entries.items[i];
        const struct stack key = {tally->frames.of_thread.items[entry->thread],
                                  ptap_tally_node_of(tally, entry), .frames = &tally->frames};
        if (key.node == NO_ROW)
            continue;
        const uint32_t row = table_add(&tally->stacks, &key, offsetof(struct stack, view));
        if (row == NO_ROW)
            return false;
        struct ptap_profiled_stack *sum = &tally->stacks.items[row].view;
        sum->samples += entry->weights.samples;
        sum->period += entry->weights.period;
        sum->cpu_time += entry->weights.cpu;
        sum->wait_time += entry->weights.wait;
        weights_add(&tally->total, &entry->weights);
    }
    table_drop_index(&tally->stacks);
    return true;
}

/* Lists the nodes by the ranks of their frames, with a counting sort. */
static bool list_by_rank(const struct tally *tally, uint32_t *list)
{
    uint32_t *starts = new_numbers(frames_count(&tally->frames));
    if (!starts)
        return false;
    for (size_t i = 0; i < tally->tree.count; i++)
        starts[tally->ranks[tally->tree.items[i].frame] + 1]++;
    for (size_t rank = 1; rank < frames_count(&tally->frames); rank++)
        starts[rank] += starts[rank - 1];
    for (uint32_t i = 0; i < tally->tree.count; i++)
        list[starts[tally->ranks[tally->tree.items[i].frame]]++] = i;
    free(starts);
    return true;
}

/* Gives each node its place in preorder, with siblings in the order of their labels. */
static bool place_nodes(const struct tally *tally, uint32_t *places)
{
    const struct frame_node *nodes = tally->tree.items;
    const size_t count = tally->tree.count;
    uint32_t *list = new_numbers(count), *used = new_numbers(count); /* The last is the root's. */
    const bool fits = list && used && list_by_rank(tally, list);
    /* At first `places` has the number of a node's descendants, and then its place in its parent.
     */
    for (size_t i = count; fits && i-- > 0;)
        if (nodes[i].parent != NO_ROW)
            places[nodes[i].parent] += places[i] + 1;
    for (size_t i = 0; fits && i < count; i++) {
        uint32_t *before = &used[MIN(nodes[list[i]].parent, count)];
        const uint32_t size = places[list[i]] + 1;
        places[list[i]] = *before + 1;
        *before += size;
    }
    for (size_t i = 0; fits && i < count; i++)
        places[i] += nodes[i].parent == NO_ROW ? 0 : places[nodes[i].parent];
    free(list);
    free(used);
    return fits;
}

struct placed_stack {
    uint64_t place;
    size_t row;
};

static int compare_stacks(const void *left_item, const void *right_item)
{
    const struct placed_stack *left = left_item, *right = right_item;
    return left->place < right->place ? -1 : 1;
}

/* Puts the stacks where `order` says, a cycle at a time. */
static void move_stacks(struct stack *stacks, struct placed_stack *order, size_t count)
{
    for (size_t first = 0; first < count; first++) {
        const struct stack displaced = stacks[first];
        for (size_t at = first, from; (from = order[at].row) != at; at = from) {
            stacks[at] = from == first ? displaced : stacks[from];
            order[at].row = at;
        }
    }
}

static bool sort_stacks(struct tally *tally)
{
    struct stack *stacks = tally->stacks.items;
    const size_t count = tally->stacks.count;
    uint32_t *places = new_numbers(tally->tree.count);
    struct placed_stack *order = calloc(count + 1, sizeof *order);
    const bool fits = places && order && place_nodes(tally, places);
    for (size_t i = 0; fits && i < count; i++)
        order[i] = (struct placed_stack){
            (uint64_t)tally->ranks[stacks[i].thread] << 32 | places[stacks[i].node], i};
    free(places);
    if (fits) {
        qsort(order, count, sizeof *order, compare_stacks);
        move_stacks(stacks, order, count);
    }
    free(order);
    return fits;
}

/* Gives each stack its frames as an array. */
static int spell_out_stacks(struct tally *tally, struct ptap_error *error)
{
    const struct frame_node *nodes = tally->tree.items;
    uint32_t *depths = new_numbers(tally->tree.count);
    if (!depths)
        return fail_memory(error);
    for (size_t i = 0; i < tally->tree.count; i++)
        depths[i] = 1 + (nodes[i].parent == NO_ROW ? 1 : depths[nodes[i].parent]);
    uint64_t count = 0;
    uint32_t deepest = 0;
    for (size_t i = 0; i < tally->stacks.count; i++) {
        const uint32_t depth = depths[tally->stacks.items[i].node];
        count += tally->stacks.items[i].view.depth = depth;
        deepest = MAX(deepest, depth);
    }
    free(depths);
    const int result = check_memory(tally, (size_t)MIN(count * sizeof(uint32_t), INT32_MAX), error);
    if (result < 0)
        return result;
    if (!(tally->ids = new_numbers((size_t)count)))
        return fail_memory(error);

    /* In their order, a stack mostly shares its outer nodes with the one before it. */
    uint32_t *ids = tally->ids, *path = new_numbers(deepest);
    if (!path)
        return fail_memory(error);
    for (size_t i = 0, depth_before = 0; i < tally->stacks.count; i++) {
        struct stack *stack = &tally->stacks.items[i];
        size_t level = stack->view.depth - 1;
        for (uint32_t node = stack->node;
             level > 0 && (level >= depth_before || path[level] != node);
             node = nodes[node].parent, level--) {
            path[level] = node;
            ids[level] = nodes[node].frame;
        }
        memcpy(ids + 1, ids + 1 - depth_before, level * sizeof *ids);
        ids[0] = stack->thread;
        stack->ids = ids;
        ids += depth_before = stack->view.depth;
    }
    free(path);
    return 0;
}

int ptap_tally_make(struct tally *tally, const struct model *model, const struct view *view,
                    struct ptap_error *error)
{
    *tally = (struct tally){model, *view,
                            .frames = {model, view->detail, view->threads, view->splits_by_labels}};
    int result;
    if ((result = ptap_frames_make(&tally->frames, error)) < 0 ||
        (result = build_tree(tally, error)) < 0 ||
        (view->focus && (result = apply_focus(tally, error)) < 0))
        return result;
    if (!rank_frames(tally) || !add_up_stacks(tally) || !sort_stacks(tally))
        return fail_memory(error);
    return spell_out_stacks(tally, error);
}

bool ptap_tally_change_view(struct tally *tally, const struct view *view)
{
    const struct view *old = &tally->view;
    if (!tally->model || old->detail != view->detail || old->threads != view->threads ||
        old->focus != view->focus || old->splits_by_labels != view->splits_by_labels)
        return false;
    for (size_t i = 0; i < tally->model->entries.count; i++) {
        const struct model_entry *entry = &tally->model->entries.items[i];
        const bool is_shown = is_in_view(view, entry);
        if (is_shown != is_in_view(old, entry) ||
            (!is_shown && old->has_every_node != view->has_every_node))
            return false;
    }
    tally->view = *view;
    return true;
}

void ptap_tally_free(struct tally *tally)
{
    ptap_frames_free(&tally->frames);
    free(tally->ranks);
    table_free(&tally->tree);
    free(tally->node_of);
    table_free(&tally->stacks);
    free(tally->ids);
    *tally = (struct tally){0};
}
