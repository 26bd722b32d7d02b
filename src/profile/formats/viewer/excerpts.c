#include "profile/formats/viewer/excerpts.h"

enum {
    LONGEST_WHOLE = 400, /* Instructions or lines. */
    NEAR_INSTRUCTIONS = 5,
    NEAR_LINES = 3,
};

struct candidate {
    uint32_t function;
    uint32_t last_entry; /* The last that was counted, + 1. */
    uint64_t self, total;
};

/*
 * First come the functions that take most themselves. Then come those that spend most in their
 * calls, which only source makes worth reading.
 */
static const struct round {
    bool by_total;
    unsigned least_thousandths;
    size_t most_kept;
} rounds[] = {
    {false, 1, LIMIT_PAGE_FUNCTIONS * 2 / 3},
    {true, 20, LIMIT_PAGE_FUNCTIONS},
};

/* Time in a frame such as "[blocked]" is no function's own. */
static void weigh_functions(struct candidate *candidates, const struct tally *tally)
{
    const struct model *model = tally->model;
    for (uint32_t i = 0; i < model->functions.count; i++)
        candidates[i].function = i;
    for (uint32_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        if (ptap_tally_node_of(tally, entry) == NO_ROW)
            continue;
        const uint64_t weight = weights_get(&entry->weights, tally->view.weight);
        for (uint32_t node = entry->node; node != NO_ROW; node = model->nodes.items[node].parent) {
            struct candidate *candidate =
                &candidates[location_function(model, model->nodes.items[node].location)];
            candidate->self += node == entry->node ? weight : 0;
            candidate->total += candidate->last_entry == i + 1 ? 0 : weight;
            candidate->last_entry = i + 1;
        }
    }
}

static uint64_t weight_in(const struct round *round, const struct candidate *candidate)
{
    return round->by_total ? candidate->total : candidate->self;
}

static int compare_candidates(const void *left_item, const void *right_item, void *round)
{
    const struct candidate *left = left_item, *right = right_item;
    if (weight_in(round, left) != weight_in(round, right))
        return weight_in(round, left) > weight_in(round, right) ? -1 : 1;
    return left->function < right->function ? -1 : 1;
}

static void keep_near(uint32_t *kept, size_t count, size_t row, size_t reach)
{
    if (count <= LONGEST_WHOLE)
        return;
    for (size_t i = row - MIN(row, reach); i < MIN(row + reach + 1, count); i++)
        kept[i] = 1;
}

static uint32_t number_kept(uint32_t *kept, size_t count)
{
    uint32_t number = 0;
    for (size_t i = 0; i < count; i++)
        if (kept[i] || count <= LONGEST_WHOLE)
            kept[i] = ++number;
    return number;
}

/* Returns how many rows are kept. */
static size_t trim(struct excerpt *excerpt, const struct model *model)
{
    const struct listing *listing = &excerpt->listing;
    for (uint32_t location = 0; location < model->locations.count; location++) {
        if (location_function(model, location) != excerpt->function)
            continue;
        const uint32_t row = ptap_listing_find(listing, model->locations.items[location].offset);
        if (row == NO_ROW)
            continue;
        keep_near(excerpt->instructions, listing->instructions.count, row, NEAR_INSTRUCTIONS);
        const struct listed_instruction *instruction = &listing->instructions.items[row];
        for (uint32_t i = 0; i < instruction->line_count; i++)
            keep_near(excerpt->lines, listing->lines.count,
                      listing->line_rows.items[instruction->first_line + i], NEAR_LINES);
    }
    return (size_t)number_kept(excerpt->instructions, listing->instructions.count) +
           number_kept(excerpt->lines, listing->lines.count);
}

static bool has_source(const struct listing *listing)
{
    for (size_t i = 0; i < listing->lines.count; i++)
        if (listing->lines.items[i].text)
            return true;
    return false;
}

static void drop_last(struct excerpts *excerpts)
{
    struct excerpt *excerpt = &excerpts->items[--excerpts->count];
    ptap_listing_free(&excerpt->listing);
    free(excerpt->instructions);
    free(excerpt->lines);
}

static int add_excerpt(struct excerpts *excerpts, const struct listing_request *request,
                       bool needs_source, struct ptap_error *error)
{
    struct excerpt *excerpt = &excerpts->items[excerpts->count++];
    *excerpt = (struct excerpt){request->function};
    const int result = ptap_listing_make(&excerpt->listing, request, error);
    if (result < 0)
        return result;
    if (needs_source && !has_source(&excerpt->listing)) {
        drop_last(excerpts);
        return 0;
    }
    excerpt->instructions = calloc(excerpt->listing.instructions.count + 1, sizeof(uint32_t));
    excerpt->lines = calloc(excerpt->listing.lines.count + 1, sizeof(uint32_t));
    if (!excerpt->instructions || !excerpt->lines)
        return fail_memory(error);
    excerpts->rows += trim(excerpt, request->model);
    return 0;
}

static bool is_new_code(const struct excerpts *excerpts, const struct model *model, uint32_t row)
{
    for (size_t i = 0; i < excerpts->count; i++)
        if (excerpts->items[i].function == row)
            return false;
    return *model->modules.items[model->functions.items[row].module].path;
}

static int choose_in_round(struct excerpts *excerpts, const struct output *output,
                           struct round round, struct candidate *candidates,
                           struct ptap_error *error)
{
    const struct model *model = output->model;
    struct listing_request request = {
        model, output->stacks, .wants_source = !(output->style.flags & PTAP_STYLE_NO_SOURCE)};
    if (round.by_total && !request.wants_source)
        return 0;
    qsort_r(candidates, model->functions.count, sizeof *candidates, compare_candidates, &round);
    const uint64_t least = MAX(output_weight(output) / 1000 * round.least_thousandths, 1);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < MIN(model->functions.count, LIMIT_PAGE_FUNCTIONS); i++) {
        if (weight_in(&round, &candidates[i]) < least || excerpts->count == round.most_kept ||
            excerpts->rows >= LIMIT_PAGE_CODE)
            break;
        request.function = candidates[i].function;
        if (is_new_code(excerpts, model, request.function))
            result = add_excerpt(excerpts, &request, round.by_total, error);
    }
    return result;
}

int ptap_excerpts_choose(struct excerpts *excerpts, const struct output *output,
                         struct ptap_error *error)
{
    struct candidate *candidates = calloc(output->model->functions.count + 1, sizeof *candidates);
    if (!candidates)
        return fail_memory(error);
    weigh_functions(candidates, output->tally);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(rounds); i++)
        result = choose_in_round(excerpts, output, rounds[i], candidates, error);
    free(candidates);
    return result;
}

void ptap_excerpts_free(struct excerpts *excerpts)
{
    while (excerpts->count > 0)
        drop_last(excerpts);
}
