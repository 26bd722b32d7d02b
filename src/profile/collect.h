/* From samples to a tally. */
#ifndef PROFILE_COLLECT_H
#define PROFILE_COLLECT_H

#include "profile/samples.h"
#include "profile/tally.h"

/* Reads all the samples. A stack's event in the tally is its place in the selection. */
int ptap_collect(struct samples *samples, struct tally *tally, struct ptap_error *error);

#endif
