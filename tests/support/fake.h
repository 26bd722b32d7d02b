/* Stand-ins for /sys, /proc and perf_event_open(2). */
#ifndef SUPPORT_FAKE_H
#define SUPPORT_FAKE_H

#include <linux/perf_event.h>
#include <sys/types.h>

/* Makes the library see `text` at `path`. Paths that were not faked stay real. */
void fake_file(const char *path, const char *text);
/* Makes the library see a folder that has only what is faked below it. */
void fake_folder(const char *path);
/* Makes opening `path`, or anything below it, fail with `code`. */
void fake_failure(const char *path, int code);

typedef int open_event_function(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                                unsigned long flags);

/* Makes the library call `function`, which may go on to real_open_event(). */
void fake_open_event(open_event_function *function);
open_event_function real_open_event;

/* Undoes all of the above. It has the form of a cmocka teardown. */
int fake_reset(void **state);

#endif
