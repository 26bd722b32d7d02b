/**
 * What changed between two profiles, and whether sampling alone could have made the change.
 *
 * Functions are compared by their time, and not by their share, which moves when anything else
 * does. They are matched by name and parameters, so the two may be of different builds.
 */
#ifndef PERFTAP_DIFF_H
#define PERFTAP_DIFF_H

#include <perftap/profile.h>

PTAP_BEGIN_DECLS

struct ptap_diff;

/**
 * Compares two profiles, which must have the same options and stay open until the diff closes.
 * The default weight is wall-clock time if both were recorded for it, and otherwise CPU time, or
 * the event's count if it does not measure time. It gives `-ENODATA` if one of them is empty, or if
 * their events differ.
 */
int ptap_diff_open(struct ptap_diff **diff, struct ptap_profile *before, struct ptap_profile *after,
                   struct ptap_error *error);

/** Closes a diff, which may be NULL. */
void ptap_diff_close(struct ptap_diff *diff);

/** The whole of each profile. Times are nanoseconds. */
struct ptap_compared_totals {
    uint64_t before, after;
    /** Sampling alone makes them differ by more than this in about one comparison of 20. */
    uint64_t error;
};

/** Returns the totals, which last until the diff closes. */
const struct ptap_compared_totals *ptap_diff_totals(const struct ptap_diff *diff);

/**
 * Writes the changes to `file`, and flushes it. A format that cannot show changes is `-EINVAL`.
 *
 * PTAP_PROFILE_REPORT and PTAP_PROFILE_FUNCTIONS have a row for each function, with the largest
 * growth first. A row's error is so wide that sampling alone puts any row beyond its error in about
 * one comparison of 100.
 *
 * PTAP_PROFILE_FLAMEGRAPH and PTAP_PROFILE_PAGE draw the later profile, with each box red or blue
 * if it grew or shrank by more than such an error. The page has no timeline and no code.
 */
int ptap_diff_write(struct ptap_diff *diff, enum ptap_profile_format format, FILE *file,
                    const struct ptap_profile_style *style, struct ptap_error *error);

/** Returns a note on the comparison, or NULL past the last. Each profile has its own notes too. */
const struct ptap_error *ptap_diff_note(const struct ptap_diff *diff, size_t index);

PTAP_END_DECLS

#endif
