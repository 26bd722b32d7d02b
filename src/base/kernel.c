#include "base/kernel.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int ptap_kernel_open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                           unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
}

int ptap_kernel_open_path(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}
