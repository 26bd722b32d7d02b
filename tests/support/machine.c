#include "support/test.h"

#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

void need_linux(int major, int minor)
{
    struct utsname names;
    char *rest;
    require(uname(&names) == 0);
    const long own_major = strtol(names.release, &rest, 10), own_minor = strtol(rest + 1, NULL, 10);
    if (own_major < major || (own_major == major && own_minor < minor))
        skip_because("it takes Linux %d.%d", major, minor);
}

void need_root(void)
{
    if (geteuid() != 0)
        skip_because("it takes root");
}

void need_program(const char *name)
{
    char command[256];
    snprintf(command, sizeof command, "command -v '%s' >/dev/null", name);
    if (system(command) != 0)
        skip_because("%s is not installed", name);
}

static bool kernel_opens(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.disabled = true;
    const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

void need_kernel_events(void)
{
    if (!kernel_opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}))
        skip_because("this user may not count in the kernel");
}

void need_ordinary_users_limits(void)
{
    FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    require(file);
    const int level = fgetc(file);
    fclose(file);
    if (level < '0' || level > '2')
        skip_because("an ordinary user here either has no events or no limit on memory");
}

void need_breakpoints(void)
{
    static long watched;
    if (!kernel_opens((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                               .bp_type = HW_BREAKPOINT_W,
                                               .bp_addr = (uintptr_t)&watched,
                                               .bp_len = sizeof watched,
                                               .exclude_kernel = true,
                                               .exclude_hv = true}))
        skip_because("this machine has no hardware breakpoints");
}

void need_uprobes(void)
{
    need_root();
    if (access("/sys/bus/event_source/devices/uprobe", F_OK) != 0)
        skip_because("the kernel has no uprobe PMU");
}

void need_tracefs(void)
{
    static const char events[] = "/sys/kernel/tracing/events";
    if (access(events, F_OK) != 0 && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
    if (access(events, R_OK) != 0)
        skip_because("this user can neither read tracefs nor mount it");
    need_kernel_events();
}
