/* A caller's target, checked and with its defaults filled in. */
#ifndef LIVE_OPEN_TARGET_H
#define LIVE_OPEN_TARGET_H

#include "live/open/proc.h"

#include <perftap/target.h>

typedef ARRAY(int) cpu_array;

struct target {
    enum ptap_scope scope;
    pid_array pids; /* Ascending, without repeats. Processes are named by their first thread. */
    cpu_array cpus; /* Likewise. None if a thread is to be followed on any CPU. */
    int cgroup_fd;  /* Or -1. */
    bool is_command, takes_descendants;
};

static inline bool target_has_threads(const struct target *target)
{
    return target->scope < PTAP_SCOPE_CPUS;
}

/* It must be closed whether or not this succeeds. */
int ptap_target_resolve(struct target *target, const struct ptap_target *given,
                        struct ptap_error *error);
/* Gives a target without CPUs all that are online. */
int ptap_target_spread(struct target *target, struct ptap_error *error);
void ptap_target_close(struct target *target);

int ptap_cpus_online(cpu_array *cpus, struct ptap_error *error);

#endif
