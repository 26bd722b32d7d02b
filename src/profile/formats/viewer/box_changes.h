/* What each box of a differential flame graph's picture weighs before and after. */
#ifndef PROFILE_FORMATS_VIEWER_BOX_CHANGES_H
#define PROFILE_FORMATS_VIEWER_BOX_CHANGES_H

#include "profile/diff/comparison.h"
#include "profile/views/call_tree.h"

/* A way from the root through pairs of frames. */
struct changed_path {
    uint32_t parent, pair;
    uint64_t weights[SIDES];
};

struct box_changes {
    TABLE(struct changed_path) paths;
    uint32_t *path_of; /* For each node of the tree. */
};

/* `tree` is of the later profile. `changes` needs freeing even if this fails. */
int ptap_box_changes_find(struct box_changes *changes, const struct comparison *comparison,
                          const struct call_tree *tree, bool inverted, struct ptap_error *error);
void ptap_box_changes_free(struct box_changes *changes);

#endif
