/* The parts of a recorder: rings, the draining thread, the backlog, the storing thread, a sink. */
#ifndef RECORDER_RECORDER_H
#define RECORDER_RECORDER_H

#include "base/error.h"
#include "base/notes.h"
#include "recorder/backlog.h"
#include "recorder/file_sink.h"
#include "recorder/marks.h"
#include "recorder/schedule.h"
#include "recorder/store.h"
#include "recorder/watch/watcher.h"

#include <perftap/recorder.h>
#include <stdatomic.h>

/* The most that leaves room in a record for the registers and a kernel callchain. */
enum { DEFAULT_STACK_WINDOW = 63 << 10 };

#define SHORTEST_LEISURELY_PERIOD (20 * NS_PER_MS)
#define LEISURELY_TICK (250 * NS_PER_MS)

/* One of the two threads, and how it ended. */
struct worker {
    pthread_t thread;
    bool is_running;
    _Atomic pid_t tid;
    struct ptap_error failure; /* Its code is 0 if there was none. */
};

struct ptap_recorder {
    pid_t owner;
    int wake_fd;  /* Tells the draining thread that the schedule has changed. */
    int ended_fd; /* Tells the caller that the draining thread has ended. */

    pthread_mutex_t lock; /* For the next three, while the threads run. */
    struct ptap_sampler *sampler;
    struct schedule schedule;
    struct marks marks;

    struct watcher watcher; /* The draining thread's, while it runs. */
    struct backlog backlog;
    struct store store;      /* The storing thread's, while it runs. */
    struct file_sink file;   /* The store's sink, unless the caller brought another. */
    struct windows *windows; /* Or these are, if not NULL. */
    struct worker drainer, storer;
    atomic_bool is_started;
    bool is_leisurely; /* It writes windows of few samples, where waking up is most of its cost. */

    bool is_finished;
    struct ptap_recording_totals totals;
    /* As in `struct ptap_sampling_totals`, but not part of `lost` if known. */
    uint64_t skipped_ticks;
    struct notes notes;
};

/* As ptap_recorder_open(), but with no file if there is a `sink`, which the storing thread calls.
 */
int ptap_recorder_open_to(struct ptap_recorder **recorder, const char *path, struct sink *sink,
                          const struct ptap_recorder_options *options, struct ptap_error *error);

/* Finishes the recording, or gives again the outcome of its finish. `error` is not NULL. */
int ptap_recorder_conclude(struct ptap_recorder *recorder, struct ptap_error *error);

/* Opens a sampler that gives what a profile needs, to be unwound with `register_mask`. */
int ptap_recorder_open_sampler(struct ptap_sampler **sampler,
                               const struct ptap_recorder_options *options, uint64_t register_mask,
                               struct ptap_error *error);

/* The draining thread, which moves records from the rings to the backlog until the end is due. */
void *ptap_recorder_drain(void *context);

/* Adds the notes of the finish, from the final totals. */
int ptap_recorder_advise(struct ptap_recorder *recorder, struct ptap_error *error);

#endif
