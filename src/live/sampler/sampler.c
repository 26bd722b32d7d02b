/* Running a sampler, and reading from it. */
#include "live/sampler/sampler.h"
#include "base/clock.h"

int ptap_sampler_start(struct ptap_sampler *sampler)
{
    return ptap_event_set_start(&sampler->set);
}

int ptap_sampler_stop(struct ptap_sampler *sampler)
{
    const int result = ptap_event_set_stop(&sampler->set);
    ptap_sampler_flush(sampler);
    return result;
}

void ptap_sampler_flush(struct ptap_sampler *sampler)
{
    ptap_merge_flush(&sampler->stream.merge);
}

int ptap_sampler_pause(struct ptap_sampler *sampler, int paused, struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; i < sampler->rings.count && result == 0; i++)
        result = ptap_ring_pause(sampler->rings.items[i], paused, error);
    return result;
}

static int milliseconds_until(uint64_t deadline)
{
    const uint64_t now = monotonic_ns();
    return now < deadline ? (int)((deadline - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

/* Every drain ends in this, so it formats nothing. */
static int time_out(struct ptap_error *error)
{
    static const char message[] = "no record came in time";
    if (error) {
        error->code = -EAGAIN;
        error->reason = PTAP_REASON_NONE;
        error->offset = 0;
        memcpy(error->message, message, sizeof message);
    }
    return -EAGAIN;
}

/* Waits once. Returns how many things woke it. */
static int wait_for_rings(struct ptap_sampler *sampler, int timeout, struct ptap_error *error)
{
    struct ring_stream *stream = &sampler->stream;
    const struct perf_event_attr *attr = ptap_events_at(sampler->events, 0)->attr;
    /* Records that are only ripening will come without a wake-up. */
    const int no_room =
        stream->merge.deadline ? 0 : ptap_holds_check_room(&stream->holds, attr, error);
    int result = ptap_waiter_set_deadline(&sampler->waiter, stream->merge.deadline, error);
    if (result == 0)
        result = ptap_waiter_wait(&sampler->waiter, no_room ? 0 : timeout, error);
    return result == 0 ? no_room : result;
}

static __attribute__((noinline)) int wait_for_record(struct ptap_sampler *sampler,
                                                     const struct ptap_record **record, int timeout,
                                                     struct ptap_error *error)
{
    const uint64_t deadline = timeout > 0 ? monotonic_ns() + (uint64_t)timeout * NS_PER_MS : 0;
    for (;;) {
        if (sampler->waiter.live_rings == 0) {
            ptap_sampler_flush(sampler);
            const int result = ptap_waiter_set_deadline(&sampler->waiter, 0, error);
            return result < 0 ? result : ptap_stream_next(&sampler->stream, record, error);
        }
        const int left = timeout < 0 ? -1 : milliseconds_until(deadline);
        const int woken = wait_for_rings(sampler, left, error);
        if (woken < 0)
            return woken;
        int result = ptap_stream_next(&sampler->stream, record, error);
        if (result != 0)
            return result;
        if (woken == 0 && left == 0) {
            /* The caller's own loop must wake for records that have just begun to ripen. */
            result =
                ptap_waiter_set_deadline(&sampler->waiter, sampler->stream.merge.deadline, error);
            return result < 0 ? result : time_out(error);
        }
    }
}

static __attribute__((noinline)) int next_outside_run(struct ptap_sampler *sampler,
                                                      const struct ptap_record **record,
                                                      int timeout, struct ptap_error *error)
{
    const int result = ptap_stream_next(&sampler->stream, record, error);
    return likely(result != 0) ? result : wait_for_record(sampler, record, timeout, error);
}

/* A function to itself, like the one above, so that the shorter ways save no registers. */
static __attribute__((noinline)) int next_of_any_size(struct ptap_sampler *sampler,
                                                      const struct ptap_record **record,
                                                      int timeout, struct ptap_error *error)
{
    if (stream_next_in_run_of_callchains(&sampler->stream, record))
        return 1;
    return next_outside_run(sampler, record, timeout, error);
}

int ptap_sampler_next(struct ptap_sampler *sampler, const struct ptap_record **record, int timeout,
                      struct ptap_error *error)
{
    if (likely(stream_next_in_run(&sampler->stream, record)))
        return 1;
    return next_of_any_size(sampler, record, timeout, error);
}

int ptap_sampler_fd(const struct ptap_sampler *sampler)
{
    return sampler->waiter.epoll_fd;
}

int ptap_sampler_hold(struct ptap_sampler *sampler, const struct ptap_record **held,
                      struct ptap_error *error)
{
    return ptap_stream_hold(&sampler->stream, held, error);
}

void ptap_sampler_release(struct ptap_sampler *sampler, const struct ptap_record *held)
{
    if (held)
        ptap_holds_release(&sampler->stream.holds, held);
}

int ptap_sampler_snapshot(struct ptap_sampler *sampler, struct ptap_error *error)
{
    struct ring_stream *stream = &sampler->stream;
    if (!sampler->rings.items[0]->backward)
        return fail_invalid(error,
                            "only a flight recorder has snapshots; set PTAP_SAMPLER_OVERWRITE");
    if (stream->holds.count > 0)
        return fail(error, EBUSY, PTAP_REASON_RING_HELD,
                    "a snapshot would replace %zu held records; release them first",
                    stream->holds.count);
    ptap_stream_end_run(stream);
    stream->last = NULL;

    /* All the rings pause together, so that the snapshot has one moment as its end. */
    const bool was_paused = sampler->rings.items[0]->paused;
    const int result = ptap_sampler_pause(sampler, true, error);
    for (size_t i = 0; i < sampler->rings.count && result == 0; i++)
        ptap_ring_copy_backward(sampler->rings.items[i]);
    const int resumed = ptap_sampler_pause(sampler, was_paused, result < 0 ? NULL : error);

    stream->prelude =
        cursor_over(sampler->existing.bytes.items, sampler->existing.bytes.count, false);
    stream->merge.last_time = 0;
    ptap_sampler_flush(sampler);
    return result < 0 ? result : resumed;
}

const struct ptap_events *ptap_sampler_events(const struct ptap_sampler *sampler)
{
    return sampler->events;
}

struct ptap_event *ptap_sampler_event(struct ptap_sampler *sampler, size_t index)
{
    return index < sampler->set.events.count ? sampler->set.events.items[index] : NULL;
}

struct ptap_ring *ptap_sampler_ring(struct ptap_sampler *sampler, size_t index)
{
    return index < sampler->rings.count ? sampler->rings.items[index] : NULL;
}

const struct ptap_error *ptap_sampler_note(const struct ptap_sampler *sampler, size_t index)
{
    return ptap_notes_at(&sampler->set.notes, index);
}
