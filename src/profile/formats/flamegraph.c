/* A flame graph as a picture that stands alone. Where its script runs, that draws it afresh. */
#include "profile/formats/flamegraph.h"
#include "profile/views/label.h"

#include <stdlib.h>

enum {
    DEFAULT_WIDTH = 1200,
    NARROWEST = 400,
    WIDEST = 100000,
    MOST_BOXES = 6000, /* In the picture. The script has more. */
    NARROWEST_BOX_TENTHS = 8,
    NARROWEST_TOP_TENTHS = 40, /* Narrower boxes add no rows, or one deep stack would add many. */
};

static const char *const greys[] = {"#e3dace", "#dcd2c3"};
static const char *const violets[] = {"#c3a6ee"};
static const char *const oranges[] = {"#f9a857", "#f68f58", "#fbbd5c", "#f47d5b",
                                      "#fccd6b", "#f79b4f", "#f8b273", "#f5896a"};
static const char *const blues[] = {"#8cbfec", "#7ab2e6", "#9ecbf1", "#86b6df", "#a6cdf5"};
static const char *const greens[] = {"#93d18a", "#82c784", "#a6da8e", "#8bcf9b", "#b0de9c"};

static const struct palette {
    const char *name; /* In the legend. */
    const char *const *shades;
    size_t count;
} palettes[] = {
    [PTAP_PROFILE_FRAME_THREAD] = {"thread", greys, COUNT_OF(greys)},
    [PTAP_PROFILE_FRAME_CUT] = {"cut short", violets, COUNT_OF(violets)},
    [PTAP_PROFILE_FRAME_USER] = {"user", oranges, COUNT_OF(oranges)},
    [PTAP_PROFILE_FRAME_KERNEL] = {"kernel", blues, COUNT_OF(blues)},
    [PTAP_PROFILE_FRAME_JIT] = {"JIT", greens, COUNT_OF(greens)},
    [PTAP_PROFILE_FRAME_BLOCKED] = {"blocked", greys, COUNT_OF(greys)},
    [PTAP_PROFILE_FRAME_RUNNABLE] = {"runnable", greys, COUNT_OF(greys)},
    [PTAP_PROFILE_FRAME_NOT_SAMPLED] = {"not sampled", violets, COUNT_OF(violets)},
};

struct picture {
    const struct flame_graph *graph;
    const struct call_tree *tree;
    FILE *file;
    unsigned width, height, rows;
    double tenths_per_weight;
    uint32_t kinds; /* A bit for each kind of frame in the profile. */
};

const struct ptap_profiled_frame *ptap_flame_frame(const struct flame_graph *graph, uint32_t id)
{
    static const struct ptap_profiled_frame root = {.label = "all", .name = "all", .module = ""};
    return id == ROOT_FRAME ? &root : &frame_at(&graph->output->tally->frames, id)->view;
}

/* A function has the same colour in every graph. */
const char *ptap_flame_colour(const struct ptap_profiled_frame *frame)
{
    const struct palette *palette = &palettes[frame->kind];
    return palette->shades[hash_bytes(0, frame->name, strlen(frame->name)) % palette->count];
}

void ptap_flame_put_text(void *file, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char *entity = text[i] == '<'   ? "&lt;"
                             : text[i] == '>' ? "&gt;"
                             : text[i] == '&' ? "&amp;"
                                              : NULL;
        if (entity)
            fputs_unlocked(entity, file);
        else
            putc_unlocked(text[i], file);
    }
}

static void put_text(const struct picture *picture, const char *text)
{
    ptap_flame_put_text(picture->file, text, strlen(text));
}

/* Lengths are whole tenths of a pixel, since the host's locale may have another decimal point. */
static unsigned tenths(const struct picture *picture, uint64_t weight)
{
    return (unsigned)((double)weight * picture->tenths_per_weight + 0.5);
}

static bool is_drawn(const struct picture *picture, const struct call_node *node)
{
    return node->rank < MOST_BOXES && node->depth < picture->rows &&
           tenths(picture, node->weight) >= NARROWEST_BOX_TENTHS;
}

static void put_box(const struct picture *picture, const struct call_node *node)
{
    enum { SHORTEST_CUT = 4, LONGEST_TITLE = 120, GAP_TENTHS = 6, NARROWEST_WITH_GAP = 20 };
    const struct output *output = picture->graph->output;
    const struct ptap_profiled_frame *frame = ptap_flame_frame(picture->graph, node->frame);
    const unsigned x = 10 * FLAME_MARGIN + tenths(picture, node->start);
    const unsigned width = tenths(picture, node->weight);
    const unsigned inner = width > NARROWEST_WITH_GAP ? width - GAP_TENTHS : width;
    const unsigned y = picture->graph->inverted
                           ? FLAME_HEADER + node->depth * FLAME_ROW
                           : picture->height - FLAME_MARGIN - (node->depth + 1) * FLAME_ROW;
    const unsigned share = (unsigned)(100 * percent(node->weight, output_weight(output)) + 0.5);
    char fitted[LIMIT_LABEL];

    ptap_label_fit(fitted, frame->label, LONGEST_TITLE);
    fputs_unlocked("<g><title>", picture->file);
    put_text(picture, fitted);
    fprintf(picture->file,
            " (%s %s, %u.%02u%%)</title>"
            "<rect x=\"%u.%u\" y=\"%u\" width=\"%u.%u\" height=\"%d\" rx=\"2\" fill=\"%s\"/>",
            ptap_label_number(node->weight).text, output_unit(output, node->weight != 1),
            share / 100, share % 100, x / 10, x % 10, y, inner / 10, inner % 10, FLAME_ROW - 1,
            ptap_flame_colour(frame));
    const unsigned columns = (width - MIN(width, 20 * FLAME_PADDING)) / FLAME_CHARACTER_TENTHS;
    if (columns >= SHORTEST_CUT || ptap_label_columns(frame->label) <= columns) {
        ptap_label_fit(fitted, frame->label, columns);
        fprintf(picture->file, "<text x=\"%u.%u\" y=\"%u\">", x / 10 + FLAME_PADDING, x % 10,
                y + FLAME_BASELINE);
        put_text(picture, fitted);
        fputs_unlocked("</text>", picture->file);
    }
    fputs_unlocked("</g>\n", picture->file);
}

/* It ends at the right margin, and has only the kinds of frame that the profile has. */
static void put_legend(const struct picture *picture)
{
    enum { SWATCH = 10, SWATCH_TO_TEXT = 15, LETTER = 6, SPACING = 14 };
    fprintf(picture->file, "<g id=\"legend\" transform=\"translate(%u)\">",
            picture->width - FLAME_MARGIN);
    int x = SPACING / 2;
    for (size_t kind = COUNT_OF(palettes); kind-- > PTAP_PROFILE_FRAME_CUT;) {
        if (!(picture->kinds >> kind & 1))
            continue;
        x -= SWATCH_TO_TEXT + LETTER * (int)strlen(palettes[kind].name) + SPACING;
        fprintf(picture->file,
                "<rect x=\"%d\" y=\"43\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"%s\"/>"
                "<text x=\"%d\" y=\"52\">%s</text>",
                x, SWATCH, SWATCH, palettes[kind].shades[0], x + SWATCH_TO_TEXT,
                palettes[kind].name);
    }
    fputs_unlocked("</g>\n", picture->file);
}

static const char *heaviest_thread(const struct flame_graph *graph)
{
    const struct call_tree *upright = &graph->trees[0];
    const struct call_node *heaviest = NULL;
    for (size_t i = 0; i < upright->nodes.count; i++) {
        const struct call_node *node = &upright->nodes.items[i];
        if (node->depth == 1 && (!heaviest || node->weight > heaviest->weight))
            heaviest = node;
    }
    return heaviest ? ptap_flame_frame(graph, heaviest->frame)->name : "No samples";
}

static void put_header(const struct picture *picture)
{
    const struct output *output = picture->graph->output;
    const char *given = output->style.title ? output->style.title : heaviest_thread(picture->graph);
    char title[SUMMARY_SIZE], summary[SUMMARY_SIZE];
    ptap_text_escape(title, sizeof title, given, strlen(given), 0);
    ptap_output_summarize(summary, output);
    fprintf(picture->file, "<g id=\"header\">\n<text id=\"title\" x=\"%d\" y=\"30\">",
            FLAME_MARGIN);
    put_text(picture, title);
    fprintf(picture->file, "</text>\n<text id=\"summary\" x=\"%d\" y=\"52\">", FLAME_MARGIN);
    put_text(picture, summary);
    fputs_unlocked("</text>\n", picture->file);
    put_legend(picture);
    fputs_unlocked("</g>\n", picture->file);
}

static struct picture lay_out(const struct flame_graph *graph)
{
    const struct output *output = graph->output;
    struct picture picture = {graph, &graph->trees[graph->inverted], output->file};
    picture.width =
        output->style.width ? MAX(MIN(output->style.width, WIDEST), NARROWEST) : DEFAULT_WIDTH;
    picture.tenths_per_weight =
        10.0 * (picture.width - 2 * FLAME_MARGIN) / (double)MAX(output_weight(output), 1);
    for (size_t i = 0; i < picture.tree->nodes.count; i++) {
        const struct call_node *node = &picture.tree->nodes.items[i];
        picture.kinds |= 1U << ptap_flame_frame(graph, node->frame)->kind;
        if (node->rank < MOST_BOXES && tenths(&picture, node->weight) >= NARROWEST_TOP_TENTHS)
            picture.rows = MAX(picture.rows, node->depth + 1);
    }
    picture.height = FLAME_HEADER + picture.rows * FLAME_ROW + FLAME_MARGIN;
    return picture;
}

static int put_graph(const struct flame_graph *graph, struct ptap_error *error)
{
    const struct picture picture = lay_out(graph);
    fprintf(picture.file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
            "viewBox=\"0 0 %u %u\">\n<style>\n%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fffdfa\"/>\n<g id=\"boxes\">\n",
            picture.width, picture.height, picture.width, picture.height, ptap_flamegraph_style);
    for (size_t i = 0; i < picture.tree->nodes.count; i++)
        if (is_drawn(&picture, &picture.tree->nodes.items[i]))
            put_box(&picture, &picture.tree->nodes.items[i]);
    fputs_unlocked("</g>\n", picture.file);
    put_header(&picture);
    if (picture.tree->nodes.count > 0) {
        const int result = ptap_flame_put_data(graph, error);
        if (result < 0)
            return result;
        fprintf(picture.file, "<script><![CDATA[\n%s]]></script>\n", ptap_flamegraph_script);
    }
    fputs_unlocked("</svg>\n", picture.file);
    return 0;
}

int ptap_write_flamegraph(struct output *output, struct ptap_error *error)
{
    struct flame_graph graph = {output, .inverted = output->style.flags & PTAP_STYLE_INVERTED};
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(graph.trees) && result >= 0; i++)
        result =
            ptap_call_tree_build(&graph.trees[i], output->tally, i == 1, LIMIT_FLAME_BOXES, error);
    if (result >= 0)
        result = put_graph(&graph, error);
    for (size_t i = 0; i < COUNT_OF(graph.trees); i++)
        free(graph.trees[i].nodes.items);
    return result;
}
