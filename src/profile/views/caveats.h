/* What a profile's user should know before trusting it. */
#ifndef PROFILE_VIEWS_CAVEATS_H
#define PROFILE_VIEWS_CAVEATS_H

#include "base/notes.h"
#include "profile/ingest/samples.h"

/*
 * Adds the notes for a recording that has been read. `shown` is the one event in the output, or
 * NULL if it has every sample that was taken.
 */
int ptap_caveats_note(struct notes *notes, const struct samples *samples,
                      const struct sampled_event *shown, struct ptap_error *error);

#endif
