#include "profile/views/hot_spots.h"
#include "base/limits.h"

#include <stdlib.h>

struct spot_search {
    struct hot_spots *found;
    const struct tally *tally;
    bool by_total;
    struct map spot_of_frame;  /* To an index + 1. */
    struct map caller_of_pair; /* From a spot and a frame to an index + 1. */
};

static bool weigh_frames(struct spot_search *search, const struct stack *stack, uint32_t number)
{
    const uint64_t weight = stack_weight(search->tally, stack);
    for (size_t level = 1; level < stack->view.depth; level++) {
        const uint32_t frame = stack->ids[level];
        size_t place = (size_t)map_get(&search->spot_of_frame, frame);
        if (place == 0) {
            place = search->found->spots.count + 1;
            if (!array_push(&search->found->spots, (struct hot_spot){.frame = frame}) ||
                !ptap_map_put(&search->spot_of_frame, frame, place))
                return false;
        }
        struct hot_spot *spot = &search->found->spots.items[place - 1];
        spot->total += spot->last_stack != number ? weight : 0;
        spot->self += level == stack->view.depth - 1 ? weight : 0;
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
    for (size_t i = 0; i < found->spots.count; i++) {
        found->spots.items[i].last_stack = 0;
        if (!ptap_map_put(&search->spot_of_frame, found->spots.items[i].frame, i + 1))
            return false;
    }
    return true;
}

static bool add_call(struct spot_search *search, uint32_t spot, uint32_t frame, uint64_t weight)
{
    const uint64_t pair = (uint64_t)spot << 32 | frame;
    struct hot_spots *found = search->found;
    if (!map_get(&search->caller_of_pair, pair) &&
        !(found->callers.count < LIMIT_CALLERS &&
          array_push(&found->callers, (struct caller){.spot = spot, .frame = frame}) &&
          ptap_map_put(&search->caller_of_pair, pair, found->callers.count)))
        return false;
    found->callers.items[map_get(&search->caller_of_pair, pair) - 1].weight += weight;
    return true;
}

/* A stack counts for one caller of a spot: the one that its recursion, if any, was entered from. */
static bool weigh_callers(struct spot_search *search, const struct stack *stack, uint32_t number)
{
    size_t level = search->by_total ? 1 : stack->view.depth - 1;
    while (level > 1 && stack->ids[level - 1] == stack->ids[level])
        level--;
    for (; level < stack->view.depth; level++) {
        const uint32_t place = (uint32_t)map_get(&search->spot_of_frame, stack->ids[level]);
        if (place == 0 || search->found->spots.items[place - 1].last_stack == number)
            continue;
        search->found->spots.items[place - 1].last_stack = number;
        if (level > 1 &&
            !add_call(search, place - 1, stack->ids[level - 1], stack_weight(search->tally, stack)))
            return false;
    }
    return true;
}

static int compare_callers(const void *left_item, const void *right_item, void *search)
{
    const struct caller *left = left_item, *right = right_item;
    if (left->spot != right->spot)
        return left->spot < right->spot ? -1 : 1;
    const int order = heavier_first(left->weight, right->weight);
    return order != 0 ? order : by_name(search, left->frame, right->frame);
}

int ptap_hot_spots_find(struct hot_spots *found, const struct tally *tally,
                        const struct stack *stacks, size_t count,
                        const struct ptap_profile_style *style, struct ptap_error *error)
{
    *found = (struct hot_spots){0};
    struct spot_search search = {found, tally, style->flags & PTAP_STYLE_BY_TOTAL};
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = weigh_frames(&search, &stacks[i], i + 1);
    fits = fits && (found->spots.count == 0 || keep_heaviest(&search, style->functions));
    for (uint32_t i = 0; fits && style->callers > 0 && found->spots.count > 0 && i < count; i++)
        fits = weigh_callers(&search, &stacks[i], i + 1);
    if (found->callers.count > 0)
        qsort_r(found->callers.items, found->callers.count, sizeof *found->callers.items,
                compare_callers, &search);
    ptap_map_free(&search.spot_of_frame);
    ptap_map_free(&search.caller_of_pair);
    if (!fits && found->callers.count == LIMIT_CALLERS)
        return fail_limit(error,
                          "the report's functions have more than the limit of %d callers; ask for "
                          "fewer functions, or for no callers",
                          LIMIT_CALLERS);
    return fits ? 0 : fail_memory(error);
}

void ptap_hot_spots_free(struct hot_spots *found)
{
    free(found->spots.items);
    free(found->callers.items);
}
