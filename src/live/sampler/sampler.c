/* Starting and stopping a sampler, and what it lends. */
#include "live/sampler/sampler.h"
#include "live/open/event.h"

int ptap_sampler_start(struct ptap_sampler *sampler)
{
    const bool was_deaf =
        !sampler->is_sampling && sampler_has_flag(sampler, PTAP_SAMPLER_SHARED_SIDE_BAND);
    sampler->is_sampling = true;
    const int result = ptap_event_set_start(&sampler->set);
    return result == 0 && unlikely(was_deaf) ? ptap_sampler_catch_up(sampler, NULL) : result;
}

int ptap_sampler_stop(struct ptap_sampler *sampler)
{
    const int result = ptap_event_set_stop(&sampler->set);
    sampler->is_sampling = false;
    for (size_t i = 0; i < sampler->set.leaders.count; i++)
        sampler->set.leaders.items[i]->starts_at_exec = false;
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
    sampler->is_paused = paused;
    for (size_t i = 0; i < sampler->stream.rings.count && result == 0; i++)
        result = ptap_ring_pause(sampler->stream.rings.items[i], paused, error);
    return result;
}

int ptap_sampler_snapshot(struct ptap_sampler *sampler, struct ptap_error *error)
{
    struct ring_stream *stream = &sampler->stream;
    if (!ptap_events_at(sampler->events, 0)->attr->write_backward)
        return fail_invalid(error,
                            "only a flight recorder has snapshots; set PTAP_SAMPLER_OVERWRITE");
    if (stream->holds.count > 0)
        return fail(error, EBUSY, PTAP_REASON_RING_HELD,
                    "a snapshot would replace %zu held records; release them first",
                    stream->holds.count);
    ptap_stream_rewind(stream);

    /* All the rings pause together, so that the snapshot has one moment as its end. */
    const bool was_paused = stream->rings.items[0]->paused;
    const int result = ptap_sampler_pause(sampler, true, error);
    for (size_t i = 0; i < stream->rings.count && result == 0; i++)
        ptap_ring_copy_backward(stream->rings.items[i]);
    const int resumed = ptap_sampler_pause(sampler, was_paused, result < 0 ? NULL : error);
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
    return index < sampler->stream.rings.count ? sampler->stream.rings.items[index] : NULL;
}

const struct ptap_error *ptap_sampler_note(const struct ptap_sampler *sampler, size_t index)
{
    return ptap_notes_at(&sampler->set.notes, index);
}
