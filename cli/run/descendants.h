/* Whether any of a COMMAND's descendants still run, even those that have left its tree. */
#ifndef CLI_RUN_DESCENDANTS_H
#define CLI_RUN_DESCENDANTS_H

#include <perftap/sampler.h>
#include <stdbool.h>

/* Takes a target whose command has yet to start. Returns NULL if there is no telling. */
struct ptap_sampler *watch_descendants(const struct ptap_target *target);

/* Waits up to `timeout` milliseconds for the command and all its descendants to end. */
bool descendants_run_on(struct ptap_sampler *watch, int timeout);

#endif
