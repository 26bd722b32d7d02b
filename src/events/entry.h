/* How a list keeps its events. */
#ifndef EVENTS_ENTRY_H
#define EVENTS_ENTRY_H

#include "base/array.h"
#include "base/attr.h"

#include <perftap/events.h>

/* Whether an event can share a group with those of other PMUs. */
enum placement {
    PLACEMENT_ANY,
    PLACEMENT_CORE,   /* Its PMU serves one type of core. */
    PLACEMENT_UNCORE, /* Its PMU is one of a package's boxes. */
};

/* In a list it owns all that it points to. As a model for ptap_events_append() it only borrows. */
struct event_entry {
    struct ptap_event_spec spec;
    union attr attr;
    const char *probe_target; /* The path or function that config1 points to. */
    enum placement placement;
    bool has_code;         /* Its name chose the event, so that a term cannot choose another. */
    bool has_side;         /* :G or :H was given. */
    bool forbids_inherit;  /* `inherit` was set to 0, which a zeroed attr cannot tell. */
    bool forbids_branches; /* `branch_type=no` was given. */
    bool has_label;        /* It is called what name= said. */
};

struct ptap_events {
    ARRAY(struct event_entry *) entries;
    size_t counter_count;
    ptap_function_finder *finder; /* Or NULL. */
};

/* Appends a copy of `model` that leads its own group and has its own counter. */
int ptap_events_append(struct ptap_events *events, const struct event_entry *model,
                       struct ptap_error *error);

/* Removes `count` events from `first` on. The caller mends the leaders of those that follow. */
void ptap_events_remove(struct ptap_events *events, size_t first, size_t count);

/* Makes the events from `first` on add to one counter. */
void ptap_events_share_counter(struct ptap_events *events, size_t first);

/* Makes the events from `first` on a group, or one group for each PMU where they span several. */
int ptap_events_group(struct ptap_events *events, size_t first, struct ptap_error *error);

/* As ptap_attr_set(), for a value that the caller has chosen. */
int ptap_entry_set(struct event_entry *entry, enum ptap_attr_field field, uint64_t value,
                   struct ptap_error *error);

/* Replaces a string that an entry owns by `length` bytes of `text`. */
int ptap_entry_set_text(const char **owned, const char *text, size_t length,
                        struct ptap_error *error);

#endif
