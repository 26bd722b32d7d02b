/* What the parts of a flame graph share: its picture, and the data for its script. */
#ifndef PROFILE_FORMATS_FLAMEGRAPH_H
#define PROFILE_FORMATS_FLAMEGRAPH_H

#include "profile/formats/format.h"
#include "profile/views/call_tree.h"

/* In pixels. The script gets them with its data. */
enum {
    FLAME_MARGIN = 12,
    FLAME_HEADER = 68,
    FLAME_ROW = 17,
    FLAME_PADDING = 3,          /* Left and right of a label. */
    FLAME_BASELINE = 12,        /* Of a label, from the top of its row. */
    FLAME_CHARACTER_TENTHS = 67 /* The width of a label's character, in tenths. */
};

struct flame_graph {
    const struct output *output;
    struct call_tree trees[2]; /* Upright, and inverted. */
    bool inverted;             /* Which one it opens with. */
};

/* flamegraph.css and flamegraph.js. */
extern const char ptap_flamegraph_style[], ptap_flamegraph_script[];

/* Returns the frame of a node, which for the root is "all". */
const struct ptap_profiled_frame *ptap_flame_frame(const struct flame_graph *graph, uint32_t id);

const char *ptap_flame_colour(const struct ptap_profiled_frame *frame);

/* Writes printable text as the content of an XML element. It has the form of yajl's printer. */
void ptap_flame_put_text(void *file, const char *text, size_t size);

/* Writes both trees and their frames as JSON, within an XML element. */
int ptap_flame_put_data(const struct flame_graph *graph, struct ptap_error *error);

#endif
