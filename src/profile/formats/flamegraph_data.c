/* The data that flamegraph.js reads. */
#include "profile/formats/flamegraph.h"
#include "profile/formats/json.h"
#include "profile/views/label.h"

#include <stdlib.h>

struct data {
    const struct flame_graph *graph;
    yajl_gen json;
    struct map numbers; /* From a frame's id to its place in the data's list + 1. */
};

static void put_layout(yajl_gen json)
{
    json_text(json, "layout");
    yajl_gen_map_open(json);
    json_integer_member(json, "margin", FLAME_MARGIN);
    json_integer_member(json, "header", FLAME_HEADER);
    json_integer_member(json, "row", FLAME_ROW);
    json_integer_member(json, "padding", FLAME_PADDING);
    json_integer_member(json, "baseline", FLAME_BASELINE);
    json_integer_member(json, "characterTenths", FLAME_CHARACTER_TENTHS);
    yajl_gen_map_close(json);
}

/* A label, a colour, where it is from, and the label abridged if that is shorter. */
static void put_frame(yajl_gen json, const struct ptap_profiled_frame *frame)
{
    char text[LIMIT_LABEL];
    yajl_gen_array_open(json);
    json_text(json, frame->label);
    json_text(json, ptap_flame_colour(frame));
    json_text(json, frame->kind == PTAP_PROFILE_FRAME_CUT ? "The outer frames are missing."
                    : frame->inlined                      ? "inlined"
                                                          : ptap_label_base_name(frame->module));
    ptap_label_abridge(text, frame->label);
    if (strlen(text) < strlen(frame->label))
        json_text(json, text);
    yajl_gen_array_close(json);
}

/* The root comes first, since it is the first node. */
static bool put_frames_of(struct data *data, const struct call_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const uint32_t id = tree->nodes.items[i].frame;
        if (map_get(&data->numbers, id))
            continue;
        if (!ptap_map_put(&data->numbers, id, data->numbers.count + 1))
            return false;
        put_frame(data->json, ptap_flame_frame(data->graph, id));
    }
    return true;
}

static bool put_tree(struct data *data, const struct call_tree *tree)
{
    /* By depth: where the next node would start if none were left out. */
    uint64_t *ends = calloc(tree->nodes.count + 1, sizeof *ends);
    if (!ends)
        return false;
    yajl_gen_map_open(data->json);
    json_integer_member(data->json, "complete", tree->complete);
    json_text(data->json, "nodes");
    yajl_gen_array_open(data->json);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const uint64_t numbers[] = {node->depth, map_get(&data->numbers, node->frame) - 1,
                                    node->start - ends[node->depth], node->weight, node->self};
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            yajl_gen_integer(data->json, (long long)numbers[k]);
        ends[node->depth] = node->start + node->weight;
        ends[node->depth + 1] = node->start;
    }
    yajl_gen_array_close(data->json);
    yajl_gen_map_close(data->json);
    free(ends);
    return true;
}

static bool put_all(struct data *data)
{
    const struct flame_graph *graph = data->graph;
    yajl_gen_map_open(data->json);
    put_layout(data->json);
    json_text_member(data->json, "unit", output_unit(graph->output, false));
    json_text_member(data->json, "units", output_unit(graph->output, true));
    json_text(data->json, "inverted");
    yajl_gen_bool(data->json, graph->inverted);
    json_text(data->json, "frames");
    yajl_gen_array_open(data->json);
    if (!put_frames_of(data, &graph->trees[0]) || !put_frames_of(data, &graph->trees[1]))
        return false;
    yajl_gen_array_close(data->json);
    json_text(data->json, "trees");
    yajl_gen_array_open(data->json);
    if (!put_tree(data, &graph->trees[0]) || !put_tree(data, &graph->trees[1]))
        return false;
    yajl_gen_array_close(data->json);
    yajl_gen_map_close(data->json);
    return true;
}

int ptap_flame_put_data(const struct flame_graph *graph, struct ptap_error *error)
{
    FILE *file = graph->output->file;
    struct data data = {graph, json_open(ptap_flame_put_text, file)};
    if (!data.json)
        return fail_memory(error);
    fputs_unlocked("<metadata id=\"data\">", file);
    const bool written = put_all(&data);
    fputs_unlocked("</metadata>\n", file);
    yajl_gen_free(data.json);
    ptap_map_free(&data.numbers);
    return written ? 0 : fail_memory(error);
}
