/*
 * Why the kernel will not open an event. Each function that takes an error returns a negative errno
 * if it finds the cause, and otherwise 0.
 */
#ifndef LIVE_REFUSAL_REFUSAL_H
#define LIVE_REFUSAL_REFUSAL_H

#include "live/open/event.h"

/* Fails with "cannot count NAME: " and then the cause and the remedy. */
int ptap_refuse(const struct opening *opening, struct ptap_error *error, int code,
                enum ptap_reason reason, const char *format, ...)
    __attribute__((cold, format(printf, 5, 6)));

/* Before the call: options that contradict each other, or that would silently give nothing. */
int ptap_refusal_check_rules(const struct opening *opening, struct ptap_error *error);

/* After the call failed with `code` and left `kernel_size` in the attr. It always finds a cause. */
int ptap_refusal_explain(const struct opening *opening, int code, uint32_t kernel_size,
                         struct ptap_error *error);

int ptap_refusal_of_rate(const struct opening *opening, struct ptap_error *error);
int ptap_refusal_of_breakpoint(const struct opening *opening, int code, struct ptap_error *error);
int ptap_refusal_of_seccomp(int code, struct ptap_error *error);
int ptap_refusal_of_rights(const struct opening *opening, int code, struct ptap_error *error);
/* These find the cause by opening other events, and closing them at once. */
int ptap_refusal_of_feature(const struct opening *opening, struct ptap_error *error);
int ptap_refusal_of_cgroup(const struct opening *opening, struct ptap_error *error);
int ptap_refusal_by_elimination(const struct opening *opening, int code, struct ptap_error *error);
bool ptap_opens_without_guests(struct opening trial);

/* Names a member that is set beyond the first `size` bytes, or returns NULL. */
const char *ptap_attr_member_past(const union attr *attr, uint32_t size);

/* Whether it is an event of the kprobe or the uprobe PMU. */
bool ptap_attr_is_probe(const struct perf_event_attr *attr);

/* Switches and migrations fire with the kernel's registers, so exclude_kernel makes them 0. */
bool ptap_attr_is_of_scheduler(const struct perf_event_attr *attr);

/* The value of /proc/sys/kernel/perf_event_NAME, or `otherwise`. */
long long ptap_kernel_setting(const char *name, long long otherwise);

#endif
