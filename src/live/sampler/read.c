/* Giving a sampler's records, and waiting for them. */
#include "base/clock.h"
#include "live/sampler/sampler.h"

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

int ptap_sampler_set_timer(struct ptap_sampler *sampler, struct ptap_error *error)
{
    uint64_t deadline = sampler->stream.merge.deadline;
    if (sampler->look_interval) {
        const uint64_t now = monotonic_ns();
        if (now >= sampler->next_look)
            sampler->next_look = now + sampler->look_interval;
        deadline = deadline ? MIN(deadline, sampler->next_look) : sampler->next_look;
    }
    return ptap_waiter_set_deadline(&sampler->waiter, deadline, error);
}

void ptap_sampler_show_records(struct ptap_sampler *sampler)
{
    sampler->may_have_more = true;
    if (sampler->is_polled)
        ptap_waiter_ring(&sampler->waiter);
}

static int check_room(const struct ptap_sampler *sampler, struct ptap_error *error)
{
    const struct ring_stream *stream = &sampler->stream;
    /* Records that are only ripening will come without a wake-up. */
    if (stream->holds.count == 0 || stream->merge.deadline)
        return 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < stream->rings.count; i++)
        result = ptap_holds_check_room(stream->rings.items[i],
                                       ptap_events_at(sampler->events, 0)->attr, error);
    return result;
}

/* Waits once. Returns how many things woke it. */
static int wait_for_rings(struct ptap_sampler *sampler, int timeout, struct ptap_error *error)
{
    const int no_room = check_room(sampler, error);
    int result = ptap_sampler_set_timer(sampler, error);
    if (result == 0)
        result = ptap_waiter_wait(&sampler->waiter, no_room ? 0 : timeout, error);
    return result == 0 ? no_room : result;
}

/* ptap_sampler_wake() raises the flag before it rings, so it is seen here after each wait. */
static int fill_unless_woken(struct ptap_sampler *sampler, struct ptap_error *error)
{
    if (likely(!sampler->is_woken))
        return ptap_stream_fill(&sampler->stream, error);
    sampler->is_woken = false;
    ptap_stream_end_batch(&sampler->stream);
    return fail(error, EINTR, PTAP_REASON_NONE, "the reader was woken");
}

static int fill_at_the_end(struct ptap_sampler *sampler, struct ptap_error *error)
{
    ptap_sampler_flush(sampler);
    ptap_waiter_silence(&sampler->waiter);
    const int result = ptap_waiter_set_deadline(&sampler->waiter, 0, error);
    return result < 0 ? result : fill_unless_woken(sampler, error);
}

static __attribute__((noinline)) int wait_for_batch(struct ptap_sampler *sampler, int timeout,
                                                    struct ptap_error *error)
{
    const uint64_t deadline = timeout > 0 ? monotonic_ns() + (uint64_t)timeout * NS_PER_MS : 0;
    while (!waiter_is_over(&sampler->waiter)) {
        const int left = timeout < 0 ? -1 : milliseconds_until(deadline);
        const int woken = wait_for_rings(sampler, left, error);
        if (woken < 0)
            return woken;
        int result = fill_unless_woken(sampler, error);
        if (result != 0)
            return result;
        /* Only a wait that finds nothing tells that held records have left too little room. */
        const bool has_seen_all =
            woken == 0 || (!sampler->waiter.may_have_news && sampler->stream.holds.count == 0);
        if (has_seen_all && left == 0) {
            /* The caller's own loop must wake for records that have just begun to ripen. */
            result = ptap_sampler_set_timer(sampler, error);
            return result < 0 ? result : time_out(error);
        }
    }
    return fill_at_the_end(sampler, error);
}

/* Returns as ptap_sampler_next() does. */
static int fill_next_batch(struct ptap_sampler *sampler, int timeout, struct ptap_error *error)
{
    int result = fill_unless_woken(sampler, error);
    if (unlikely(result == 0))
        result = wait_for_batch(sampler, timeout, error);
    if (unlikely(result == 0 || result == -EAGAIN || result == -ENOBUFS)) {
        sampler->may_have_more = false;
        return result;
    }
    ptap_sampler_show_records(sampler);
    const struct ptap_record *first = sampler->stream.batch.records[0];
    if (unlikely(sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD)) && result > 0 &&
        first->type == PERF_RECORD_FORK)
        ptap_sampler_follow_fork(sampler, first->as.task);
    return result;
}

/* A function to itself, so that the usual way through ptap_sampler_next() saves no registers. */
static __attribute__((noinline)) int next_from_new_batch(struct ptap_sampler *sampler,
                                                         const struct ptap_record **record,
                                                         int timeout, struct ptap_error *error)
{
    sampler->stream.is_read_singly = true;
    const int result = fill_next_batch(sampler, timeout, error);
    if (likely(result > 0))
        *record = sampler->stream.batch.records[sampler->stream.given++];
    return result;
}

int ptap_sampler_next(struct ptap_sampler *sampler, const struct ptap_record **record, int timeout,
                      struct ptap_error *error)
{
    return likely(stream_take(&sampler->stream, record))
               ? 1
               : next_from_new_batch(sampler, record, timeout, error);
}

int ptap_sampler_next_batch(struct ptap_sampler *sampler, const struct ptap_record **records,
                            size_t capacity, int timeout, struct ptap_error *error)
{
    struct ring_stream *stream = &sampler->stream;
    if (unlikely(capacity == 0))
        return fail_invalid(error, "a batch needs room for at least one record");
    stream->is_read_singly = false;
    const int result = stream_has_batch(stream) ? 1 : fill_next_batch(sampler, timeout, error);
    if (unlikely(result <= 0))
        return result;
    const size_t count = MIN(capacity, stream->batch.count - stream->given);
    memcpy(records, stream->batch.records + stream->given,
           count * sizeof(const struct ptap_record *));
    stream->given += count;
    return (int)count;
}

/* The rings are looked at last, so that no record can come unseen before the end. */
int ptap_sampler_state(struct ptap_sampler *sampler, struct ptap_error *error)
{
    struct waiter *waiter = &sampler->waiter;
    int woken = 1;
    bool was_woken = false;
    while (!waiter_is_over(waiter) && (woken = ptap_waiter_wait(waiter, 0, error)) > 0)
        was_woken = true;
    /* Asking must not use up what would have woken the caller's loop, or its next wait. */
    if (was_woken)
        ptap_waiter_ring(waiter);
    const int pending = woken < 0 ? woken : ptap_stream_has_records(&sampler->stream, error);
    if (pending < 0)
        return pending;
    return (pending ? PTAP_STATE_PENDING : 0) | (waiter_is_over(waiter) ? PTAP_STATE_GONE : 0);
}

void ptap_sampler_wake(struct ptap_sampler *sampler)
{
    sampler->is_woken = true;
    ptap_waiter_ring_from_outside(&sampler->waiter);
}

/* A sampler is never really const. Those who do not poll are spared the doorbell's system calls. */
int ptap_sampler_fd(const struct ptap_sampler *sampler)
{
    if (!sampler->is_polled) {
        struct ptap_sampler *polled = (struct ptap_sampler *)sampler;
        polled->is_polled = true;
        if (polled->may_have_more)
            ptap_waiter_ring(&polled->waiter);
    }
    return sampler->waiter.epoll_fd;
}

int ptap_sampler_hold(struct ptap_sampler *sampler, const struct ptap_record **held,
                      struct ptap_error *error)
{
    struct ring_stream *stream = &sampler->stream;
    return ptap_stream_hold(stream, stream->given ? stream->batch.records[stream->given - 1] : NULL,
                            held, error);
}

int ptap_sampler_hold_record(struct ptap_sampler *sampler, const struct ptap_record *record,
                             const struct ptap_record **held, struct ptap_error *error)
{
    return ptap_stream_hold(&sampler->stream, record, held, error);
}

void ptap_sampler_release(struct ptap_sampler *sampler, const struct ptap_record *held)
{
    if (held)
        ptap_holds_release(&sampler->stream.holds, held);
}
