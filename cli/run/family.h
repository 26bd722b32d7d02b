/*
 * A COMMAND and its descendants, so that ending a wrapper script also ends the program under it.
 * The COMMAND stays in our process group, where a terminal lets it read, so the family is found
 * through /proc. A process that has left the tree, as a daemon does, is not part of it.
 */
#ifndef CLI_RUN_FAMILY_H
#define CLI_RUN_FAMILY_H

#include <perftap/target.h>
#include <stdbool.h>

/*
 * Sends a signal to `command`, to those who got an earlier one, and to all their descendants.
 * `command` is NULL once it has been reaped. A signal handler may call this.
 */
void signal_family(const struct ptap_command *command, int number);

/* Whether any of those who got a signal still runs. */
bool family_runs_on(void);

void forget_family(void);

/* A zombie has ended, unless it is the first thread of a process whose others run on. */
bool is_alive(pid_t id, bool is_thread);

#endif
