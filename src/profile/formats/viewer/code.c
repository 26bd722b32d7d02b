/*
 * A page's listings, and where each stack is in them. A stack is at one instruction of each listed
 * function that it has, that of its innermost call. Those are a chain of sites, the innermost last.
 */
#include "profile/formats/viewer/data.h"
#include "profile/formats/viewer/excerpts.h"

#include <inttypes.h>

enum { NO_SITE = 0 };

struct code_site {
    uint32_t parent, listing;
    uint32_t instruction; /* Among those that are kept, from 1, or 0 if it is outside them all. */
};

struct code_writer {
    struct viewer_data *data;
    struct excerpts excerpts;
    TABLE(struct code_site) sites;
};

/* Returns the chain that ends in `site`, less an outer call of its function, or NO_ROW. */
static uint32_t add_site(struct code_writer *writer, struct code_site site)
{
    struct code_site chain[LIMIT_PAGE_FUNCTIONS] = {site};
    size_t count = 1;
    uint32_t at = site.parent;
    for (; at != NO_SITE && writer->sites.items[at].listing != site.listing;
         at = writer->sites.items[at].parent)
        chain[count++] = writer->sites.items[at];
    if (at == NO_SITE)
        return table_add(&writer->sites, &site, sizeof site);
    for (at = writer->sites.items[at].parent; at != NO_ROW && count > 0;) {
        chain[--count].parent = at;
        at = table_add(&writer->sites, &chain[count], sizeof site);
    }
    return at;
}

/* A place is twice its site, and one more if the stack ends there. */
static bool place_nodes(struct code_writer *writer, const uint32_t *listing_of)
{
    const struct model *model = writer->data->scene->output->model;
    uint32_t *places = writer->data->place_of;
    for (size_t row = 0; row < model->nodes.count; row++) {
        const struct model_node *node = &model->nodes.items[row];
        const uint32_t outer = node->parent == NO_ROW ? NO_SITE : places[node->parent] / 2;
        const uint32_t listing = listing_of[location_function(model, node->location)];
        places[row] = 2 * outer;
        if (listing == NO_ROW)
            continue;
        const struct excerpt *excerpt = &writer->excerpts.items[listing];
        const uint32_t found =
            ptap_listing_find(&excerpt->listing, model->locations.items[node->location].offset);
        const uint32_t instruction = found == NO_ROW ? 0 : excerpt->instructions[found];
        const uint32_t site = add_site(writer, (struct code_site){outer, listing, instruction});
        if (site == NO_ROW)
            return false;
        places[row] = 2 * site + 1;
    }
    return true;
}

static bool find_places(struct code_writer *writer)
{
    const struct model *model = writer->data->scene->output->model;
    static const struct code_site none = {NO_SITE, NO_ROW};
    uint32_t *listing_of = calloc(model->functions.count + 1, sizeof *listing_of);
    writer->data->place_of = calloc(model->nodes.count + 1, sizeof(uint32_t));
    bool fits = listing_of && writer->data->place_of &&
                table_add(&writer->sites, &none, sizeof none) == NO_SITE;
    if (fits) {
        memset(listing_of, 0xff, model->functions.count * sizeof *listing_of);
        for (uint32_t i = 0; i < writer->excerpts.count; i++)
            listing_of[writer->excerpts.items[i].function] = i;
        fits = place_nodes(writer, listing_of);
    }
    free(listing_of);
    return fits;
}

static void put_sites(const struct code_writer *writer)
{
    struct viewer_data *data = writer->data;
    const struct code_site *sites = writer->sites.items;
    json_open_object(data->json, "sites");
    json_integer_member(data->json, "count", (long long)writer->sites.count);
    for (size_t i = 0; i < writer->sites.count; i++)
        ptap_column_add(&data->column, sites[i].parent);
    ptap_column_put(&data->column, data->json, "parents");
    for (size_t i = 0; i < writer->sites.count; i++)
        ptap_column_add(&data->column, i == NO_SITE ? 0 : sites[i].listing);
    ptap_column_put(&data->column, data->json, "listings");
    for (size_t i = 0; i < writer->sites.count; i++)
        ptap_column_add(&data->column, sites[i].instruction);
    ptap_column_put(&data->column, data->json, "instructions");
    yajl_gen_map_close(data->json);
}

/* By line or by address, one function has many frames. */
static void put_frames_of(const struct viewer_data *data, uint32_t function)
{
    const struct scene_side *side = &data->scene->sides[0];
    const struct frames *frames = &side->output->tally->frames;
    json_open_array(data->json, "functions");
    for (uint32_t id = 0; id < frames_count(frames); id++)
        if (frame_at(frames, id)->key.function == function &&
            side->function_of[id] != ROOT_FUNCTION)
            yajl_gen_integer(data->json, side->function_of[id]);
    yajl_gen_array_close(data->json);
}

/* A line names its file only if that is not the previous line's. */
static void put_lines(yajl_gen json, const struct excerpt *excerpt)
{
    const char *file = NULL;
    json_open_array(json, "lines");
    for (size_t i = 0; i < excerpt->listing.lines.count; i++) {
        const struct listed_line *line = &excerpt->listing.lines.items[i];
        if (!excerpt->lines[i])
            continue;
        yajl_gen_array_open(json);
        yajl_gen_integer(json, line->number);
        json_text(json, line->text ? line->text : "");
        if (line->file != file)
            json_text(json, file = line->file);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_instruction(yajl_gen json, const struct excerpt *excerpt, size_t row)
{
    const struct listed_instruction *instruction = &excerpt->listing.instructions.items[row];
    char address[sizeof "ffffffffffffffff"];
    snprintf(address, sizeof address, "%" PRIx64, instruction->address);
    yajl_gen_array_open(json);
    json_text(json, address);
    json_text(json, instruction->text ? instruction->text : "");
    for (uint32_t i = 0; i < instruction->line_count; i++) {
        const uint32_t line = excerpt->listing.line_rows.items[instruction->first_line + i];
        if (!excerpt->lines[line])
            break;
        yajl_gen_integer(json, excerpt->lines[line] - 1);
    }
    yajl_gen_array_close(json);
}

static void put_instructions(yajl_gen json, const struct excerpt *excerpt)
{
    const uint32_t *kept = excerpt->instructions;
    const size_t count = excerpt->listing.instructions.count;
    json_open_array(json, "instructions");
    for (size_t row = 0; row < count; row++)
        if (kept[row])
            put_instruction(json, excerpt, row);
    yajl_gen_array_close(json);

    json_open_array(json, "gaps");
    for (size_t row = 0, end = 0; row < count; row = end + 1) {
        for (end = row; end < count && !kept[end];)
            end++;
        if (end == row)
            continue;
        yajl_gen_array_open(json);
        yajl_gen_integer(json, row > 0 ? kept[row - 1] : 0);
        yajl_gen_integer(json, (long long)(end - row));
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_listing(const struct viewer_data *data, const struct excerpt *excerpt)
{
    yajl_gen_map_open(data->json);
    put_frames_of(data, excerpt->function);
    if (excerpt->listing.source_problem)
        json_text_member(data->json, "sourceProblem", excerpt->listing.source_problem);
    if (excerpt->listing.code_problem)
        json_text_member(data->json, "codeProblem", excerpt->listing.code_problem);
    put_lines(data->json, excerpt);
    put_instructions(data->json, excerpt);
    yajl_gen_map_close(data->json);
}

int ptap_data_put_code(struct viewer_data *data, struct ptap_error *error)
{
    const struct output *output = data->scene->output;
    if (output->view.detail == PTAP_BY_MODULE)
        return 0;
    struct code_writer writer = {data};
    int result = ptap_excerpts_choose(&writer.excerpts, output, error);
    if (result >= 0 && !find_places(&writer))
        result = fail_memory(error);
    if (result >= 0) {
        put_sites(&writer);
        json_open_array(data->json, "listings");
        for (size_t i = 0; i < writer.excerpts.count; i++)
            put_listing(data, &writer.excerpts.items[i]);
        yajl_gen_array_close(data->json);
    }
    ptap_excerpts_free(&writer.excerpts);
    table_free(&writer.sites);
    return result;
}
