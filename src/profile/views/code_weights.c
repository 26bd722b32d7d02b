#include "profile/views/code_weights.h"

static void add(struct code_weight *sum, struct code_weight more)
{
    sum->self += more.self;
    sum->total += more.total;
}

/* Gives each node the innermost node of its stack that is in the function, or NO_ROW. */
static void find_innermost(const struct model *model, uint32_t function, uint32_t *innermost)
{
    for (uint32_t row = 0; row < model->nodes.count; row++) {
        const struct model_node *node = &model->nodes.items[row];
        innermost[row] = location_function(model, node->location) == function ? row
                         : node->parent == NO_ROW                             ? NO_ROW
                                                  : innermost[node->parent];
    }
}

/* Recursion that was inlined can pass through one line several times. */
static void weigh_lines(struct code_weights *weights, const struct listing *listing)
{
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const struct listed_instruction *instruction = &listing->instructions.items[i];
        const struct code_weight weight = weights->instructions[i];
        for (uint32_t k = 0; weight.total > 0 && k < instruction->line_count; k++) {
            const uint32_t *rows = &listing->line_rows.items[instruction->first_line];
            uint32_t first = 0;
            while (rows[first] != rows[k])
                first++;
            if (first == k)
                add(&weights->lines[rows[k]],
                    (struct code_weight){k == 0 ? weight.self : 0, weight.total});
        }
    }
}

int ptap_code_weigh(struct code_weights *weights, const struct tally *tally, uint32_t function,
                    const struct listing *listing, struct ptap_error *error)
{
    const struct model *model = tally->model;
    *weights = (struct code_weights){
        .instructions = calloc(listing->instructions.count + 1, sizeof *weights->instructions),
        .lines = calloc(listing->lines.count + 1, sizeof *weights->lines),
    };
    uint32_t *innermost = calloc(model->nodes.count + 1, sizeof *innermost);
    if (!weights->instructions || !weights->lines || !innermost) {
        free(innermost);
        return fail_memory(error);
    }
    find_innermost(model, function, innermost);
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        const uint32_t node = innermost[entry->node];
        if (node == NO_ROW || ptap_tally_node_of(tally, entry) == NO_ROW)
            continue;
        const uint64_t amount = weights_get(&entry->weights, tally->view.weight);
        const struct code_weight weight = {node == entry->node ? amount : 0, amount};
        const uint32_t row = ptap_listing_find(
            listing, model->locations.items[model->nodes.items[node].location].offset);
        add(&weights->function, weight);
        if (row != NO_ROW)
            add(&weights->instructions[row], weight);
    }
    free(innermost);
    weigh_lines(weights, listing);
    return 0;
}

void ptap_code_weights_free(struct code_weights *weights)
{
    free(weights->instructions);
    free(weights->lines);
}
