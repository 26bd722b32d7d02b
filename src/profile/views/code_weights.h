/* How a function's weight falls on the instructions and lines of its listing. */
#ifndef PROFILE_VIEWS_CODE_WEIGHTS_H
#define PROFILE_VIEWS_CODE_WEIGHTS_H

#include "profile/code/listing.h"
#include "profile/views/tally.h"

struct code_weight {
    uint64_t self;
    uint64_t total; /* With what was called from there, or for a line also what was inlined. */
};

/* A stack counts once, at the innermost of its calls of the function, so the totals add up. */
struct code_weights {
    struct code_weight function;
    struct code_weight *instructions, *lines; /* By the listing's rows. */
};

/* `weights` needs freeing even if this fails. */
int ptap_code_weigh(struct code_weights *weights, const struct tally *tally, uint32_t function,
                    const struct listing *listing, struct ptap_error *error);
void ptap_code_weights_free(struct code_weights *weights);

#endif
