/* A recorder's life, as its caller sees it, and its storing thread. */
#include "recorder/recorder.h"
#include "base/clock.h"
#include "base/options.h"
#include "recorder/thread.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* With the time that records take to get here, it keeps the file within a second of the present. */
#define FLUSH_INTERVAL (400 * NS_PER_MS)

static void ask_to_end(struct ptap_recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->schedule.is_over = true;
    ptap_schedule_follow(&recorder->schedule, recorder->sampler, NULL);
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->wake_fd, 1);
}

/* The first flush replaces an earlier file, so there is none before the start. */
static int store_all(struct ptap_recorder *recorder, struct ptap_error *error)
{
    struct store *store = &recorder->store;
    int result = ptap_store_kernel_maps(store, error);
    uint64_t next_flush = 0;
    for (int goes_on = 1; result >= 0 && goes_on;) {
        if ((goes_on = ptap_backlog_wait(&recorder->backlog)) < 0)
            return fail_memory(error);
        result = ptap_store_take_due(store, &recorder->backlog, error);
        if (result >= 0 && recorder->is_started && (!goes_on || monotonic_ns() >= next_flush)) {
            next_flush = monotonic_ns() + FLUSH_INTERVAL;
            if ((result = ptap_store_tend_names(store, error)) >= 0)
                result = store->sink->flush(store->sink, error);
        }
    }
    return result;
}

static void *run_storer(void *context)
{
    struct ptap_recorder *recorder = context;
    recorder->storer.tid = gettid();
    struct ptap_error error;
    if (store_all(recorder, &error) < 0) {
        recorder->storer.failure = error;
        ptap_backlog_abandon(&recorder->backlog);
        ask_to_end(recorder);
    }
    return NULL;
}

static int launch(struct ptap_recorder *recorder, struct worker *worker, const char *name,
                  void *(*run)(void *), struct ptap_error *error)
{
    const int result = start_thread(&worker->thread, name, run, recorder, error);
    worker->is_running = result >= 0;
    return result;
}

static void join(struct worker *worker)
{
    if (worker->is_running)
        pthread_join(worker->thread, NULL);
    worker->is_running = false;
}

static void end_threads(struct ptap_recorder *recorder)
{
    if (!recorder->drainer.is_running)
        return;
    if (!recorder->storer.is_running)
        ptap_backlog_abandon(&recorder->backlog);
    ask_to_end(recorder);
    join(&recorder->drainer);
    join(&recorder->storer);
}

static int take_options(struct ptap_recorder_options *own,
                        const struct ptap_recorder_options *given, struct ptap_error *error)
{
    int result;
    if ((result = ptap_options_copy(own, sizeof *own, given, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own->flags,
                                           PTAP_RECORDER_PAUSED | PTAP_RECORDER_NO_NAMES |
                                               PTAP_RECORDER_WALL | PTAP_RECORDER_RUNTIMES,
                                           "options.flags", error)) < 0 ||
        (result = ptap_options_check_flags(own->reserved | (uintptr_t)own->reserved_pointer, 0,
                                           "options.reserved", error)) < 0)
        return result;
    if (own->call_graph > PTAP_CALL_GRAPH_NONE)
        return fail_invalid(error, "options.call_graph is no enum ptap_call_graph");
    return 0;
}

/* An event has an id for each thread and CPU, and a CPU has at most one ring. */
static size_t count_unwinders(const struct store *store)
{
    const size_t cpus = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return store->call_graph == PTAP_CALL_GRAPH_DWARF ||
                   store->call_graph == PTAP_CALL_GRAPH_OFFLINE
               ? ptap_unwinders_needed(MIN(cpus, header_event(&store->header, 0)->id_count))
               : 0;
}

static int start_marks(struct ptap_recorder *recorder, struct ptap_error *error)
{
    struct marks *marks = &recorder->marks;
    struct windows *windows = recorder->windows;
    marks->clock = header_event(&recorder->store.header, 0)->attr->clockid;
    marks->clock_offset = ptap_clock_offset(marks->clock);
    if (!windows)
        return 0;
    marks->length = windows->options.length;
    marks->written = &windows->written;
    windows->clock_offset = marks->clock_offset;
    const uint64_t period = recorder->store.time.ledger.period;
    if ((recorder->is_leisurely = period >= SHORTEST_LEISURELY_PERIOD))
        recorder->watcher.least_interval =
            recorder->watcher.takes_waits ? MIN(period, LEISURELY_TICK) : 4 * LEISURELY_TICK;
    return ptap_windows_start(windows, &recorder->store,
                              ptap_marks_begin_window(marks, marks_now(marks)), error);
}

/* The threads run from here on, so that a command's first samples do not wait for the caller. */
static int assemble(struct ptap_recorder *recorder, const char *path, struct sink *sink,
                    const struct ptap_recorder_options *options, struct ptap_error *error)
{
    struct store *store = &recorder->store;
    if ((recorder->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        (recorder->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return fail_errno(error, "cannot make a descriptor to wait on");
    int result;
    if ((result = ptap_store_open_stacks(store, options, error)) < 0 ||
        (result = ptap_recorder_open_sampler(
             &recorder->sampler, options, ptap_stacks_register_mask(store->stacks), error)) < 0 ||
        (!sink && (result = ptap_file_sink_open(&recorder->file, path, options, error)) < 0) ||
        (result = ptap_store_start(store, recorder->sampler, sink ? sink : &recorder->file.sink,
                                   error)) < 0)
        return result;
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_sampler_note(recorder->sampler, i)); i++)
        if ((result = ptap_notes_add(&recorder->notes, note, error)) < 0)
            return result;
    /* An unwinder keeps all the files that it meets, which a recording without end cannot afford.
     */
    if ((result = ptap_store_add_unwinders(store, recorder->sampler, options,
                                           recorder->windows ? 0 : count_unwinders(store), error)) <
            0 ||
        (result = ptap_watcher_open(&recorder->watcher, recorder->sampler, options,
                                    &recorder->notes, error)) < 0 ||
        (result = start_marks(recorder, error)) < 0)
        return result;
    result = launch(recorder, &recorder->drainer, "perftap-drain", ptap_recorder_drain, error);
    return result < 0 ? result
                      : launch(recorder, &recorder->storer, "perftap-store", run_storer, error);
}

/* The first half of each way to open. It leaves the checked options in `own`. */
static int begin_open(struct ptap_recorder **recorder, struct ptap_recorder_options *own,
                      const struct ptap_recorder_options *options, struct ptap_error *error)
{
    *recorder = NULL;
    const int result = take_options(own, options, error);
    if (result < 0)
        return result;
    struct ptap_recorder *made = *recorder = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(error);
    made->owner = getpid();
    made->wake_fd = made->ended_fd = -1;
    made->schedule = (struct schedule){.delay = own->delay,
                                       .duration = own->duration,
                                       .is_paused = own->flags & PTAP_RECORDER_PAUSED};
    pthread_mutex_init(&made->lock, NULL);
    ptap_backlog_init(&made->backlog);
    return 0;
}

static int end_open(struct ptap_recorder **recorder, int result)
{
    if (result < 0) {
        ptap_recorder_close(*recorder);
        *recorder = NULL;
    }
    return result;
}

int ptap_recorder_open_to(struct ptap_recorder **recorder, const char *path, struct sink *sink,
                          const struct ptap_recorder_options *options, struct ptap_error *error)
{
    struct ptap_recorder_options own;
    const int result = begin_open(recorder, &own, options, error);
    return end_open(recorder, result < 0 ? result : assemble(*recorder, path, sink, &own, error));
}

int ptap_recorder_open_windows(struct ptap_recorder **recorder, const char *folder,
                               const struct ptap_recorder_options *recording,
                               const struct ptap_window_options *options, struct ptap_error *error)
{
    struct ptap_recorder_options own;
    int result;
    if ((result = begin_open(recorder, &own, recording, error)) >= 0 &&
        (result = ptap_windows_open(&(*recorder)->windows, folder, &own, options, error)) >= 0)
        result = assemble(*recorder, NULL, &(*recorder)->windows->sink, &own, error);
    return end_open(recorder, result);
}

int ptap_recorder_open(struct ptap_recorder **recorder, const char *path,
                       const struct ptap_recorder_options *options, struct ptap_error *error)
{
    return ptap_recorder_open_to(recorder, path, NULL, options, error);
}

/* A forked child has none of the threads, and they may have been in the middle of anything. */
static bool is_inherited(const struct ptap_recorder *recorder)
{
    return recorder->owner != getpid();
}

/* A forked child calls this too, so it touches nothing that a thread may have left half done. */
static void close_descriptors(struct ptap_recorder *recorder)
{
    ptap_watcher_close_descriptors(&recorder->watcher);
    ptap_sampler_close(recorder->sampler);
    if (recorder->wake_fd >= 0)
        close(recorder->wake_fd);
    if (recorder->ended_fd >= 0)
        close(recorder->ended_fd);
}

void ptap_recorder_close(struct ptap_recorder *recorder)
{
    if (!recorder)
        return;
    if (is_inherited(recorder)) {
        ptap_file_sink_disown(&recorder->file);
        ptap_windows_disown(recorder->windows);
        close_descriptors(recorder);
        return;
    }
    end_threads(recorder);
    ptap_file_sink_close(&recorder->file);
    ptap_windows_close(recorder->windows);
    free(recorder->marks.waiting.items);
    ptap_store_close(&recorder->store);
    ptap_watcher_free(&recorder->watcher);
    close_descriptors(recorder);
    ptap_backlog_free(&recorder->backlog);
    ptap_notes_free(&recorder->notes);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
}

static int check_usable(const struct ptap_recorder *recorder, struct ptap_error *error)
{
    if (is_inherited(recorder))
        return fail_invalid(error, "a recorder belongs to the process that opened it");
    return recorder->is_finished ? fail_invalid(error, "the recording is finished") : 0;
}

/* Ends a change to the schedule that began by taking the lock. */
static int apply_schedule(struct ptap_recorder *recorder, struct ptap_error *error)
{
    const int result = ptap_schedule_follow(&recorder->schedule, recorder->sampler, error);
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->wake_fd, 1);
    return result;
}

int ptap_recorder_start(struct ptap_recorder *recorder, struct ptap_error *error)
{
    const int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    if (atomic_exchange(&recorder->is_started, true))
        return fail_invalid(error, "the recording has started; ptap_recorder_pause() resumes it");
    pthread_mutex_lock(&recorder->lock);
    ptap_schedule_start(&recorder->schedule);
    return apply_schedule(recorder, error);
}

int ptap_recorder_pause(struct ptap_recorder *recorder, int paused, struct ptap_error *error)
{
    const int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    if (!recorder->is_started)
        return fail_invalid(error,
                            "the recording has not started; PTAP_RECORDER_PAUSED starts it paused");
    pthread_mutex_lock(&recorder->lock);
    ptap_schedule_pause(&recorder->schedule, paused);
    return apply_schedule(recorder, error);
}

int ptap_recorder_label(struct ptap_recorder *recorder, const char *key, const char *value,
                        struct ptap_error *error)
{
    if (!recorder)
        return ptap_marks_check_label(key, value, error);
    int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&recorder->lock);
    const size_t before = recorder->marks.waiting.count;
    result = ptap_marks_label(&recorder->marks, key, value, error);
    if (recorder->schedule.is_over) /* No sample is left to get them. */
        recorder->marks.waiting.count = before;
    pthread_mutex_unlock(&recorder->lock);
    return result;
}

int ptap_recorder_end_window(struct ptap_recorder *recorder, struct ptap_error *error)
{
    const int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    if (!recorder->windows)
        return fail_invalid(error, "only a recorder from ptap_recorder_open_windows() has windows");
    pthread_mutex_lock(&recorder->lock);
    recorder->marks.wants_cut = true;
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->wake_fd, 1);
    return 0;
}

int ptap_recorder_add_process(struct ptap_recorder *recorder, pid_t pid, struct ptap_error *error)
{
    int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&recorder->lock);
    result = recorder->schedule.is_over
                 ? fail(error, ESRCH, PTAP_REASON_INVALID_ARGUMENT, "the recording has ended")
                 : ptap_sampler_add_process(recorder->sampler, pid, error);
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->wake_fd, 1);
    return result;
}

int ptap_recorder_fd(const struct ptap_recorder *recorder)
{
    return recorder->ended_fd;
}

const struct ptap_recording_totals *ptap_recorder_totals(struct ptap_recorder *recorder)
{
    struct ptap_recording_totals *totals = &recorder->totals;
    const struct store *store = &recorder->store;
    if (recorder->is_finished || is_inherited(recorder))
        return totals;
    *totals = (struct ptap_recording_totals){.samples = store->samples,
                                             .cut = store->cut,
                                             .lost = store->lost_in_rings,
                                             .lost_side_band = PTAP_UNKNOWN,
                                             .throttles = store->throttles,
                                             .throttled_time = PTAP_UNKNOWN,
                                             .size = store->sink->size};
    const struct watcher *watcher = &recorder->watcher;
    totals->cpu_time = watcher->is_open ? store->time.cpu : PTAP_UNKNOWN;
    totals->unsampled_time = PTAP_UNKNOWN;
    totals->blocked_time = watcher->takes_waits ? store->time.blocked : PTAP_UNKNOWN;
    totals->runnable_time = watcher->takes_waits ? store->time.runnable : PTAP_UNKNOWN;
    pthread_mutex_lock(&recorder->lock);
    totals->time = ptap_schedule_time_sampled(&recorder->schedule);
    totals->paused = !recorder->schedule.is_sampling && !recorder->schedule.is_over;
    pthread_mutex_unlock(&recorder->lock);
    return totals;
}

static uint64_t known_skipped_ticks(const struct ptap_sampling_totals *totals)
{
    return totals->skipped_ticks == PTAP_UNKNOWN ? 0 : totals->skipped_ticks;
}

/* As perf does, since loss at the very end never gets a LOST record. */
static int store_loss(struct ptap_recorder *recorder, size_t event, struct ptap_error *error)
{
    const struct ptap_sampling_totals *totals;
    const int result = ptap_sampler_totals(recorder->sampler, event, &totals, error);
    if (result < 0)
        return result;
    const bool is_side_band = !ptap_recorder_event(recorder, event + 1);
    const struct ptap_lost lost = {
        .lost = is_side_band ? totals->lost_side_band : totals->lost - known_skipped_ticks(totals)};
    if (lost.lost == 0 || lost.lost == PTAP_UNKNOWN)
        return 0;
    const struct ptap_record record = {.type = PERF_RECORD_LOST_SAMPLES, .as.lost = &lost};
    return ptap_store_synthesize(&recorder->store, event, record, error);
}

/* Earlier windows have the loss that the rings reported, so the last only gets the rest. */
static int store_last_loss(struct ptap_recorder *recorder, const struct ptap_sampling_totals *exact,
                           struct ptap_error *error)
{
    struct store *store = &recorder->store;
    const uint64_t all = exact->lost + exact->lost_side_band;
    if (exact->lost == PTAP_UNKNOWN || exact->lost_side_band == PTAP_UNKNOWN ||
        all <= store->lost_in_rings)
        return 0;
    const struct ptap_lost lost = {.lost = all - store->lost_in_rings};
    store->lost_in_rings = all;
    return ptap_store_synthesize(
        store, 0, (struct ptap_record){.type = PERF_RECORD_LOST, .as.lost = &lost}, error);
}

/* Puts the kernel's exact figures in place of what the rings reported. */
static int settle_loss(struct ptap_recorder *recorder, struct ptap_error *error)
{
    struct ptap_recording_totals *totals = &recorder->totals;
    /* They also cover the moments after the last sample that was wanted. */
    if (totals->samples == recorder->store.sample_limit)
        return 0;
    const struct ptap_sampling_totals *exact;
    int result = ptap_sampler_totals(recorder->sampler, PTAP_ALL_EVENTS, &exact, error);
    if (result < 0)
        return result;
    if (exact->lost != PTAP_UNKNOWN) {
        recorder->skipped_ticks = exact->skipped_ticks;
        totals->lost = exact->lost - known_skipped_ticks(exact);
        totals->lost_side_band = exact->lost_side_band;
    }
    totals->lost += exact->lost_samples;
    totals->throttled_time = exact->throttled_time;
    if (recorder->windows)
        return store_last_loss(recorder, exact, error);
    for (size_t i = 0; result >= 0 && ptap_recorder_event(recorder, i); i++)
        result = store_loss(recorder, i, error);
    return result;
}

int ptap_recorder_finish(struct ptap_recorder *recorder, struct ptap_error *error)
{
    int result = check_usable(recorder, error);
    if (result < 0)
        return result;
    end_threads(recorder);
    ptap_recorder_totals(recorder);
    recorder->is_finished = true;

    /* What came before a failure is still worth a complete file, if the file can be written. */
    struct ptap_error *failure = &recorder->storer.failure;
    if (failure->code == 0)
        failure = &recorder->drainer.failure;
    settle_loss(recorder, failure->code ? NULL : failure);
    if (recorder->windows)
        ptap_windows_end(recorder->windows, recorder->marks.last_time,
                         failure->code ? NULL : failure);
    else
        ptap_store_finish(&recorder->store, failure->code ? NULL : failure);
    recorder->totals.size = recorder->store.sink->size;
    if (recorder->watcher.is_open) {
        recorder->totals.cpu_time = recorder->store.time.cpu;
        recorder->totals.unsampled_time = ptap_totals_unsampled(&recorder->store.time.totals);
    }
    if (failure->code == 0)
        return ptap_recorder_advise(recorder, error);
    if (error)
        *error = *failure;
    return failure->code;
}

int ptap_recorder_conclude(struct ptap_recorder *recorder, struct ptap_error *error)
{
    if (!recorder->is_finished || is_inherited(recorder))
        return ptap_recorder_finish(recorder, error);
    *error = recorder->storer.failure.code ? recorder->storer.failure : recorder->drainer.failure;
    return error->code;
}

const struct ptap_recorded_event *ptap_recorder_event(const struct ptap_recorder *recorder,
                                                      size_t index)
{
    return header_event(&recorder->store.header, index);
}

const struct ptap_error *ptap_recorder_note(const struct ptap_recorder *recorder, size_t index)
{
    return ptap_notes_at(&recorder->notes, index);
}
