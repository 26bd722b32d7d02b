/* A cgroup's folder, by its name. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <perftap/error.h>

/* `name` is absolute, or below where the cgroups are mounted. Returns a descriptor, or fails. */
int ptap_cgroup_open(const char *name, struct ptap_error *error);

#endif
