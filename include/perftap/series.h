/**
 * The recordings that some paths and folders stand for, by date. Part of libperftap-profile.
 *
 * A date is in nanoseconds since 1970. ptap_profile_open_all() reads a series as one profile.
 */
#ifndef PERFTAP_SERIES_H
#define PERFTAP_SERIES_H

#include <perftap/error.h>

PTAP_BEGIN_DECLS

struct ptap_series;

/**
 * Lists the recordings in `paths`, which ends in NULL, the earliest first and each once. A folder
 * stands for its files that end in ".data", unless it is one recording of `perf record --threads`.
 *
 * Windows that lie outside the dates from `since` to `until` are left out, and 0 is no bound. If
 * nothing is left, it gives `-ENODATA` and says which dates there are.
 */
int ptap_series_open(struct ptap_series **series, const char *const *paths, uint64_t since,
                     uint64_t until, struct ptap_error *error);

/** Closes a series, which ends the life of its members. */
void ptap_series_close(struct ptap_series *series);

/** A recording of a series. */
struct ptap_series_member {
    const char *path;
    uint64_t size;      /**< Bytes, or PTAP_UNKNOWN for a pipe or a folder. */
    uint64_t window;    /**< Its number if it is a window in a folder, or else 0. */
    uint32_t in_folder; /**< 1 if a folder stood for it, and 0 if it was named. */
};

/** Returns the member at `index`, or NULL past the last. There is at least one. */
const struct ptap_series_member *ptap_series_at(const struct ptap_series *series, size_t index);

/**
 * Gets the times of the first and the last record, on the clock of the earliest recording. It reads
 * the recordings for that, so one in a pipe is `-ESPIPE`.
 */
int ptap_series_span(const struct ptap_series *series, uint64_t *first, uint64_t *last,
                     struct ptap_error *error);

PTAP_END_DECLS

#endif
