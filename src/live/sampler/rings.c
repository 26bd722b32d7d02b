/* Joining a sampler's events to their rings, and closing them once their threads have ended. */
#include "live/open/event.h"
#include "live/sampler/sampler.h"

/* The events on one CPU share a ring. So do those that follow one thread on any CPU. */
static uint64_t ring_key(const struct ptap_event *event)
{
    return event->info.cpu >= 0 ? (uint64_t)event->info.cpu
                                : UINT64_C(1) << 32 | (uint32_t)event->info.tid;
}

static struct ptap_ring *ring_of(const struct ptap_sampler *sampler, const struct ptap_event *event)
{
    return (struct ptap_ring *)(uintptr_t)map_get(&sampler->rings, ring_key(event));
}

static int refuse_ring_memory(const struct ptap_sampler *sampler, struct ptap_error *error)
{
    const struct event_set *set = &sampler->set;
    const uint64_t rings = set->cpus.count ? set->cpus.count : set->threads.count;
    return ptap_ring_refuse_memory(rings * (sampler->options.ring_size + sampler->options.aux_size),
                                   error);
}

static int add_ring(struct ptap_sampler *sampler, struct ptap_event *owner,
                    struct ptap_error *error)
{
    const struct ptap_ring_options options = {
        .size = sizeof options,
        .flags =
            (sampler_has_flag(sampler, PTAP_SAMPLER_OVERWRITE) ? PTAP_RING_OVERWRITE : 0U) |
            (sampler_has_flag(sampler, PTAP_SAMPLER_AUX_OVERWRITE) ? PTAP_RING_AUX_OVERWRITE : 0U),
        .ring_size = sampler->options.ring_size,
        .aux_size = sampler->options.aux_size,
    };
    struct ptap_ring *ring;
    int result = ptap_ring_open(&ring, owner, &options, error);
    if (result < 0)
        return result == -EPERM ? refuse_ring_memory(sampler, error) : result;
    if (sampler->is_paused)
        result = ptap_ring_pause(ring, true, error);
    if (result == 0)
        result = ptap_map_put(&sampler->rings, ring_key(owner), (uintptr_t)ring)
                     ? ptap_stream_add_ring(&sampler->stream, ring, error)
                     : fail_memory(error);
    if (result < 0) {
        ptap_map_remove(&sampler->rings, ring_key(owner));
        ptap_ring_close(ring);
    }
    return result;
}

int ptap_sampler_connect(struct ptap_sampler *sampler, size_t first, struct ptap_error *error)
{
    int result = 0;
    for (size_t i = first; i < sampler->set.events.count && result >= 0; i++) {
        struct ptap_event *event = sampler->set.events.items[i];
        if ((result = ptap_decoder_add_id(sampler->decoder, event->info.index, event->info.id,
                                          error)) < 0 ||
            event == sampler->set.idle_side_band)
            continue;
        const struct ptap_ring *ring = ring_of(sampler, event);
        result = ring ? ptap_event_set_output(event, ring->event, error)
                      : add_ring(sampler, event, error);
        if (result >= 0)
            result = ptap_waiter_add(&sampler->waiter, ring_key(event), event, error);
    }
    return result;
}

/* Closes the ring that an event owns, if it owns one. False if the ring must stay. */
static bool close_own_ring(struct ptap_sampler *sampler, const struct ptap_event *event)
{
    struct ptap_ring *ring = ring_of(sampler, event);
    if (!ring || ring->event != event)
        return true;
    if (!ptap_stream_remove_ring(&sampler->stream, ring))
        return false;
    ptap_map_remove(&sampler->rings, ring_key(event));
    ptap_ring_close(ring);
    sampler->has_closed_rings = true;
    return true;
}

static bool gives_up(void *context, struct ptap_event *event)
{
    struct ptap_sampler *sampler = context;
    ptap_event_disable(event, 0, NULL);
    return ptap_waiter_remove(&sampler->waiter, ring_key(event), event, NULL) == 0 &&
           close_own_ring(sampler, event);
}

void ptap_sampler_disconnect(struct ptap_sampler *sampler, size_t first)
{
    ptap_event_set_remove(&sampler->set, first, gives_up, sampler);
}

/*
 * A CPU's ring stays, with the event that owns it. A thread's ring goes once it has been read to
 * its end. Its owner is that thread's first event, so the others then find no ring and go too.
 */
static bool retires(void *context, struct ptap_event *event)
{
    struct ptap_sampler *sampler = context;
    const struct ptap_ring *ring = ring_of(sampler, event);
    const bool is_owner = ring && ring->event == event, has_thread_ring = event->info.cpu < 0;
    if (event == sampler->set.idle_side_band)
        return false;
    if (ring && (is_owner != has_thread_ring || ring->backward || !ptap_event_has_hung_up(event)))
        return false;
    if (ptap_waiter_remove(&sampler->waiter, ring_key(event), event, NULL) < 0 ||
        !close_own_ring(sampler, event))
        return false;
    ptap_sampler_keep_figures(sampler, event);
    if (has_thread_ring && event->info.id != sampler->side_band_id)
        ptap_map_remove(&sampler->decoder->ids, event->info.id);
    return true;
}

void ptap_sampler_retire(struct ptap_sampler *sampler)
{
    ptap_event_set_remove(&sampler->set, sampler->lasting_events, retires, sampler);
    /* Asking whether an event has hung up uses up its ring's wake-up. */
    ptap_sampler_show_records(sampler);
}
