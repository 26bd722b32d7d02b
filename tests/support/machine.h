/*
 * What a machine may lack. Each call skips the test if it does, and names the lack. They ask the
 * kernel directly, so that a fault in the library cannot pass for a lack.
 */
#ifndef SUPPORT_MACHINE_H
#define SUPPORT_MACHINE_H

void need_linux(int major, int minor);
void need_root(void);
/* A program on PATH. */
void need_program(const char *name);
/* The right to count in the kernel as well as in user code. */
void need_kernel_events(void);
/* An ordinary user may open events, within the limits: perf_event_paranoid is 0, 1 or 2. */
void need_ordinary_users_limits(void);
void need_breakpoints(void);
void need_uprobes(void);
/* Where tracefs is not mounted, this process gets a mount of its own. */
void need_tracefs(void);

#endif
