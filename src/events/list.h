/* What the library itself does to a list of events. */
#ifndef EVENTS_LIST_H
#define EVENTS_LIST_H

#include <perftap/events.h>
#include <stdbool.h>

/* Makes a handle's own list, from text or as a copy of the caller's. It takes exactly one. */
int ptap_events_take(struct ptap_events **events, const char *text, const struct ptap_events *given,
                     struct ptap_error *error);

/* Whether it takes one of a PMU's counters, and so may have to share it. */
static inline bool spec_is_hardware(const struct ptap_event_spec *spec)
{
    const uint32_t type = spec->attr->type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT && !(spec->flags & PTAP_SPEC_PROBE);
}

/* The same of any member of the group that `leader` leads, since they all run together. */
static inline bool group_has_hardware(const struct ptap_events *events, size_t leader)
{
    const struct ptap_event_spec *spec;
    for (size_t i = leader; (spec = ptap_events_at(events, i)) && spec->leader == leader; i++)
        if (spec_is_hardware(spec))
            return true;
    return false;
}

/* Takes back the last ptap_events_add(). */
void ptap_events_drop_last(struct ptap_events *events);

/* The attr of a `union attr`, to change in place. */
struct perf_event_attr *ptap_events_attr(struct ptap_events *events, size_t index);

/* Whether the caller has turned `inherit` off, which then holds whatever the target's scope. */
bool ptap_events_forbids_inherit(const struct ptap_events *events, size_t index);

/* Whether it is to sample no branches, whatever the options of a sampler say. */
bool ptap_events_forbids_branches(const struct ptap_events *events, size_t index);

/* Whether its CPUs are those of its group's PMU, and not its own. */
bool ptap_events_borrows_cpus(const struct ptap_events *events, size_t index);

/* After a downgrade, so that the name says what is measured. */
int ptap_events_rename(struct ptap_events *events, size_t index, const char *name,
                       struct ptap_error *error);

#endif
