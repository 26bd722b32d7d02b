/* A list of events, opened on every thread and CPU of a target. Counters and samplers build on it.
 */
#ifndef LIVE_OPEN_EVENT_SET_H
#define LIVE_OPEN_EVENT_SET_H

#include "base/array.h"
#include "base/notes.h"
#include "live/open/target.h"

#include <perftap/event.h>
#include <perftap/events.h>
#include <perftap/target.h>

struct event_set_request {
    /* Downgrades, and the inherit and enable_on_exec bits, are written back to it. */
    struct ptap_events *events;
    const struct ptap_target *target; /* The caller's own: unchecked, and maybe NULL. */
    uint32_t allow;
    /*
     * The events will have rings, so all but a lone thread are opened on each CPU, and the list
     * may only lose events under PTAP_ALLOW_UNSUPPORTED. PTAP_FORMAT_LOST is dropped from the
     * attrs where the kernel lacks it.
     */
    bool sampling;
    bool start_later; /* A command's exec starts only the side-band event. */
    bool side_band;   /* The list ends in a side-band event, which start and stop leave alone. */
    bool by_cpu;      /* Threads get events on each CPU, even without rings. */
};

struct event_set {
    /*
     * By thread, then by CPU, then in the order of the list. Leaders are disabled at first, which
     * keeps their members from running too.
     */
    ARRAY(struct ptap_event *) events;
    ARRAY(struct ptap_event *) leaders; /* What start and stop switch. */
    pid_array threads;                  /* Those that were attached. None for CPUs or a cgroup. */
    cpu_array cpus;                     /* None if threads are followed on any CPU. */
    ARRAY(size_t) left_out; /* The indexes in the list of those that the kernel refused. */
    bool waits_for_exec;
    struct notes notes;
};

/* Fills a zeroed set. It must be closed whether or not this succeeds. */
int ptap_event_set_open(struct event_set *set, const struct event_set_request *request,
                        struct ptap_error *error);
void ptap_event_set_close(struct event_set *set);
int ptap_event_set_start(struct event_set *set);
int ptap_event_set_stop(struct event_set *set);

#endif
