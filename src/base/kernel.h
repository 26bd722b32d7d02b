/* The two doors to the kernel. They have a file to themselves so that tests can stand in for them.
 */
#ifndef BASE_KERNEL_H
#define BASE_KERNEL_H

#include <linux/perf_event.h>
#include <sys/types.h>

/* perf_event_open(2). Returns a descriptor, or -1 and errno. */
int ptap_kernel_open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                           unsigned long flags);

/* Opens a file or folder under /sys or /proc for reading. Returns a descriptor, or -1 and errno. */
int ptap_kernel_open_path(const char *path);

#endif
