/* A sampler is an event set, a ring for each of its CPUs, a stream over them, and a way to wait. */
#ifndef LIVE_SAMPLER_SAMPLER_H
#define LIVE_SAMPLER_SAMPLER_H

#include "live/open/event_set.h"
#include "live/open/family.h"
#include "live/sampler/stream.h"
#include "live/sampler/waiter.h"

#include <perftap/sampler.h>

/* What the kernel counted for one event of the list. */
struct kernel_figures {
    uint64_t count, lost;
    bool was_opened;
};

struct ptap_sampler {
    struct ring_stream stream;
    struct waiter waiter;
    atomic_bool is_woken; /* By ptap_sampler_wake(), and not yet reported. */
    bool is_polled;       /* The caller has the descriptor, so it must show when records remain. */
    bool may_have_more;   /* The last call for a record did not find the rings empty. */
    uint64_t look_interval, next_look; /* For `wakeup_ms`: when to look without being woken. */

    struct ptap_sampler_options options; /* Checked, and with no pointers. */
    enum ptap_scope scope;
    struct ptap_events *events;
    struct event_set set;
    size_t lasting_events; /* The first of the set, which stay open even when their thread ends. */
    struct map rings;      /* From a key for a CPU or thread to its ring. */
    struct family family;
    struct ptap_decoder *decoder;
    size_t side_band; /* Its event's index, or SIZE_MAX. */
    uint64_t side_band_id;
    bool is_sampling, is_paused, has_closed_rings;
    atomic_int changes; /* Calls that are adding or removing threads, of which a fork sees half. */
    /* For each event of the list, on the threads that have been retired. Room for sums follows. */
    struct kernel_figures *retired;
    struct ptap_sampling_totals totals;
};

static inline bool sampler_has_flag(const struct ptap_sampler *sampler, enum ptap_sampler_flag flag)
{
    return sampler->options.flags & flag;
}

/*
 * Applies the options to each attr, and appends the side-band event if one is wanted. `ring_size`
 * is set and rounded. `merged` is whether there may be several rings to put in order.
 */
int ptap_sampler_configure(struct ptap_events *events, const struct ptap_sampler_options *options,
                           bool merged, struct ptap_error *error);

/* The smallest ring that the events' records fit in. */
uint64_t ptap_sampler_smallest_ring(const struct ptap_events *events);

/* Gives a sampler to close even when it fails, unless there is no memory for one. */
int ptap_sampler_assemble(struct ptap_sampler **made, const char *text,
                          const struct ptap_sampler_options *options, struct ptap_error *error);

/* What to ask of the event set for a target. */
struct event_set_request ptap_sampler_request(const struct ptap_sampler *sampler,
                                              const struct ptap_target *target);

/* Gives the set's events from `first` on their rings and ids, and watches them. */
int ptap_sampler_connect(struct ptap_sampler *sampler, size_t first, struct ptap_error *error);
/* Closes the events from `first` on, after a failure to connect or start them. */
void ptap_sampler_disconnect(struct ptap_sampler *sampler, size_t first);
/* Closes the events and rings of threads that have ended, but for the lasting events. */
void ptap_sampler_retire(struct ptap_sampler *sampler);
/* Adds an event's final figures to `retired`. */
void ptap_sampler_keep_figures(struct ptap_sampler *sampler, struct ptap_event *event);

/* Enables the side-band events from `first` on, and makes up the records of `threads`. */
int ptap_sampler_start_side_band(struct ptap_sampler *sampler, size_t first,
                                 const pid_array *threads, struct ptap_error *error);
/* Makes up for what a shared side band missed while sampling was stopped. */
int ptap_sampler_catch_up(struct ptap_sampler *sampler, struct ptap_error *error);
/* With a ring for each thread: takes on the new threads of a process, or of all for 0. */
void ptap_sampler_follow_threads(struct ptap_sampler *sampler, pid_t pid);

/* The same when a FORK record tells of one. */
void ptap_sampler_follow_fork(struct ptap_sampler *sampler, const struct ptap_task *fork);

/* Sets the timer for the merge's deadline or the next look, whichever is first. */
int ptap_sampler_set_timer(struct ptap_sampler *sampler, struct ptap_error *error);
/* Keeps the caller's descriptor readable until a call for a record finds none. */
void ptap_sampler_show_records(struct ptap_sampler *sampler);

#endif
