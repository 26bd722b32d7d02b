/* Rings to batches of decoded records. It makes no system call but for the clock, and never waits.
 */
#ifndef LIVE_SAMPLER_STREAM_H
#define LIVE_SAMPLER_STREAM_H

#include "live/sampler/holds.h"
#include "live/sampler/merge.h"
#include "live/sampler/tally.h"

/* Made-up records, which come before those of the rings. */
struct prelude {
    uint8_t *bytes;
    size_t size;
};

struct ring_stream {
    /*
     * For a caller that reads singly. It goes on from a batch that has only its first sample, and
     * the current ring's position and the tally catch up with it when it ends.
     */
    struct plain_run run;
    bool is_read_singly;
    /* Of the batch. Only its first record can be other than a sample. */
    size_t given;
    struct batch batch;
    /* Records that the merge has put in order, and that wait to be decoded. */
    const uint8_t *listed[BATCH_SIZE];
    size_t listed_count, listed_taken;

    struct ptap_decoder *decoder;
    ARRAY(struct ptap_ring *) rings;
    size_t current; /* The ring that is being read, where they are read in turn. */
    bool is_ordered;
    struct merge merge; /* Has a lane for each ring if `is_ordered`. */
    ARRAY(struct prelude) preludes;
    size_t prelude_index, prelude_offset; /* Of the next record. */
    bool repeats_preludes;
    struct ring_tally tally;
    struct holds holds;
};

struct stream_request {
    struct ptap_decoder *decoder; /* With its events added. It outlives the stream. */
    bool is_ordered; /* All events then have TIME, at one place in samples and one in trailers. */
    uint64_t ripening_time;
};

/* Fills a zeroed stream. It must be closed whether or not this succeeds. */
int ptap_stream_open(struct ring_stream *stream, const struct stream_request *request,
                     struct ptap_error *error);
void ptap_stream_close(struct ring_stream *stream);

/* The ring stays the caller's. */
int ptap_stream_add_ring(struct ring_stream *stream, struct ptap_ring *ring,
                         struct ptap_error *error);
/* Takes a ring out, if no record of it is unread, alive or held. Returns whether it did. */
bool ptap_stream_remove_ring(struct ring_stream *stream, struct ptap_ring *ring);
/* Takes over the bytes, even if it fails. */
int ptap_stream_add_prelude(struct ring_stream *stream, struct prelude prelude,
                            struct ptap_error *error);

/*
 * Replaces a batch that has all been given. Returns 1, or 0 with every tail published if there is
 * no record to give now.
 */
int ptap_stream_fill(struct ring_stream *stream, struct ptap_error *error);

static inline bool stream_has_batch(const struct ring_stream *stream)
{
    return stream->given < stream->batch.count;
}

/* Gives the next record, unless that takes ptap_stream_fill(). */
static inline __attribute__((always_inline)) bool stream_take(struct ring_stream *stream,
                                                              const struct ptap_record **record)
{
    if (!stream_has_batch(stream))
        return plain_run_take(&stream->run, record);
    *record = stream->batch.records[stream->given++];
    return true;
}

/* Forgets a batch that has all been given. */
void ptap_stream_end_batch(struct ring_stream *stream);

/* Whether any record is unread, even if it must still wait for other rings. */
int ptap_stream_has_records(struct ring_stream *stream, struct ptap_error *error);

/* Forgets what has not been given and starts again from the preludes, for a new snapshot. */
void ptap_stream_rewind(struct ring_stream *stream);

/* The samples of one event that have been given. The event count stands for unknown events. */
uint64_t ptap_stream_samples(const struct ring_stream *stream, size_t event);

/* `record` is in the batch, or is held already. */
int ptap_stream_hold(struct ring_stream *stream, const struct ptap_record *record,
                     const struct ptap_record **held, struct ptap_error *error);

#endif
