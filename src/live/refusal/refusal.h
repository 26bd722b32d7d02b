/*
 * Why the kernel will not open an event. Each function that takes an error returns a negative errno
 * if it finds the cause, and otherwise 0.
 */
#ifndef LIVE_REFUSAL_REFUSAL_H
#define LIVE_REFUSAL_REFUSAL_H

#include "live/open/event.h"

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

#endif
