#include "push/pusher.h"
#include "print/message.h"
#include "push/outbox.h"
#include "push/pyroscope.h"
#include "run/run.h"
#include "threads.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define LONGEST_BACKOFF (60 * NS_PER_SECOND)
#define LONGEST_SPREAD (5 * NS_PER_SECOND)
#define TIME_TO_FINISH (5 * NS_PER_SECOND)

enum { LONGEST_RETRY_AFTER = 3600 };

struct pusher {
    struct agent_health *health;
    struct pyroscope *pyroscope;
    bool takes_waits;
    uint64_t spread;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct outbox outbox;
    _Atomic uint64_t deadline; /* UINT64_MAX until the agent ends. */

    /* The thread's own. Times are by now_ns(). */
    uint64_t backoff, next_try, barred_until;
    bool has_sent_a_part; /* Of the window at hand. */
    char last_said[sizeof(struct delivery)];
};

static uint64_t random_below(uint64_t bound)
{
    uint64_t value;
    return getrandom(&value, sizeof value, GRND_NONBLOCK) == sizeof value ? value % bound
                                                                          : now_ns() % bound;
}

/* A cause is said once, however often it repeats. Its figures, such as times, may differ. */
static void say_once(struct pusher *pusher, const char *what, const struct delivery *delivery)
{
    enum { COMPARED = 22 };
    if (strncmp(pusher->last_said, delivery->cause, COMPARED) != 0)
        say("%s: %s", what, delivery->cause);
    snprintf(pusher->last_said, sizeof pusher->last_said, "%s", delivery->cause);
}

static void back_off(struct pusher *pusher, const struct delivery *delivery)
{
    say_once(pusher, "cannot push, and will try again", delivery);
    pusher->backoff = pusher->backoff ? MIN(2 * pusher->backoff, LONGEST_BACKOFF)
                                      : MIN(2 * pusher->spread, NS_PER_SECOND);
    pusher->barred_until =
        now_ns() + MIN(delivery->retry_after, LONGEST_RETRY_AFTER) * NS_PER_SECOND;
    pusher->next_try =
        pusher->barred_until + pusher->backoff / 2 + random_below(pusher->backoff / 2);
}

/* Returns how many of the window's parts need no more sending, which on a failure is `part`. */
static unsigned send_part(struct pusher *pusher, const char *path, unsigned part)
{
    struct agent_health *health = pusher->health;
    pusher->has_sent_a_part &= part > 0;
    struct pprof_body body;
    struct ptap_error error;
    const int result =
        make_pprof(&body, (const char *const[]){path, NULL}, part > 0, PTAP_THREADS_MERGED, &error);
    if (result < 0 && (part == 0 || result != -ENODATA)) {
        say("a window is not pushed: %s", error.message);
        health->dropped_windows++;
        return ALL_PARTS;
    }
    const bool is_sent = result >= 0 && !body.is_empty;
    const struct delivery delivery =
        is_sent ? send_profile(pusher->pyroscope, &body) : (struct delivery){DELIVERED};
    free(body.bytes);
    health->failed_pushes += delivery.outcome != DELIVERED;
    if (delivery.outcome == DELIVERY_FAILED) {
        back_off(pusher, &delivery);
        return part;
    }
    if (delivery.outcome == DELIVERY_REJECTED) {
        say_once(pusher, "a window is not pushed", &delivery);
        health->rejected_windows++;
        return ALL_PARTS;
    }
    if (is_sent) {
        if (pusher->last_said[0])
            say("pushing works again");
        pusher->last_said[0] = '\0';
        pusher->backoff = 0;
        health->pushed_bytes += body.size;
    }
    const unsigned parts = pusher->takes_waits ? part + 1 : ALL_PARTS;
    pusher->has_sent_a_part |= is_sent;
    health->pushed_windows += parts == ALL_PARTS && pusher->has_sent_a_part;
    return parts;
}

/*
 * Returns the window that is due, or NULL at the end. Every host's windows end at the same moment,
 * so each waits a random while with a new one.
 */
static const struct unsent_window *await_window(struct pusher *pusher)
{
    for (bool was_idle = false;;) {
        const size_t removed = forget_removed(&pusher->outbox);
        if (removed > 0 && pusher->health->dropped_windows == 0)
            say("windows are removed before they could be pushed (see --keep)");
        pusher->health->dropped_windows += removed;
        pusher->health->backlog = pusher->outbox.count;
        const struct unsent_window *oldest = STAILQ_FIRST(&pusher->outbox.windows);
        if (pusher->deadline != UINT64_MAX)
            return now_ns() < pusher->deadline && now_ns() >= pusher->barred_until ? oldest : NULL;
        if (oldest && was_idle)
            pusher->next_try = MAX(pusher->next_try, now_ns() + random_below(pusher->spread));
        was_idle = !oldest;
        if (was_idle)
            pthread_cond_wait(&pusher->changed, &pusher->lock);
        else if (!wait_until(&pusher->changed, &pusher->lock, pusher->next_try))
            return oldest;
    }
}

/* Only this thread takes windows out of the outbox, so one stays while the lock is let go. */
static void *run_pusher(void *context)
{
    struct pusher *pusher = context;
    pthread_mutex_lock(&pusher->lock);
    for (const struct unsent_window *window; (window = await_window(pusher));) {
        const bool is_last_try = pusher->deadline != UINT64_MAX;
        pthread_mutex_unlock(&pusher->lock);
        const unsigned parts = send_part(pusher, window->path, window->parts_sent);
        pthread_mutex_lock(&pusher->lock);
        if (parts > window->parts_sent)
            mark_sent(&pusher->outbox, parts);
        else if (is_last_try)
            break;
    }
    pthread_mutex_unlock(&pusher->lock);
    return NULL;
}

int open_pusher(struct pusher **pusher, const struct agent_settings *settings,
                struct agent_health *health)
{
    const uint64_t length = settings->windows.length;
    struct pusher *made = *pusher = allocated(malloc(sizeof *made));
    *made = (struct pusher){
        .health = health,
        .takes_waits = settings->recording.wall,
        .spread = length ? MIN(length / 2 + 1, LONGEST_SPREAD) : LONGEST_SPREAD,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .outbox.bookmark = -1,
        .deadline = UINT64_MAX,
    };
    return open_pyroscope(&made->pyroscope, settings, &made->deadline);
}

int start_pusher(struct pusher *pusher, const char *folder)
{
    const int status = open_outbox(&pusher->outbox, folder);
    if (status != 0)
        return status;
    const sigset_t signals = block_signals();
    const int code = pthread_create(&pusher->thread, NULL, run_pusher, pusher);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pusher->is_running = code == 0;
    return code == 0 ? 0 : failure("cannot start a thread: %s", strerror(code));
}

void push_window(struct pusher *pusher, const struct ptap_window *window)
{
    if (!pusher || !window->path)
        return;
    pthread_mutex_lock(&pusher->lock);
    add_unsent(&pusher->outbox, window->path, window->number);
    pusher->health->backlog = pusher->outbox.count;
    pthread_mutex_unlock(&pusher->lock);
    pthread_cond_signal(&pusher->changed);
}

size_t close_pusher(struct pusher *pusher)
{
    if (!pusher)
        return 0;
    pthread_mutex_lock(&pusher->lock);
    pusher->deadline = now_ns() + TIME_TO_FINISH;
    pthread_mutex_unlock(&pusher->lock);
    pthread_cond_signal(&pusher->changed);
    if (pusher->is_running)
        pthread_join(pusher->thread, NULL);
    const size_t left = pusher->outbox.count;
    close_outbox(&pusher->outbox);
    close_pyroscope(pusher->pyroscope);
    free(pusher);
    return left;
}
