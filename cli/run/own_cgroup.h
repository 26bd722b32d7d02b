/*
 * A cgroup for a COMMAND alone. Its events belong to the CPUs, so their timers run on from one of
 * its threads to the next, and a thread that is briefer than a period gets its share of samples.
 */
#ifndef CLI_RUN_OWN_CGROUP_H
#define CLI_RUN_OWN_CGROUP_H

#include <sys/types.h>

/*
 * Makes one below perftap's own, whose limits thus still hold, and moves a process there. Stores
 * its folder. Returns 0, or says why not and returns the status.
 */
int make_own_cgroup(char **folder, pid_t pid);

/* Moves back what is left in it, removes it, and frees `folder`, which may be NULL. */
void remove_own_cgroup(char *folder);

#endif
