/* Samples of memory accesses, which get one more frame for their data, and weigh their latency. */
#ifndef PROFILE_INGEST_MEMORY_H
#define PROFILE_INGEST_MEMORY_H

#include "profile/ingest/ingest.h"

/* Gives the sample its `data` and its weight. Fails if its event does not record what that takes.
 */
int ptap_memory_describe(struct ingest *ingest, struct sample *sample, struct ptap_error *error);

#endif
