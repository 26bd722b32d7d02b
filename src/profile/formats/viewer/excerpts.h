/* The code that a page embeds: that of the hottest functions, within a budget. */
#ifndef PROFILE_FORMATS_VIEWER_EXCERPTS_H
#define PROFILE_FORMATS_VIEWER_EXCERPTS_H

#include "base/limits.h"
#include "profile/code/listing.h"
#include "profile/formats/format.h"

/* A long function keeps only what is near the places that were sampled. */
struct excerpt {
    uint32_t function; /* In the model. */
    struct listing listing;
    /* For each row of the listing: its number among those that are kept, from 1, or else 0. */
    uint32_t *instructions, *lines;
};

struct excerpts {
    struct excerpt items[LIMIT_PAGE_FUNCTIONS];
    size_t count;
    size_t rows; /* The instructions and lines that are kept. */
};

/* `excerpts` starts zeroed, and needs freeing even if this fails. */
int ptap_excerpts_choose(struct excerpts *excerpts, const struct output *output,
                         struct ptap_error *error);
void ptap_excerpts_free(struct excerpts *excerpts);

#endif
