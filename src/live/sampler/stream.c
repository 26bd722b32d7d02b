#include "live/sampler/stream.h"

#include <stdlib.h>

/* Runs need every sample to be of one event. */
static void plan_runs(struct sample_run *run, const struct ptap_decoder *decoder)
{
    struct layout *sampling = NULL;
    for (size_t i = 0; i < decoder->layouts.count; i++) {
        struct layout *layout = decoder->layouts.items[i];
        if (layout->attr.attr.sample_period == 0)
            continue;
        if (sampling || (layout->tail_count > 0 && !layout->only_callchain))
            return;
        sampling = layout;
    }
    if (sampling && sampling->only_callchain) {
        *run = (struct sample_run){
            .header = UINT64_MAX, .size = sampling->head_end + (size_t)WORD, .layout = sampling};
    } else if (sampling) {
        const struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, sampling->head_end};
        *run = (struct sample_run){
            .header = without_misc(&header), .size = header.size, .layout = sampling};
    }
}

int ptap_stream_open(struct ring_stream *stream, const struct stream_request *request,
                     struct ptap_error *error)
{
    const struct ptap_decoder *decoder = stream->decoder = request->decoder;
    stream->rings = request->rings;
    stream->ring_count = request->ring_count;
    stream->tally.event_count = decoder->layouts.count;
    stream->tally.events = calloc(decoder->layouts.count + 1, sizeof *stream->tally.events);
    if (!stream->tally.events ||
        !ptap_holds_init(&stream->holds, request->rings, request->ring_count))
        return fail_memory(error);
    if (request->ordered && request->ring_count > 1)
        return ptap_merge_init(&stream->merge, request->rings, request->ring_count,
                               decoder->layouts.items[0]->attr.attr.sample_type, error);
    plan_runs(&stream->run, decoder);
    return 0;
}

void ptap_stream_close(struct ring_stream *stream)
{
    ptap_holds_free(&stream->holds);
    ptap_merge_free(&stream->merge);
    ptap_map_free(&stream->tally.throttled_since);
    free(stream->tally.events);
}

/* A run ends where the ring does, or its records do, or the tail is due to be published. */
static void begin_run(struct sample_run *run, const struct ptap_ring *ring)
{
    const uint8_t *at = ring_at(ring, ring->position);
    const size_t contiguous = MIN(ring_unread(ring), (size_t)(ring->data + ring->size - at));
    if (contiguous < run->size)
        return;
    run->start = run->at = at;
    run->limit = at + contiguous;
    run->chains = 0;
    run->end = at + MIN(contiguous - run->size + 1, ring->size / RING_BATCHES);
}

static inline void end_run(struct ring_stream *stream)
{
    struct sample_run *run = &stream->run;
    if (!run->start)
        return;
    const size_t taken = (size_t)(run->at - run->start);
    stream->rings[stream->current]->position += taken;
    tally_of(&stream->tally, &run->layout->decoded.record)->samples +=
        run->layout->only_callchain ? run->chains : taken / run->size;
    run->start = run->at = run->end = NULL;
}

void ptap_stream_end_run(struct ring_stream *stream)
{
    end_run(stream);
}

/* Moves on to the next ring that has records, so that a busy one cannot starve the others. */
static int find_records(struct ring_stream *stream, struct ptap_error *error)
{
    ring_release(stream->rings[stream->current]);
    for (size_t tried = 0; tried < stream->ring_count; tried++) {
        stream->current = (stream->current + 1) % stream->ring_count;
        struct ptap_ring *ring = stream->rings[stream->current];
        const int result = ring_load_head(ring, error);
        if (result < 0 || ring_unread(ring) > 0)
            return result < 0 ? result : 1;
    }
    return 0;
}

/* Returns the size of the next record, or 0. */
static inline int take(struct ring_stream *stream, const uint8_t **bytes, struct ptap_error *error)
{
    int result;
    stream->last_from_prelude = cursor_left(&stream->prelude) > 0;
    if (unlikely(stream->last_from_prelude)) {
        const uint16_t size =
            load_u16(stream->prelude.at + offsetof(struct perf_event_header, size));
        *bytes = cursor_bytes(&stream->prelude, size);
        return *bytes ? size : 0;
    }
    struct merge *merge = &stream->merge;
    if (merge->lane_count > 0) {
        if (unlikely(merge->ripe_lanes == 0) && (result = ptap_merge_pass(merge, error)) <= 0)
            return result;
        stream->current = (size_t)merge->heap[0].value;
        return merge_take(merge, bytes, error);
    }
    if (unlikely(ring_unread(stream->rings[stream->current]) == 0) &&
        (result = find_records(stream, error)) <= 0)
        return result;
    return ring_take(stream->rings[stream->current], bytes, error);
}

int ptap_stream_next(struct ring_stream *stream, const struct ptap_record **record,
                     struct ptap_error *error)
{
    end_run(stream);
    stream->last = NULL;
    const uint8_t *bytes = NULL;
    const int size = take(stream, &bytes, error);
    if (unlikely(size <= 0))
        return size;
    const int result = decoder_decode(stream->decoder, bytes, (size_t)size, record, error);
    if (unlikely(result < 0))
        return result;
    stream->last = *record;
    tally_record(&stream->tally, *record);
    if (stream->run.layout && *record == &stream->run.layout->decoded.record)
        begin_run(&stream->run, stream->rings[stream->current]);
    return 1;
}

int ptap_stream_hold(struct ring_stream *stream, const struct ptap_record **held,
                     struct ptap_error *error)
{
    *held = NULL;
    if (!stream->last)
        return fail_invalid(error, "there is no record to hold: the last call for one gave none");
    end_run(stream);
    *held = ptap_holds_add(&stream->holds, stream->last,
                           stream->last_from_prelude ? stream->ring_count : stream->current);
    return *held ? 0 : fail_memory(error);
}
