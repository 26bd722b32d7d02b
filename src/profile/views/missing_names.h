/* The modules whose lack of names or lines spoils a profile, and how to get those. */
#ifndef PROFILE_VIEWS_MISSING_NAMES_H
#define PROFILE_VIEWS_MISSING_NAMES_H

#include "profile/views/caveats.h"

int ptap_missing_names_note(struct notes *notes, const struct caveat_subject *subject,
                            struct ptap_error *error);

#endif
