/* What both libraries must know about the bytes of a sample, without decoding it. */
#ifndef BASE_SAMPLE_FORMAT_H
#define BASE_SAMPLE_FORMAT_H

#include "base/array.h"

#include <perftap/attr.h>

/*
 * Where the first of `bits` lies in a sample, from its start. Returns 0 unless it is one of the
 * one-word fields that come before any field of varying length.
 */
static inline size_t sample_head_offset(uint64_t sample_type, uint64_t bits)
{
    static const uint32_t head[] = {
        PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
        PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
        PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD,
    };
    size_t offset = sizeof(struct perf_event_header);
    for (size_t i = 0; i < COUNT_OF(head); i++) {
        if (sample_type & head[i] & bits)
            return offset;
        offset += sample_type & head[i] ? sizeof(uint64_t) : 0;
    }
    return 0;
}

/* Returns the attr of the event at `index` if `leader` leads it, and otherwise NULL. */
typedef const struct perf_event_attr *group_member_finder(const void *events, size_t leader,
                                                          size_t index);

/*
 * The bits of `branch_sample_type` that shape the samples of a whole group: the kernel writes
 * branch counters for every member if any member asks for them.
 */
static inline uint64_t group_branch_type(group_member_finder *member_at, const void *events,
                                         size_t leader)
{
    uint64_t asked = 0;
    const struct perf_event_attr *member;
    for (size_t i = leader; (member = member_at(events, leader, i)); i++)
        asked |= ptap_attr_get(member, PTAP_ATTR_BRANCH_SAMPLE_TYPE);
    return asked & PTAP_SAMPLE_BRANCH_COUNTERS;
}

#endif
