/* What the CPU's debug registers can watch. */
#ifndef EVENTS_KINDS_BREAKPOINTS_H
#define EVENTS_KINDS_BREAKPOINTS_H

#include <linux/perf_event.h>
#include <perftap/error.h>

/* Fails with the rule that a breakpoint's length, address or access breaks. Some CPUs allow more.
 */
int ptap_breakpoint_check(const struct perf_event_attr *attr, struct ptap_error *error);

#endif
