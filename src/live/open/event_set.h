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
    bool start_later;    /* A command's exec starts only the side-band event. */
    bool side_band;      /* The list ends in a side-band event, which start and stop leave alone. */
    bool by_cpu;         /* Threads get events on each CPU, even without rings. */
    size_t by_cpu_up_to; /* The same for inherited events, if that makes no more than so many. */
    bool per_thread; /* Threads get events on any CPU, even with rings, and none is inherited. */
    /* The first event of the list carries the side band, whose own event is only opened once. */
    bool shared_side_band;
    /*
     * Each thread first gets an event that is not inherited, so that the kernel never trades its
     * events for an heir's. With `inherit_stat` perf_event_sync_stat() would then swap their counts
     * in pairs, by two lists that differ in order.
     */
    bool with_anchors;
    bool has_yardstick; /* The list ends in an event that is of no use by itself. */
};

/* An event is negotiated with the kernel at its first place, and is then the same at all others. */
enum standing { UNTRIED, SETTLED, SPLIT_OFF, LEFT_OUT };

struct event_set {
    /*
     * By thread, then by CPU, then in the order of the list. Leaders are disabled at first, which
     * keeps their members from running too.
     */
    ARRAY(struct ptap_event *) events;
    ARRAY(struct ptap_event *) leaders; /* What start and stop switch. */
    pid_array threads;                  /* Those that were attached. None for CPUs or a cgroup. */
    pid_array members;                  /* The threads or processes that the target named. */
    cpu_array cpus;                     /* None if threads are followed on any CPU. */
    ARRAY(size_t) left_out;   /* The indexes in the list of those that the kernel refused. */
    enum standing *standings; /* One for each event of the list. */
    /* With a shared side band: its event, which never runs and is there to lend records an id. */
    struct ptap_event *idle_side_band;
    ARRAY(struct ptap_event *) anchors;
    enum ptap_scope scope;
    bool is_of_command;
    bool leaves_out_cpus;  /* The target is of threads, and names CPUs. */
    bool is_of_caller;     /* The target names no other process. */
    bool misses_heirs;     /* A probe keeps some events from being inherited, and a note says so. */
    bool may_lack_threads; /* Some may have slipped through the attach, and a note says so. */
    bool waits_for_exec;
    bool is_inherited; /* Any of its events. */
    uint64_t heirs;    /* Stands for the threads that had inherited events at the last switch. */
    struct notes notes;
};

/* Fills a zeroed set. It must be closed whether or not this succeeds. */
int ptap_event_set_open(struct event_set *set, const struct event_set_request *request,
                        struct ptap_error *error);
/* Opens the same events, stopped, on the threads of another target. A failure adds nothing. */
int ptap_event_set_extend(struct event_set *set, const struct event_set_request *request,
                          struct ptap_error *error);
/* Closes each event from `first` on for which `goes` returns true. */
void ptap_event_set_remove(struct event_set *set, size_t first,
                           bool goes(void *context, struct ptap_event *event), void *context);
void ptap_event_set_close(struct event_set *set);
int ptap_event_set_start(struct event_set *set);
int ptap_event_set_stop(struct event_set *set);

#endif
