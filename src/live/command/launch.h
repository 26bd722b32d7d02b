/* Forking the child that will run a command, and all that it does before its exec. */
#ifndef LIVE_COMMAND_LAUNCH_H
#define LIVE_COMMAND_LAUNCH_H

#include <perftap/target.h>

/*
 * Returns the id of a child that waits, or fails. A byte that is sent to `gate` lets the child
 * exec. If it cannot, its errno comes back as an int.
 */
pid_t ptap_launch(char *const argv[], const struct ptap_command_options *options, int *gate,
                  struct ptap_error *error);

#endif
