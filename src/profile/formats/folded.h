/* A stack as the text `thread;outermost;...;innermost`. */
#ifndef PROFILE_FORMATS_FOLDED_H
#define PROFILE_FORMATS_FOLDED_H

#include "profile/views/frames.h"

/* A zeroed one is empty. The caller frees the items of both arrays. */
struct folded {
    ARRAY(char) text;   /* Not terminated. */
    ARRAY(size_t) ends; /* Where the text of each frame ends. */
};

/* Folds `depth` frames, of which the first `shared` are those that it has already. */
int ptap_fold(struct folded *folded, const struct frames *frames, const uint32_t *ids, size_t depth,
              size_t shared, struct ptap_error *error);

#endif
