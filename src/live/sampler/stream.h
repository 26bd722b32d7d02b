/* Rings to decoded records. It makes no system call but for the clock, and never waits. */
#ifndef LIVE_SAMPLER_STREAM_H
#define LIVE_SAMPLER_STREAM_H

#include "live/sampler/holds.h"
#include "live/sampler/merge.h"
#include "live/sampler/tally.h"
#include "record/decoder.h"

/*
 * A stretch of one ring in which samples of one event are expected, with no tail or only a
 * callchain. Within it a record costs a comparison or two and its moves. The ring and the tally
 * catch up when it ends.
 */
struct sample_run {
    const uint8_t *at, *end; /* `size` bytes can be read wherever `at` is before `end`. */
    uint64_t header;         /* What is expected, without misc. With callchains, nothing is. */
    size_t size;             /* Of a whole sample, or of all before its callchain's addresses. */
    struct layout *layout;
    const uint8_t *start, *limit; /* All up to the limit is written, and in one piece. */
    uint64_t chains;              /* Samples with callchains so far. */
};

struct ring_stream {
    struct sample_run run;
    struct ptap_decoder *decoder;
    struct ptap_ring *const *rings;
    size_t ring_count;
    size_t current;                 /* The ring that gave the last record. */
    const struct ptap_record *last; /* NULL once its life has ended. */
    bool last_from_prelude;
    struct cursor prelude; /* Records that come before those of the rings. */
    struct merge merge;    /* Has no lanes if the rings are read in turn. */
    struct ring_tally tally;
    struct holds holds;
};

struct stream_request {
    struct ptap_decoder *decoder; /* With its events added. It and the rings outlive the stream. */
    struct ptap_ring *const *rings;
    size_t ring_count;
    bool ordered; /* All events then have TIME, at one place in samples and one in trailers. */
};

/* Fills a zeroed stream. It must be closed whether or not this succeeds. */
int ptap_stream_open(struct ring_stream *stream, const struct stream_request *request,
                     struct ptap_error *error);
void ptap_stream_close(struct ring_stream *stream);

/* Returns 1, or 0 with every tail published if there is no record to give now. */
int ptap_stream_next(struct ring_stream *stream, const struct ptap_record **record,
                     struct ptap_error *error);

/* Brings the ring's position and the tally up to date. */
void ptap_stream_end_run(struct ring_stream *stream);

int ptap_stream_hold(struct ring_stream *stream, const struct ptap_record **held,
                     struct ptap_error *error);

static inline uint64_t without_misc(const void *header)
{
    const struct perf_event_header mask = {.type = UINT32_MAX, .size = UINT16_MAX};
    return load_u64(header) & load_u64(&mask);
}

/* These two try the short way, before ptap_stream_next(). */
static inline bool stream_next_in_run(struct ring_stream *stream, const struct ptap_record **record)
{
    struct sample_run *run = &stream->run;
    const uint8_t *at = run->at;
    if (unlikely(at >= run->end || without_misc(at) != run->header))
        return false;
    /* Stepping by the expected size spares each record the wait for the last one's header. */
    run->at = at + run->size;
    struct layout *layout = run->layout;
    *record = &layout->decoded.record;
    decode_sample_head(&layout->decoded, at);
    return true;
}

static inline bool stream_next_in_run_of_callchains(struct ring_stream *stream,
                                                    const struct ptap_record **record)
{
    struct sample_run *run = &stream->run;
    const uint8_t *at = run->at;
    if (at >= run->end || !run->layout->only_callchain || load_u32(at) != PERF_RECORD_SAMPLE)
        return false;
    const size_t size = load_u16(at + offsetof(struct perf_event_header, size));
    const uint64_t count = load_u64(at + run->size - WORD);
    if (unlikely(count > LARGEST_RECORD || size != run->size + count * WORD ||
                 size > (size_t)(run->limit - at)))
        return false;
    run->at = at + size;
    run->chains++;
    __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_AHEAD * size));
    struct decoded *decoded = &run->layout->decoded;
    *record = &decoded->record;
    decoded->body.sample.callchain = (const void *)(at + run->size);
    decoded->body.sample.callchain_count = (size_t)count;
    decode_sample_head(decoded, at);
    return true;
}

#endif
