/* A recorder, or the caller's own sampler, as the source of an ingest. */
#ifndef PROFILE_INGEST_LIVE_H
#define PROFILE_INGEST_LIVE_H

#include "profile/ingest/ingest.h"

#include <pthread.h>

struct live_source {
    struct sink sink;     /* The ingest's, behind the lock. */
    pthread_mutex_t lock; /* For the ingest and its model, while a recorder's thread fills them. */
    struct ingest *ingest;
    struct ptap_recorder *recorder; /* NULL if the caller feeds the records, */
    struct header header;           /* of these events. */
};

/* These open `live` and `ingest`, which are zeroed, and need closing even after a failure. */
int ptap_live_open_recorder(struct live_source *live, struct ingest *ingest, struct model *model,
                            const struct ptap_recorder_options *recording,
                            const struct ptap_profile_options *options, struct ptap_error *error);
int ptap_live_open_sampler(struct live_source *live, struct ingest *ingest, struct model *model,
                           struct ptap_sampler *sampler, const struct ptap_profile_options *options,
                           struct ptap_error *error);

/* Ends the recording if it still runs, and finishes the ingest. Gives any earlier failure. */
int ptap_live_finish(struct live_source *live, struct ptap_error *error);

/* Whether this is a forked child, where a recorder's thread may have left the ingest half changed.
 */
bool ptap_live_is_inherited(const struct live_source *live);

void ptap_live_close(struct live_source *live);

#endif
