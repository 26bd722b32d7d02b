/* The draining thread. It opens no file outside /proc and /sys, so that the rings keep room. */
#include "base/clock.h"
#include "recorder/recorder.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* How long records may lie in a ring, or in a block, however few there are. */
#define TICK (100 * NS_PER_MS)
/* Far more than the kernel takes from stamping a record to showing it in a ring. */
#define SETTLING_TIME (10 * NS_PER_MS)
/* For how long records are handed over at once, after a sign that a process must be read. */
#define HASTE (200 * NS_PER_MS)
/* The longest that the watcher keeps the thread from the rings. */
#define LONGEST_ABSENCE (2 * NS_PER_MS)

enum { HURRIED_TICKS = 3 };

/* What ended a pass over the rings. */
enum outcome { TARGET_GONE, RINGS_EMPTY, BLOCK_FULL };

struct drain {
    struct ptap_recorder *recorder;
    uint64_t samples, latest_time;
    /* Every record up to the horizon has been seen. The candidate is the next horizon. */
    uint64_t horizon, candidate, candidate_settled;
    uint64_t handed_horizon, handed_at, next_hand_over, haste_ends;
    uint64_t passed_at;
    unsigned hurried_ticks; /* So many are left, to bring a cut past the horizon. */
    uint64_t seen; /* On the records' clock, the start of the latest pass that emptied the rings. */
    bool starts_at_exec;
};

static bool is_own_thread(const void *context, pid_t tid)
{
    const struct ptap_recorder *recorder = ((const struct drain *)context)->recorder;
    return tid == recorder->drainer.tid || tid == recorder->storer.tid ||
           unwinders_have_thread(&recorder->store.unwinders, tid);
}

/*
 * A recording lists its events' ids at its start. The events of a thread that the sampler took on
 * later have higher ones, so their records borrow an id that is listed.
 */
static uint64_t listed_id(const struct ptap_recorder *recorder, const struct ptap_record *record)
{
    const struct ptap_recorded_event *event = header_event(&recorder->store.header, record->event);
    const bool is_late =
        event && event->id_count > 0 && record->id > event->ids[event->id_count - 1];
    return is_late ? event->ids[0] : record->id;
}

/* A new binary or a stack's outer frames may have to be read from a process that soon moves on. */
static bool needs_haste(const struct ptap_record *record)
{
    enum { MOST_OTHER_FIELDS = 4096 }; /* The kernel shortens the copy to make room for them. */
    return record->type == PERF_RECORD_SAMPLE
               ? record->fields & PERF_SAMPLE_STACK_USER &&
                     record->as.sample->stack_size + MOST_OTHER_FIELDS >
                         record->attr->sample_stack_user
               : record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_MMAP;
}

/* In a ring each sample takes its whole window. Encoding it keeps only what the stack fills. */
static int keep(struct drain *drain, const struct ptap_record *record, void *room,
                struct ptap_error *error)
{
    struct ptap_recorder *recorder = drain->recorder;
    const bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (is_sample && (pid_t)record->pid == recorder->owner &&
        is_own_thread(drain, (pid_t)record->tid))
        return 0;
    struct ptap_record listed = *record;
    listed.id = listed_id(recorder, record);
    if ((is_sample && record->fields & PERF_SAMPLE_STACK_USER) ||
        (listed.id != record->id && record->as.any)) {
        const int result =
            ptap_record_encode(&listed, record->attr, room, LARGEST_RECORD_SIZE, error);
        if (result < 0)
            return result;
    } else {
        /* The header as decoded lacks a false flag for a build id, on which perf would abort. */
        memcpy(room, record->bytes, record->size);
        memcpy(room, record, sizeof(struct perf_event_header));
    }
    ptap_backlog_add(&recorder->backlog, record->time);
    drain->latest_time = MAX(drain->latest_time, record->time);
    if (needs_haste(record))
        drain->haste_ends = drain->passed_at + HASTE;
    if (is_sample && ++drain->samples == recorder->store.sample_limit)
        recorder->schedule.is_over = true;
    return ptap_watcher_notice(&recorder->watcher, record, error);
}

/* Returns an `enum outcome`, or fails. */
static int pass_over_rings(struct drain *drain, struct ptap_error *error)
{
    struct ptap_recorder *recorder = drain->recorder;
    drain->passed_at = monotonic_ns();
    for (void *room; (room = ptap_backlog_room(&recorder->backlog));) {
        const struct ptap_record *record;
        int result = ptap_sampler_next(recorder->sampler, &record, 0, error);
        if (result == 0 || result == -EAGAIN || result == -EINTR)
            return result == 0 ? TARGET_GONE : RINGS_EMPTY;
        if (result < 0 || (result = keep(drain, record, room, error)) < 0)
            return result;
    }
    return BLOCK_FULL;
}

/* It goes by the records' own times, which in a time namespace are not those of our clock. */
static void advance_horizon(struct drain *drain, uint64_t pass_began)
{
    if (pass_began < drain->candidate_settled)
        return;
    drain->horizon = drain->candidate;
    drain->candidate = drain->latest_time;
    drain->candidate_settled = monotonic_ns() + SETTLING_TIME;
}

/* Makes room for a record. Returns 1, or 0 if nothing is taken any more, or fails. */
static int make_room(struct drain *drain, struct ptap_error *error)
{
    struct backlog *backlog = &drain->recorder->backlog;
    int result = ptap_backlog_make_room(backlog);
    if (result > 0 && !ptap_backlog_room(backlog)) {
        ptap_backlog_hand_over(backlog, drain->handed_horizon);
        result = ptap_backlog_make_room(backlog);
    }
    return result < 0 ? fail_memory(error) : result;
}

static int keep_entry(void *context, const struct time_entry *entry, struct ptap_error *error)
{
    struct drain *drain = context;
    struct ptap_recorder *recorder = drain->recorder;
    const int result = make_room(drain, error);
    if (result <= 0)
        return result;
    ptap_time_entry_encode(entry, ptap_backlog_room(&recorder->backlog));
    ptap_backlog_add(&recorder->backlog, entry->time);
    drain->latest_time = MAX(drain->latest_time, entry->time);
    if (monotonic_ns() - drain->passed_at < LONGEST_ABSENCE)
        return 0;
    struct ptap_error cause; /* Empty rings fill it in too. */
    pthread_mutex_lock(&recorder->lock);
    const int outcome = pass_over_rings(drain, &cause);
    pthread_mutex_unlock(&recorder->lock);
    if (outcome < 0)
        *error = cause;
    return MIN(outcome, 0);
}

/* Adds a record of the recorder's own making. */
static int keep_mark(struct drain *drain, const void *record, uint64_t time,
                     struct ptap_error *error)
{
    struct backlog *backlog = &drain->recorder->backlog;
    const int result = make_room(drain, error);
    if (result <= 0)
        return result;
    memcpy(ptap_backlog_room(backlog), record, record_header(record, false).size);
    ptap_backlog_add(backlog, time);
    drain->latest_time = MAX(drain->latest_time, time);
    return 0;
}

/* Frees `labels`. */
static int keep_labels(struct drain *drain, struct buffer labels, struct ptap_error *error)
{
    int result = 0;
    for (size_t at = 0, size; result >= 0 && at < labels.count; at += size) {
        uint64_t time;
        size = record_header(labels.items + at, false).size;
        own_record_time(labels.items + at, OWN_RECORD_TYPE, size, &time);
        result = keep_mark(drain, labels.items + at, time, error);
    }
    free(labels.items);
    return result;
}

/* After a long stop, the windows that have gone by get their cuts. */
static int cut_window(struct drain *drain, struct ptap_error *error)
{
    struct marks *marks = &drain->recorder->marks;
    int result;
    do {
        uint64_t
            record[(sizeof(struct own_record_head) + sizeof(struct window_cut)) / sizeof(uint64_t)];
        const uint64_t time = ptap_marks_cut(marks, record);
        result = keep_mark(drain, record, time, error);
    } while (result >= 0 && marks->is_behind);
    return result;
}

static bool is_cut_due(struct ptap_recorder *recorder)
{
    struct marks *marks = &recorder->marks;
    const bool was_asked = marks->wants_cut;
    marks->wants_cut = false;
    return recorder->windows && (atomic_exchange(&recorder->windows->is_too_big, false) ||
                                 was_asked || ptap_marks_window_is_over(marks));
}

static uint64_t next_tick(struct drain *drain)
{
    if (drain->hurried_ticks == 0)
        return drain->recorder->is_leisurely ? LEISURELY_TICK : TICK;
    drain->hurried_ticks--;
    return 3 * SETTLING_TIME;
}

static int sleep_until(struct ptap_recorder *recorder, uint64_t time, struct ptap_error *error)
{
    const struct ptap_sampler *switches = recorder->watcher.switches.sampler;
    struct pollfd fds[] = {{recorder->wake_fd, POLLIN},
                           {ptap_sampler_fd(recorder->sampler), POLLIN},
                           {switches ? ptap_sampler_fd(switches) : -1, POLLIN}};
    const uint64_t now = monotonic_ns();
    const uint64_t span =
        MIN(time > now ? time - now : 0, ptap_watcher_patience(&recorder->watcher));
    const struct timespec timeout = {(time_t)(span / NS_PER_SECOND), (long)(span % NS_PER_SECOND)};
    if (ppoll(fds, COUNT_OF(fds), &timeout, NULL) < 0 && errno != EINTR)
        return fail_errno(error, "cannot wait for samples");
    recorder->watcher.switches.is_ready |= fds[2].revents != 0;
    eventfd_t wake_ups;
    if (fds[0].revents)
        eventfd_read(recorder->wake_fd, &wake_ups);
    return 0;
}

/* Returns 1 to go on, or 0 at the end, or fails. */
static int step(struct drain *drain, struct ptap_error *error)
{
    struct ptap_recorder *recorder = drain->recorder;
    struct watcher *watcher = &recorder->watcher;
    const struct schedule *schedule = &recorder->schedule;
    int result = make_room(drain, error);
    if (result <= 0)
        return result;

    pthread_mutex_lock(&recorder->lock);
    const uint64_t began = monotonic_ns(), seen = watcher_now(watcher);
    result = ptap_schedule_follow(&recorder->schedule, recorder->sampler, error);
    const bool was_stopped = schedule->is_over;
    const bool is_sampling = schedule->is_sampling || (drain->starts_at_exec && !schedule->begin);
    const int outcome = result < 0 ? result : pass_over_rings(drain, error);
    const uint64_t next_change = schedule->is_over ? 0 : ptap_schedule_next_change(schedule);
    const struct buffer labels = recorder->marks.waiting;
    recorder->marks.waiting = (struct buffer){0};
    const bool cuts = is_cut_due(recorder);
    pthread_mutex_unlock(&recorder->lock);
    if ((result = keep_labels(drain, labels, outcome < 0 ? NULL : error)) < 0 || outcome < 0)
        return outcome < 0 ? outcome : result;
    if (cuts)
        ptap_watcher_hasten(watcher);

    if (outcome != BLOCK_FULL) {
        drain->seen = outcome == TARGET_GONE ? watcher_now(watcher) : seen;
        advance_horizon(drain, began);
    }
    const bool is_last = outcome == TARGET_GONE || (outcome == RINGS_EMPTY && was_stopped);
    if ((result = ptap_watcher_step(watcher, drain->seen, is_sampling && !is_last, error)) < 0 ||
        is_last || (cuts && (result = cut_window(drain, error)) < 0))
        return result;
    if (atomic_exchange(&recorder->store.lacked_frames, false))
        drain->haste_ends = began + HASTE;
    if (cuts)
        drain->hurried_ticks = HURRIED_TICKS;
    const bool is_overdue = cuts || began >= drain->next_hand_over;
    /* Otherwise the storing thread wakes seldom, and works through many samples with warm caches.
     */
    const bool may_hand_over =
        is_overdue || (began < drain->haste_ends && began >= drain->handed_at + SETTLING_TIME);
    if (outcome == BLOCK_FULL ||
        (may_hand_over && ptap_backlog_wants_more(&recorder->backlog, is_overdue))) {
        drain->handed_horizon = MIN(drain->horizon, watcher_horizon(watcher));
        ptap_backlog_hand_over(&recorder->backlog, drain->handed_horizon);
        drain->handed_at = began;
        drain->next_hand_over = began + next_tick(drain);
    } else if (is_overdue) {
        drain->next_hand_over = began + next_tick(drain);
    }
    if (outcome == RINGS_EMPTY)
        result = sleep_until(
            recorder,
            MIN(MIN(next_change, drain->next_hand_over), ptap_marks_deadline(&recorder->marks)),
            error);
    return result < 0 ? result : 1;
}

void *ptap_recorder_drain(void *context)
{
    struct ptap_recorder *recorder = context;
    struct watcher *watcher = &recorder->watcher;
    recorder->drainer.tid = gettid();
    struct drain drain = {recorder, .passed_at = monotonic_ns(),
                          .starts_at_exec = watcher->is_counting};
    struct ptap_error error;
    int result = ptap_watcher_start(watcher, keep_entry, is_own_thread, &drain, &error);
    while (result >= 0 && (result = step(&drain, &error)) > 0)
        continue;

    pthread_mutex_lock(&recorder->lock);
    recorder->schedule.is_over = true;
    ptap_schedule_follow(&recorder->schedule, recorder->sampler, NULL);
    pthread_mutex_unlock(&recorder->lock);
    if (result < 0)
        recorder->drainer.failure = error;
    recorder->marks.last_time = marks_now(&recorder->marks);
    ptap_backlog_close(&recorder->backlog);
    eventfd_write(recorder->ended_fd, 1);
    return NULL;
}
