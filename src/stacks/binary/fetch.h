/* Fetches files by their build ids from the servers in DEBUGINFOD_URLS, through libdebuginfod. */
#ifndef STACKS_BINARY_FETCH_H
#define STACKS_BINARY_FETCH_H

#include "stacks/binary/binary.h"

#include <perftap/stacks.h>

enum fetched_kind { FETCH_DEBUG_FILE, FETCH_BINARY, FETCH_SOURCE };

/* A zeroed one fetches nothing. */
struct fetcher {
    bool is_on;
    bool is_held; /* A recorder waits whenever this handle does. */
    uint64_t time_left;
    ptap_fetch_progress *progress;
    void *context;
    struct debuginfod_client *client; /* From the first fetch on. */
};

static inline bool can_fetch(const struct fetcher *fetcher)
{
    return fetcher->is_on && !fetcher->is_held;
}

void ptap_fetcher_set_up(struct fetcher *fetcher, const struct ptap_stacks_options *options);
void ptap_fetcher_close(struct fetcher *fetcher);

/*
 * Gets the path of a file in libdebuginfod's cache, to be freed, or NULL. `name` is the source
 * file's path, or else what to call the file. Trouble gives a note, and only memory a failure.
 */
int ptap_fetch(struct ptap_stacks *stacks, enum fetched_kind kind, const struct build_id *id,
               const char *name, char **path);

#endif
