/* The library's own copy of an attr, which does not depend on the age of the system's headers. */
#ifndef BASE_ATTR_H
#define BASE_ATTR_H

#include "base/error.h"
#include "base/options.h"

#include <perftap/attr.h>
#include <stdbool.h>

enum {
    ATTR_KNOWN_SIZE = 144, /* Up to config4. */
    ATTR_CAPACITY = 256,   /* Leaves room for callers who know a newer kernel. */
};

/* Newer than some systems' headers. */
enum { SOFTWARE_CGROUP_SWITCHES = 11 };

union attr {
    struct perf_event_attr attr;
    uint8_t bytes[ATTR_CAPACITY];
};

static inline size_t attr_size(const struct perf_event_attr *attr)
{
    return attr->size ? attr->size : PERF_ATTR_SIZE_VER0;
}

/* On a hybrid CPU, the upper half of a generic event's config is the type of one core's PMU. */
enum { EXTENDED_TYPE_SHIFT = 32 };

static inline uint32_t attr_extended_type(const struct perf_event_attr *attr)
{
    const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic ? (uint32_t)(attr->config >> EXTENDED_TYPE_SHIFT) : 0;
}

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Copies by the attr's own size. The copy's size covers at least every known member. */
static inline int attr_copy(union attr *copy, const struct perf_event_attr *attr,
                            struct ptap_error *error)
{
    const size_t size = attr_size(attr);
    if (size < PERF_ATTR_SIZE_VER0)
        return fail_invalid(error, "attr.size is %zu; set it to the size of the struct", size);
    const int result = ptap_copy_sized(copy, sizeof *copy, attr, size, "attr", error);
    if (result < 0)
        return result;
    copy->attr.size = size > ATTR_KNOWN_SIZE ? ATTR_CAPACITY : ATTR_KNOWN_SIZE;
    return 0;
}

#endif
