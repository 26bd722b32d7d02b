/* The JSON that the scripts read. viewer/model/types.js describes it, as `Data`. */
#ifndef PROFILE_FORMATS_VIEWER_DATA_H
#define PROFILE_FORMATS_VIEWER_DATA_H

#include "profile/formats/viewer/column.h"
#include "profile/formats/viewer/scene.h"
#include "profile/views/timeline.h"

/* One of the model's moments or entries. Entries in the same stack and place are written as one. */
struct data_row {
    uint32_t stack;
    uint32_t place; /* In the listings: see code.c. */
    uint32_t side, entry;
    const struct model_moment *moment; /* NULL for an entry. */
};

struct viewer_data {
    const struct scene *scene;
    yajl_gen json;
    struct column column;
    struct timeline timeline; /* Zeroed unless it is for a page of one profile. */
    uint32_t *place_of;       /* For each of the model's nodes, or NULL without listings. */
    ARRAY(struct data_row) rows;
    uint32_t clock_event; /* The event whose samples stand for CPU time, or NO_ROW. */
    bool has_every_event; /* Among the weights. */
};

/* Whether a row is the last of those that are written as one. */
static inline bool ends_run(const struct viewer_data *data, const struct data_row *row)
{
    return row->moment || row + 1 == data->rows.items + data->rows.count ||
           row[1].stack != row->stack || row[1].place != row->place;
}

/* Writes a scene as the text of an XML element, or with times and code for a page's script. */
int ptap_put_viewer_data(const struct scene *scene, bool is_page, struct ptap_error *error);

/* These write members of the data, in this order. They fill `place_of` and then `rows`. */
int ptap_data_put_code(struct viewer_data *data, struct ptap_error *error);
int ptap_data_put_rows(struct viewer_data *data, struct ptap_error *error);
void ptap_data_put_weights(struct viewer_data *data);

/* Writes printable text as the content of an XML or HTML element. */
void ptap_put_markup_text(FILE *file, const char *text);

#endif
