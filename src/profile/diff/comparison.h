/* Two profiles side by side: their frames in pairs, and the error of a change. */
#ifndef PROFILE_DIFF_COMPARISON_H
#define PROFILE_DIFF_COMPARISON_H

#include "profile/formats/format.h"

#include <math.h>
#include <perftap/diff.h>

enum side { BEFORE, AFTER, SIDES };

/* The frames of both profiles that stand for the same thing. One side may have none, or several. */
struct frame_pair {
    uint64_t key;
    struct ptap_profiled_frame view; /* Of the later profile, if that has one. */
    uint64_t self[SIDES], total[SIDES];
};

struct comparison {
    /* Each has all that a format of stacks is given, but for a file and a style. */
    struct output sides[SIDES];
    struct arena strings;
    TABLE(struct frame_pair) pairs;
    uint32_t *pair_of[SIDES]; /* By frame, threads included. */

    double variance;        /* What a unit of weight adds to the variance of a change. */
    double standard_errors; /* How many of them a function's change must exceed. */
    struct ptap_compared_totals totals;
};

/* An estimate may pass the largest weight that there is. */
static inline uint64_t weight_from(double estimate)
{
    return estimate < (double)INT64_MAX ? (uint64_t)estimate : INT64_MAX;
}

static inline uint64_t change_error(const struct comparison *comparison,
                                    const uint64_t weights[SIDES])
{
    const double sum = (double)weights[BEFORE] + (double)weights[AFTER];
    return weight_from(comparison->standard_errors * sqrt(sum * comparison->variance));
}

/* No weight is above INT64_MAX. */
static inline int64_t change_of(const uint64_t weights[SIDES])
{
    return (int64_t)weights[AFTER] - (int64_t)weights[BEFORE];
}

static inline bool change_is_real(const struct comparison *comparison,
                                  const uint64_t weights[SIDES])
{
    return (uint64_t)llabs(change_of(weights)) > change_error(comparison, weights);
}

/* Fills in a comparison that has only its `sides`. It needs freeing even if this fails. */
int ptap_compare(struct comparison *comparison, struct notes *notes, struct ptap_error *error);
void ptap_comparison_free(struct comparison *comparison);

/* pairing.c: fills `pair_of`, and makes the pairs without their weights. False when out of memory.
 */
bool ptap_pair_frames(struct comparison *comparison);

/* A format of changes. Each is one row in diff.c. */
struct diff_output {
    FILE *file; /* Locked. Whoever calls the format looks for write errors afterwards. */
    struct ptap_profile_style style;
    const struct comparison *comparison;
    const struct notes *notes;
};

typedef int diff_writer(const struct diff_output *output, struct ptap_error *error);

diff_writer ptap_write_changes, ptap_write_changes_as_json, ptap_write_changes_as_flamegraph,
    ptap_write_changes_as_page;

/* changes.c: says in one line how the whole changed. */
void ptap_describe_total_change(char text[SUMMARY_SIZE], const struct comparison *comparison);

#endif
