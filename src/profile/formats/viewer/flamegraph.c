/* A flame graph as a picture that stands alone. Where its script runs, that draws it afresh. */
#include "profile/formats/viewer/assets.h"
#include "profile/formats/viewer/box_changes.h"
#include "profile/formats/viewer/data.h"
#include "profile/formats/viewer/palette.h"
#include "profile/views/call_tree.h"
#include "profile/views/label.h"

/* In pixels. */
enum {
    DEFAULT_WIDTH = 1200,
    NARROWEST = 400,
    WIDEST = 100000,
    FLAME_MARGIN = 12,
    FLAME_HEADER = 68,
    FLAME_ROW = 17,
    FLAME_PADDING = 3,           /* Left and right of a label. */
    FLAME_BASELINE = 12,         /* Of a label, from the top of its row. */
    FLAME_CHARACTER_TENTHS = 67, /* The width of a label's character. */
    NARROWEST_BOX_TENTHS = 8,
    NARROWEST_TOP_TENTHS = 40, /* Narrower boxes add no rows, or one deep stack would add many. */
};

enum { MOST_BOXES = 6000 }; /* In the picture. The script has every stack. */

struct picture {
    const struct scene *scene;
    const struct output *output;
    FILE *file;
    bool inverted;
    const struct comparison *comparison; /* NULL for one profile. */
    struct call_tree tree;
    struct box_changes changes;
    unsigned width, height, rows;
    double tenths_per_weight;
    uint32_t palettes; /* A bit for each that the picture uses. */
};

static const struct ptap_profiled_frame *frame_of(const struct picture *picture,
                                                  const struct call_node *node)
{
    return node->frame == ROOT_FRAME
               ? picture->scene->functions.items[ROOT_FUNCTION]
               : &frame_at(&picture->output->tally->frames, node->frame)->view;
}

/* Lengths are whole tenths of a pixel, since the host's locale may have another decimal point. */
static unsigned tenths(const struct picture *picture, uint64_t weight)
{
    return (unsigned)((double)weight * picture->tenths_per_weight + 0.5);
}

static bool is_drawn(const struct picture *picture, const struct call_node *node)
{
    return node->depth < picture->rows && tenths(picture, node->weight) >= NARROWEST_BOX_TENTHS;
}

static const uint64_t *weights_of_box(const struct picture *picture, const struct call_node *node)
{
    const struct box_changes *changes = &picture->changes;
    return changes->paths.items[changes->path_of[node - picture->tree.nodes.items]].weights;
}

static const char *colour_of_box(const struct picture *picture, const struct call_node *node)
{
    const struct ptap_profiled_frame *frame = frame_of(picture, node);
    if (!picture->comparison)
        return ptap_palette(ptap_palette_of(frame))->shades[ptap_palette_shade(frame)];
    const uint64_t *weights = weights_of_box(picture, node);
    const bool is_real = change_is_real(picture->comparison, weights);
    return ptap_change_colour(is_real ? ptap_change_step(weights[BEFORE], weights[AFTER]) : 0);
}

static void put_box(const struct picture *picture, const struct call_node *node)
{
    enum { SHORTEST_CUT = 4, LONGEST_TITLE = 120, GAP_TENTHS = 6, NARROWEST_WITH_GAP = 20 };
    const struct output *output = picture->output;
    const struct ptap_profiled_frame *frame = frame_of(picture, node);
    const unsigned x = 10 * FLAME_MARGIN + tenths(picture, node->start);
    const unsigned width = tenths(picture, node->weight);
    const unsigned inner = width > NARROWEST_WITH_GAP ? width - GAP_TENTHS : width;
    const unsigned y = picture->inverted
                           ? FLAME_HEADER + node->depth * FLAME_ROW
                           : picture->height - FLAME_MARGIN - (node->depth + 1) * FLAME_ROW;
    const unsigned share = (unsigned)(100 * percent(node->weight, output_weight(output)) + 0.5);
    char fitted[LIMIT_LABEL];

    ptap_label_fit(fitted, frame->label, LONGEST_TITLE);
    fputs_unlocked("<g><title>", picture->file);
    ptap_put_markup_text(picture->file, fitted);
    fprintf(picture->file, " (%s %s, %u.%02u%%", ptap_label_number(node->weight).text,
            output_unit(output, node->weight != 1), share / 100, share % 100);
    if (picture->comparison)
        fprintf(picture->file, "; %s before",
                ptap_label_number(weights_of_box(picture, node)[BEFORE]).text);
    fprintf(
        picture->file,
        ")</title><rect x=\"%u.%u\" y=\"%u\" width=\"%u.%u\" height=\"%d\" rx=\"2\" fill=\"%s\"/>",
        x / 10, x % 10, y, inner / 10, inner % 10, FLAME_ROW - 1, colour_of_box(picture, node));
    const unsigned columns = (width - MIN(width, 20 * FLAME_PADDING)) / FLAME_CHARACTER_TENTHS;
    if (columns >= SHORTEST_CUT || ptap_label_columns(frame->label) <= columns) {
        ptap_label_fit(fitted, frame->label, columns);
        fprintf(picture->file, "<text x=\"%u.%u\" y=\"%u\">", x / 10 + FLAME_PADDING, x % 10,
                y + FLAME_BASELINE);
        ptap_put_markup_text(picture->file, fitted);
        fputs_unlocked("</text>", picture->file);
    }
    fputs_unlocked("</g>\n", picture->file);
}

/* Writes an entry to the left of `*x`, and moves that past it. */
static void put_legend_entry(FILE *file, int *x, const char *name, const char *colour)
{
    enum { SWATCH = 10, SWATCH_TO_TEXT = 15, LETTER = 6, SPACING = 18 };
    *x -= SWATCH_TO_TEXT + LETTER * (int)strlen(name);
    fprintf(file,
            "<rect x=\"%d\" y=\"43\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"%s\"/>"
            "<text x=\"%d\" y=\"52\">%s</text>",
            *x, SWATCH, SWATCH, colour, *x + SWATCH_TO_TEXT, name);
    *x -= SPACING;
}

/* It ends at the right margin, and has only the kinds of frame that the profile has. */
static void put_legend(const struct picture *picture)
{
    FILE *file = picture->file;
    fprintf(file, "<g id=\"legend\" transform=\"translate(%u)\">", picture->width - FLAME_MARGIN);
    int x = -FLAME_MARGIN / 2;
    if (picture->comparison) {
        put_legend_entry(file, &x, "more", ptap_change_colour(CHANGE_STEPS - 1));
        put_legend_entry(file, &x, "within the error", ptap_change_colour(0));
        put_legend_entry(file, &x, "less", ptap_change_colour(1 - CHANGE_STEPS));
    } else {
        for (enum palette_id id = PALETTE_COUNT - 1; id > PALETTE_THREAD; id--)
            if (picture->palettes >> id & 1)
                put_legend_entry(file, &x, ptap_palette(id)->name, ptap_palette(id)->shades[0]);
    }
    fputs_unlocked("</g>\n", file);
}

static void put_header(const struct picture *picture)
{
    char summary[SUMMARY_SIZE];
    if (picture->comparison)
        ptap_describe_total_change(summary, picture->comparison);
    else
        ptap_output_summarize(summary, picture->output);
    fprintf(picture->file, "<g id=\"header\">\n<text id=\"title\" x=\"%d\" y=\"30\">",
            FLAME_MARGIN);
    ptap_put_markup_text(picture->file, picture->scene->title);
    fprintf(picture->file, "</text>\n<text id=\"summary\" x=\"%d\" y=\"52\">", FLAME_MARGIN);
    ptap_put_markup_text(picture->file, summary);
    fputs_unlocked("</text>\n", picture->file);
    put_legend(picture);
    fputs_unlocked("</g>\n", picture->file);
}

static void lay_out(struct picture *picture)
{
    const uint32_t width = picture->output->style.width;
    picture->width = width ? MAX(MIN(width, WIDEST), NARROWEST) : DEFAULT_WIDTH;
    picture->tenths_per_weight =
        10.0 * (picture->width - 2 * FLAME_MARGIN) / (double)MAX(output_weight(picture->output), 1);
    for (size_t i = 0; i < picture->tree.nodes.count; i++) {
        const struct call_node *node = &picture->tree.nodes.items[i];
        picture->palettes |= 1U << ptap_palette_of(frame_of(picture, node));
        if (tenths(picture, node->weight) >= NARROWEST_TOP_TENTHS)
            picture->rows = MAX(picture->rows, node->depth + 1);
    }
    picture->height = FLAME_HEADER + picture->rows * FLAME_ROW + FLAME_MARGIN;
}

static int put_graph(struct picture *picture, struct ptap_error *error)
{
    lay_out(picture);
    fprintf(picture->file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
            "viewBox=\"0 0 %u %u\">\n<title>",
            picture->width, picture->height, picture->width, picture->height);
    ptap_put_markup_text(picture->file, picture->scene->title);
    fprintf(picture->file,
            "</title>\n<style><![CDATA[\n%s]]></style>\n<g id=\"still\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fffdfa\"/>\n<g id=\"boxes\">\n",
            ptap_flamegraph_style);
    for (size_t i = 0; i < picture->tree.nodes.count; i++)
        if (is_drawn(picture, &picture->tree.nodes.items[i]))
            put_box(picture, &picture->tree.nodes.items[i]);
    fputs_unlocked("</g>\n", picture->file);
    put_header(picture);
    fputs_unlocked("</g>\n<metadata id=\"data\">", picture->file);
    const int result = ptap_put_viewer_data(picture->scene, false, error);
    if (result >= 0)
        fprintf(picture->file, "</metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                ptap_flamegraph_script);
    return result;
}

static int draw_scene(const struct scene *scene, struct ptap_error *error)
{
    const struct output *output = scene->output;
    struct picture picture = {scene, output, output->file,
                              .inverted = output->style.flags & PTAP_STYLE_INVERTED,
                              .comparison = scene->diff ? scene->diff->comparison : NULL};
    int result =
        ptap_call_tree_build(&picture.tree, output->tally, picture.inverted, MOST_BOXES, error);
    if (result >= 0 && picture.comparison)
        result = ptap_box_changes_find(&picture.changes, picture.comparison, &picture.tree,
                                       picture.inverted, error);
    if (result >= 0)
        result = put_graph(&picture, error);
    free(picture.tree.nodes.items);
    ptap_box_changes_free(&picture.changes);
    return result;
}

int ptap_write_flamegraph(struct output *output, struct ptap_error *error)
{
    return ptap_scene_write(output, draw_scene, error);
}

int ptap_write_changes_as_flamegraph(const struct diff_output *output, struct ptap_error *error)
{
    return ptap_scene_write_changes(output, draw_scene, error);
}
