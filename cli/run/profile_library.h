/* libperftap-profile, loaded by the first call of it. See late_calls.h.in. */
#ifndef CLI_RUN_PROFILE_LIBRARY_H
#define CLI_RUN_PROFILE_LIBRARY_H

enum { MOST_PROFILE_FUNCTIONS = 512 };

/* Returns a function's address, or exits with a message. Each name has an `index` of its own. */
void *profile_function(const char *name, unsigned index);

#endif
