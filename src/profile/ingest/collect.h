/* From samples to a tally. */
#ifndef PROFILE_INGEST_COLLECT_H
#define PROFILE_INGEST_COLLECT_H

#include "profile/ingest/samples.h"
#include "profile/model/tally.h"

/* Reads all the samples. A stack's event in the tally is its place in the selection. */
int ptap_collect(struct samples *samples, struct tally *tally, struct ptap_error *error);

#endif
