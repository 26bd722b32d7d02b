/* What /proc says about processes and their threads. */
#ifndef LIVE_OPEN_PROC_H
#define LIVE_OPEN_PROC_H

#include "base/array.h"

#include <perftap/error.h>
#include <sys/types.h>

typedef ARRAY(pid_t) pid_array;

/* Fails if the ids in /proc are not the caller's. Ask before looking any of them up. */
int ptap_proc_check_namespace(struct ptap_error *error);

/* The first number on a line of the status file of `tid`, or of the calling thread for 0. */
uint64_t ptap_proc_status_number(pid_t tid, const char *key, int base, uint64_t otherwise);

/* Whether a thread has been on a CPU yet, or has gone. */
bool ptap_proc_has_run(pid_t tid);

/* Appends every process. */
int ptap_proc_list_processes(pid_array *processes, struct ptap_error *error);

/* Appends the threads of a process. One that has gone has none. */
int ptap_proc_list_threads(pid_t pid, pid_array *threads, struct ptap_error *error);

/* Appends the descendants of the processes that are there, but not the caller and its own. */
int ptap_proc_list_descendants(pid_array *processes, struct ptap_error *error);

#endif
