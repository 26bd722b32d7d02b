#include "metrics/arithmetic.h"
#include "live/counters/count.h"

struct ptap_count ptap_count_subtract(struct ptap_count later, struct ptap_count earlier)
{
    if (earlier.state == PTAP_COUNT_UNSUPPORTED)
        return earlier;
    const struct count_reading between = {
        subtract_counted(later.value, count_is_known(&earlier) ? earlier.value : 0),
        subtract_counted(later.time_enabled, earlier.time_enabled),
        subtract_counted(later.time_running, earlier.time_running)};
    if (!count_is_known(&later)) {
        later.time_enabled = between.enabled;
        return later;
    }
    struct ptap_count count = ptap_count_of(between);
    if (count.state != PTAP_COUNT_EXACT)
        count_flags(count) = count_flags(later);
    /* What is missing from such a count does not show in its times. */
    const bool lacks_part =
        later.state != PTAP_COUNT_EXACT &&
        (later.time_running >= later.time_enabled || count_flags(later) & PTAP_COUNT_INCOMPLETE);
    if (lacks_part || (count_is_known(&earlier) && earlier.value > later.value)) {
        count.state = MAX(count.state, (uint32_t)PTAP_COUNT_ESTIMATED);
        count_flags(count) |= count_flags(later);
    }
    return count;
}

struct ptap_count ptap_count_add(struct ptap_count left, struct ptap_count right)
{
    struct ptap_value worst = {.state = left.state, .flags = count_flags(left)};
    value_rest_on(&worst, right.state, count_flags(right));
    struct ptap_count sum = {
        .value = add_counted(left.value, right.value),
        .scaled = add_counted(left.scaled, right.scaled),
        .time_enabled = add_counted(left.time_enabled, right.time_enabled),
        .time_running = add_counted(left.time_running, right.time_running),
        .state = worst.state,
        .reserved = worst.flags,
    };
    if (!count_is_known(&sum))
        sum.value = sum.scaled = PTAP_UNKNOWN;
    return sum;
}

struct ptap_value ptap_count_divide(struct ptap_count dividend, struct ptap_count divisor)
{
    struct ptap_value ratio = {.state = dividend.state, .flags = count_flags(dividend)};
    value_rest_on(&ratio, divisor.state, count_flags(divisor));
    ratio.value = quotient_or_nan(count_within(&dividend, &ratio), count_within(&divisor, &ratio));
    return ratio;
}
