#include "live/sampler/stream.h"

#include <stdlib.h>

int ptap_stream_open(struct ring_stream *stream, const struct stream_request *request,
                     struct ptap_error *error)
{
    struct ptap_decoder *decoder = stream->decoder = request->decoder;
    const struct perf_event_attr *attr = &decoder->layouts.items[0]->attr.attr;
    decoder->plan.is_live = true;
    stream->is_ordered = request->is_ordered;
    stream->repeats_preludes = attr->write_backward;
    ptap_merge_init(&stream->merge, attr->sample_type, request->ripening_time);
    stream->tally.event_count = decoder->layouts.count;
    stream->tally.events = calloc(decoder->layouts.count + 1, sizeof *stream->tally.events);
    return stream->tally.events ? 0 : fail_memory(error);
}

static void free_preludes(struct ring_stream *stream)
{
    while (stream->preludes.count > 0)
        free(stream->preludes.items[--stream->preludes.count].bytes);
    stream->prelude_index = 0;
}

void ptap_stream_close(struct ring_stream *stream)
{
    free_preludes(stream);
    free(stream->preludes.items);
    ptap_holds_free(&stream->holds);
    ptap_merge_free(&stream->merge);
    ptap_map_free(&stream->tally.throttled_since);
    free(stream->tally.events);
    free(stream->rings.items);
}

static void end_run(struct ring_stream *stream)
{
    struct plain_run *run = &stream->run;
    if (!run->start)
        return;
    stream->rings.items[stream->current]->position += (size_t)(run->at - run->start);
    tally_of(&stream->tally, &run->decoded->record)->samples += plain_run_taken(run);
    *run = (struct plain_run){0};
}

int ptap_stream_add_ring(struct ring_stream *stream, struct ptap_ring *ring,
                         struct ptap_error *error)
{
    end_run(stream);
    if (!array_reserve(&stream->rings, stream->rings.count + 1) ||
        (stream->is_ordered && !ptap_merge_add(&stream->merge, ring)))
        return fail_memory(error);
    stream->rings.items[stream->rings.count++] = ring;
    return 0;
}

bool ptap_stream_remove_ring(struct ring_stream *stream, struct ptap_ring *ring)
{
    end_run(stream);
    if (ptap_ring_has_records(ring, NULL) != 0 || ring->done != ring->position ||
        ring_is_pinned(ring))
        return false;
    size_t index = 0;
    while (stream->rings.items[index] != ring)
        index++;
    if (stream->is_ordered)
        ptap_merge_remove(&stream->merge, index);
    stream->rings.items[index] = stream->rings.items[--stream->rings.count];
    stream->current = 0;
    return true;
}

int ptap_stream_add_prelude(struct ring_stream *stream, struct prelude prelude,
                            struct ptap_error *error)
{
    if (prelude.size > 0 && array_push(&stream->preludes, prelude))
        return 0;
    free(prelude.bytes);
    return prelude.size > 0 ? fail_memory(error) : 0;
}

/* Starts the batch with a record of any kind. */
static int decode_first(struct ring_stream *stream, const uint8_t *bytes, struct ptap_error *error)
{
    const struct ptap_record **record = &stream->batch.records[0];
    const int result = ptap_decoder_decode_native(stream->decoder, bytes, record, error);
    if (unlikely(result < 0))
        return result;
    tally_record(&stream->tally, *record);
    stream->batch.count = 1;
    return 1;
}

static int fill_from_prelude(struct ring_stream *stream, struct ptap_error *error)
{
    const struct prelude *prelude = &stream->preludes.items[stream->prelude_index];
    const uint8_t *bytes = prelude->bytes + stream->prelude_offset;
    stream->prelude_offset += load_u16(bytes + offsetof(struct perf_event_header, size));
    if (stream->prelude_offset == prelude->size) {
        stream->prelude_index++;
        stream->prelude_offset = 0;
    }
    return decode_first(stream, bytes, error);
}

/* Moves on to the next ring that has records, so that a busy ring cannot starve the others. */
static int find_records(struct ring_stream *stream, struct ptap_error *error)
{
    for (size_t tried = 0; tried <= stream->rings.count; tried++) {
        struct ptap_ring *ring = stream->rings.items[stream->current];
        ring_release(ring);
        const int result = tried > 0 ? ptap_ring_has_records(ring, error) : 0;
        if (result != 0)
            return result;
        stream->current = (stream->current + 1) % stream->rings.count;
    }
    return 0;
}

static int fill_in_turn(struct ring_stream *stream, struct ptap_error *error)
{
    int result;
    if (ring_unread(stream->rings.items[stream->current]) == 0 &&
        (result = find_records(stream, error)) <= 0)
        return result;
    struct ptap_ring *ring = stream->rings.items[stream->current];
    if (ring_release_is_due(ring))
        ring_release(ring);
    const uint8_t *start = ring_at(ring, ring->position);
    struct record_span span = {start, start + ring_span_size(ring)};
    if (stream->is_read_singly) {
        stream->run = ptap_plain_run_begin(stream->decoder, span);
        if (plain_run_take(&stream->run, &stream->batch.records[0]))
            return (int)++stream->batch.count;
        end_run(stream);
    }
    if (load_u32(start) == PERF_RECORD_SAMPLE)
        ptap_batch_add_span(stream->decoder, &stream->batch, &span);
    ring->position += (size_t)(span.at - start);
    if (stream->batch.count > 0)
        return 1;
    const uint8_t *bytes;
    return (result = ring_take(ring, &bytes, error)) < 0 ? result
                                                         : decode_first(stream, bytes, error);
}

static int fill_from_list(struct ring_stream *stream, struct ptap_error *error)
{
    stream->listed_taken += ptap_batch_add_listed(stream->decoder, &stream->batch,
                                                  stream->listed + stream->listed_taken,
                                                  stream->listed_count - stream->listed_taken);
    return stream->batch.count > 0
               ? 1
               : decode_first(stream, stream->listed[stream->listed_taken++], error);
}

/* One ring often has a long run to itself. Where the rings interleave, the run ends at once. */
static int fill_merged(struct ring_stream *stream, struct ptap_error *error)
{
    struct merge *merge = &stream->merge;
    const int result = ptap_merge_prepare(merge, error);
    if (result <= 0)
        return result;
    ptap_merge_take_run(merge, stream->decoder, &stream->batch);
    if (stream->batch.count == BATCH_SIZE || !merge_can_give(merge))
        return 1;
    stream->listed_taken = 0;
    stream->listed_count =
        ptap_merge_take_listed(merge, stream->listed, BATCH_SIZE - stream->batch.count);
    return fill_from_list(stream, error);
}

void ptap_stream_end_batch(struct ring_stream *stream)
{
    end_run(stream);
    stream->given = stream->batch.count = 0;
}

int ptap_stream_fill(struct ring_stream *stream, struct ptap_error *error)
{
    ptap_stream_end_batch(stream);
    if (unlikely(stream->preludes.count > 0)) {
        if (stream->prelude_index < stream->preludes.count)
            return fill_from_prelude(stream, error);
        if (!stream->repeats_preludes && stream->holds.count == 0)
            free_preludes(stream);
    }
    if (stream->listed_taken < stream->listed_count)
        return fill_from_list(stream, error);
    if (stream->merge.lanes.count > 1)
        return fill_merged(stream, error);
    stream->merge.deadline = 0;
    return stream->rings.count > 0 ? fill_in_turn(stream, error) : 0;
}

int ptap_stream_has_records(struct ring_stream *stream, struct ptap_error *error)
{
    end_run(stream);
    int result = stream_has_batch(stream) || stream->listed_taken < stream->listed_count ||
                 stream->prelude_index < stream->preludes.count;
    for (size_t i = 0; result == 0 && i < stream->rings.count; i++)
        result = ptap_ring_has_records(stream->rings.items[i], error);
    return result;
}

void ptap_stream_rewind(struct ring_stream *stream)
{
    end_run(stream);
    /* The decoder has counted these already. */
    for (size_t i = stream->given; i < stream->batch.count; i++)
        tally_of(&stream->tally, stream->batch.records[i])->samples--;
    stream->given = stream->batch.count = stream->listed_taken = stream->listed_count = 0;
    stream->prelude_index = stream->prelude_offset = 0;
    ptap_merge_flush(&stream->merge);
    stream->merge.last_time = 0;
}

uint64_t ptap_stream_samples(const struct ring_stream *stream, size_t event)
{
    uint64_t samples = stream->tally.events[event].samples;
    if (event < stream->tally.event_count)
        samples += stream->decoder->layouts.items[event]->batched;
    for (size_t i = stream->given; i < stream->batch.count; i++)
        samples -= stream->batch.records[i]->event == event;
    if (stream->run.start && stream->run.decoded->record.event == event)
        samples += plain_run_taken(&stream->run);
    return samples;
}

int ptap_stream_hold(struct ring_stream *stream, const struct ptap_record *record,
                     const struct ptap_record **held, struct ptap_error *error)
{
    *held = NULL;
    end_run(stream);
    if (!record)
        return fail_invalid(error, "there is no record to hold: the last call for one gave none");
    struct ptap_ring *ring = NULL;
    for (size_t i = 0; !ring && i < stream->rings.count; i++)
        if (ring_owns(stream->rings.items[i], record->bytes))
            ring = stream->rings.items[i];
    bool is_ours = ring != NULL;
    for (size_t i = 0; !is_ours && i < stream->preludes.count; i++)
        is_ours = (uintptr_t)record->bytes - (uintptr_t)stream->preludes.items[i].bytes <
                  stream->preludes.items[i].size;
    if (!is_ours)
        return fail_invalid(error, "cannot hold that record: it is not from this sampler");
    *held = ptap_holds_add(&stream->holds, record, ring);
    return *held ? 0 : fail_memory(error);
}
