/* Which frames a pattern means. */
#ifndef PROFILE_VIEWS_FOCUS_H
#define PROFILE_VIEWS_FOCUS_H

#include "profile/views/frames.h"

/*
 * Sets `matches[id]` for each frame, other than a thread's, whose label has `pattern` in it, in any
 * letter case, or whose module has that name. If there is none, the pattern is taken as a part of a
 * module's name, and then as an extended regular expression.
 */
int ptap_focus_match(bool *matches, const struct frames *frames, const char *pattern,
                     struct ptap_error *error);

/*
 * The same for a style's `function`, unless that is the whole name or label of some frames. Fails
 * if none matches.
 */
int ptap_focus_match_function(bool *matches, const struct frames *frames,
                              const struct ptap_profile_style *style, struct ptap_error *error);

#endif
