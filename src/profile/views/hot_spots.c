#include "profile/views/hot_spots.h"
#include "base/limits.h"
#include "profile/views/focus.h"
#include "profile/views/label.h"

#include <stdlib.h>

struct spot_search {
    struct hot_spots *found;
    const struct tally *tally;
    bool by_total, of_threads;
    bool *wanted;                 /* By frame, or NULL for all. */
    struct map spot_of_frame;     /* To an index + 1. */
    struct map neighbour_of_pair; /* From a spot and a frame to an index + 1. */
};

static bool weigh_frames(struct spot_search *search, const struct stack *stack, uint32_t number)
{
    const uint64_t weight = stack_weight(search->tally, stack);
    const size_t depth = search->of_threads ? 1 : stack->view.depth;
    const bool has_one_row = search->of_threads || is_data_detail(search->tally->view.detail);
    for (size_t level = has_one_row ? depth - 1 : 1; level < depth; level++) {
        const uint32_t frame = stack->ids[level];
        if (search->wanted && !search->wanted[frame])
            continue;
        size_t place = (size_t)map_get(&search->spot_of_frame, frame);
        if (place == 0) {
            place = search->found->spots.count + 1;
            if (!array_push(&search->found->spots, (struct hot_spot){.frame = frame}) ||
                !ptap_map_put(&search->spot_of_frame, frame, place))
                return false;
        }
        struct hot_spot *spot = &search->found->spots.items[place - 1];
        spot->total += spot->last_stack != number ? weight : 0;
        spot->self += level == depth - 1 ? weight : 0;
        spot->last_stack = number;
    }
    return true;
}

static int heavier_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

static int by_name(const struct spot_search *search, uint32_t left, uint32_t right)
{
    return heavier_first(search->tally->ranks[right], search->tally->ranks[left]);
}

static int compare_spots(const void *left_item, const void *right_item, void *context)
{
    const struct hot_spot *left = left_item, *right = right_item;
    const struct spot_search *search = context;
    const int self = heavier_first(left->self, right->self);
    const int total = heavier_first(left->total, right->total);
    if (self != 0 || total != 0)
        return (search->by_total && total != 0) || self == 0 ? total : self;
    return by_name(search, left->frame, right->frame);
}

/* Keeps the first `limit` spots, and finds only those by their frames from now on. */
static bool keep_heaviest(struct spot_search *search, size_t limit)
{
    struct hot_spots *found = search->found;
    qsort_r(found->spots.items, found->spots.count, sizeof *found->spots.items, compare_spots,
            search);
    if (limit > 0 && limit < found->spots.count) {
        found->left_out = found->spots.count - limit;
        found->spots.count = limit;
    }
    ptap_map_free(&search->spot_of_frame);
    for (size_t i = 0; i < found->spots.count; i++)
        if (!ptap_map_put(&search->spot_of_frame, found->spots.items[i].frame, i + 1))
            return false;
    return true;
}

static bool add_neighbour(struct spot_search *search, enum relation relation,
                          struct neighbour neighbour)
{
    const uint64_t pair = (uint64_t)neighbour.spot << 32 | neighbour.frame;
    __typeof__(search->found->neighbours[0]) *list = &search->found->neighbours[relation];
    const size_t place = (size_t)map_get(&search->neighbour_of_pair, pair);
    if (place > 0) {
        list->items[place - 1].weight += neighbour.weight;
        return true;
    }
    return list->count < LIMIT_CALLERS && array_push(list, neighbour) &&
           ptap_map_put(&search->neighbour_of_pair, pair, list->count);
}

/* Returns the spot of a frame if this stack has not been counted for it yet, or else NO_ROW. */
static uint32_t visit(struct spot_search *search, uint32_t frame, uint32_t number)
{
    const uint32_t place = (uint32_t)map_get(&search->spot_of_frame, frame);
    if (place == 0 || search->found->spots.items[place - 1].last_stack == number)
        return NO_ROW;
    search->found->spots.items[place - 1].last_stack = number;
    return place - 1;
}

bool ptap_frame_relays_waits(const struct ptap_profiled_frame *frame)
{
    static const char *const libraries[] = {"libc.so", "libc-",     "libpthread",
                                            "ld-",     "libstdc++", "libc++"};
    const char *name = ptap_label_base_name(frame->module);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return true;
    return frame->kind == PTAP_PROFILE_FRAME_KERNEL;
}

/* All waits end in the same few functions, so a wait's caller is the one that asked for it. */
static uint32_t caller_at(const struct stack *stack, size_t level)
{
    const bool is_wait = stack_frame(stack, level)->view.kind == PTAP_PROFILE_FRAME_BLOCKED ||
                         stack_frame(stack, level)->view.kind == PTAP_PROFILE_FRAME_RUNNABLE;
    for (size_t outer = level - 1; is_wait && outer > 0; outer--)
        if (!ptap_frame_relays_waits(&stack_frame(stack, outer)->view))
            return stack->ids[outer];
    return stack->ids[level - 1];
}

/* A stack counts for one caller of a spot: the one that its recursion, if any, was entered from. */
static bool weigh_callers(struct spot_search *search, const struct stack *stack, uint32_t number)
{
    const uint64_t weight = stack_weight(search->tally, stack);
    size_t level = search->by_total ? 1 : stack->view.depth - 1;
    while (level > 1 && stack->ids[level - 1] == stack->ids[level])
        level--;
    for (; level < stack->view.depth; level++) {
        const uint32_t spot = visit(search, stack->ids[level], number);
        if (spot != NO_ROW && level > 1 &&
            !add_neighbour(search, CALLER,
                           (struct neighbour){weight, spot, caller_at(stack, level)}))
            return false;
    }
    return true;
}

/* And for one callee: the one that its recursion, if any, was left by. */
static bool weigh_callees(struct spot_search *search, const struct stack *stack, uint32_t number)
{
    const uint64_t weight = stack_weight(search->tally, stack);
    for (size_t level = stack->view.depth - 1; level > 0; level--) {
        const uint32_t spot = visit(search, stack->ids[level], number);
        if (spot != NO_ROW && level + 1 < stack->view.depth &&
            !add_neighbour(search, CALLEE, (struct neighbour){weight, spot, stack->ids[level + 1]}))
            return false;
    }
    return true;
}

static int compare_neighbours(const void *left_item, const void *right_item, void *search)
{
    const struct neighbour *left = left_item, *right = right_item;
    if (left->spot != right->spot)
        return left->spot < right->spot ? -1 : 1;
    const int order = heavier_first(left->weight, right->weight);
    return order != 0 ? order : by_name(search, left->frame, right->frame);
}

static bool find_neighbours(struct spot_search *search, const struct stack *stacks, size_t count,
                            enum relation relation, uint32_t most)
{
    struct hot_spots *found = search->found;
    if (most == 0 || search->of_threads)
        return true;
    for (size_t i = 0; i < found->spots.count; i++)
        found->spots.items[i].last_stack = 0;
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = (relation == CALLER ? weigh_callers : weigh_callees)(search, &stacks[i], i + 1);
    ptap_map_free(&search->neighbour_of_pair);
    struct neighbour *list = found->neighbours[relation].items;
    if (!fits || !list)
        return fits;
    qsort_r(list, found->neighbours[relation].count, sizeof *list, compare_neighbours, search);
    for (uint32_t i = (uint32_t)found->neighbours[relation].count; i-- > 0;) {
        struct hot_spot *spot = &found->spots.items[list[i].spot];
        spot->first[relation] = i;
        spot->count[relation] += spot->count[relation] < most;
    }
    return true;
}

static int search_spots(struct spot_search *search, const struct stack *stacks, size_t count,
                        const struct ptap_profile_style *style, struct ptap_error *error)
{
    const struct hot_spots *found = search->found;
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = weigh_frames(search, &stacks[i], i + 1);
    if (fits && (found->spots.count == 0 ||
                 (keep_heaviest(search, style->functions) &&
                  find_neighbours(search, stacks, count, CALLER, style->callers) &&
                  find_neighbours(search, stacks, count, CALLEE, style->callees))))
        return 0;
    if (MAX(found->neighbours[CALLER].count, found->neighbours[CALLEE].count) < LIMIT_CALLERS)
        return fail_memory(error);
    return fail_limit(error,
                      "the report's functions have more than the limit of %d callers or callees; "
                      "ask for fewer functions, or for neither",
                      LIMIT_CALLERS);
}

int ptap_hot_spots_find(struct hot_spots *found, const struct tally *tally,
                        const struct stack *stacks, size_t count,
                        const struct ptap_profile_style *style, struct ptap_error *error)
{
    *found = (struct hot_spots){0};
    struct spot_search search = {found, tally, style->flags & PTAP_STYLE_BY_TOTAL,
                                 style->flags & PTAP_STYLE_THREADS};
    int result = 0;
    if (style->function && !search.of_threads)
        result = (search.wanted = calloc(frames_count(&tally->frames) + 1, sizeof *search.wanted))
                     ? ptap_focus_match_function(search.wanted, &tally->frames, style, error)
                     : fail_memory(error);
    if (result >= 0)
        result = search_spots(&search, stacks, count, style, error);
    ptap_map_free(&search.spot_of_frame);
    free(search.wanted);
    return result;
}

void ptap_hot_spots_free(struct hot_spots *found)
{
    free(found->spots.items);
    free(found->neighbours[CALLER].items);
    free(found->neighbours[CALLEE].items);
}

static int compare_groups(const void *left_item, const void *right_item)
{
    const struct stack_group *left = left_item, *right = right_item;
    const int order = heavier_first(left->weight, right->weight);
    return order != 0 ? order : left->stacks < right->stacks ? -1 : 1;
}

int ptap_hot_spots_group(struct stack_group **groups, size_t *count, const struct tally *tally,
                         const struct ptap_profile_style *style, struct ptap_error *error)
{
    const bool apart =
        !(style->flags & PTAP_STYLE_THREADS) && (tally->view.threads == PTAP_THREADS_APART ||
                                                 tally->view.threads == PTAP_THREADS_BY_PROCESS);
    ARRAY(struct stack_group) list = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < tally->stacks.count; i++) {
        const struct stack *stack = &tally->stacks.items[i];
        const struct stack_group group = {stack,
                                          .thread = apart ? &stack_frame(stack, 0)->view : NULL};
        if ((i == 0 || (apart && stack->ids[0] != stack[-1].ids[0])) &&
            !(fits = array_push(&list, group)))
            break;
        list.items[list.count - 1].count++;
        list.items[list.count - 1].weight += stack_weight(tally, stack);
    }
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, compare_groups);
    *groups = list.items;
    *count = list.count;
    return fits ? 0 : fail_memory(error);
}
