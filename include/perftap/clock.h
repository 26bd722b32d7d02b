/** Converting between the hardware's clock (x86's TSC, arm64's CNTVCT) and the times in records. */
#ifndef PERFTAP_CLOCK_H
#define PERFTAP_CLOCK_H

#include <perftap/error.h>

PTAP_BEGIN_DECLS

/** A conversion, under the names of the control page and of a recording's TIME_CONV record. */
struct ptap_clock {
    uint64_t time_zero;
    uint64_t time_cycles; /**< With `time_mask`, for a clock that has fewer than 64 bits. */
    uint64_t time_mask;   /**< 0 for all 64. */
    uint32_t time_mult;
    uint32_t time_shift;
};

/** Gets this machine's conversion, or gives `-EOPNOTSUPP` where the kernel offers none. */
int ptap_clock_get(struct ptap_clock *clock, struct ptap_error *error);

/** Reads the hardware's clock, or returns PTAP_UNKNOWN on another architecture. */
uint64_t ptap_clock_ticks(void);

/**
 * Returns the nanoseconds that a record of an event without `use_clockid` would carry. This and the
 * next return PTAP_UNKNOWN if `time_mult` is 0 or `time_shift` is above 32.
 */
uint64_t ptap_clock_to_time(const struct ptap_clock *clock, uint64_t ticks);

/** Returns the hardware's clock at a record's time. */
uint64_t ptap_clock_to_ticks(const struct ptap_clock *clock, uint64_t time);

PTAP_END_DECLS

#endif
