/* From a sampler's records to a sink's: stacks become callchains, and binaries get build ids. */
#ifndef RECORDER_STORE_H
#define RECORDER_STORE_H

#include "base/buffer.h"
#include "file/sink.h"
#include "recorder/time/timekeeper.h"
#include "recorder/unwinders.h"
#include "stacks/process/detachments.h"

#include <perftap/decoder.h>
#include <perftap/recorder.h>
#include <stdatomic.h>

enum { CUT_CAUSE_COUNT = 16 };

struct windows;

struct store {
    struct ptap_decoder *decoder; /* Of the sampler's records, since the sampler's is not ours. */
    struct ptap_stacks *stacks;
    struct header header;                /* The events, with their attrs as they are stored, */
    struct ptap_decoder *stored_decoder; /* and a decoder of the records in that form. */
    struct sink *sink;
    struct windows *windows; /* If the sink is theirs, or else NULL. */
    struct buffer held;      /* Records that wait for the names that go before them. */
    struct detachments detachments;
    struct timekeeper time;
    struct unwinders unwinders;
    uint32_t call_graph;
    uint64_t sample_limit;
    bool samples_kernel, asks_runtimes;
    uint64_t last_time;
    uint64_t cut_causes[CUT_CAUSE_COUNT]; /* By `enum ptap_stack_end`, from PTAP_STACK_CUT on. */
    /* Any thread may read these. */
    _Atomic uint64_t samples, cut, lost_in_rings, throttles;
    _Atomic bool lacked_frames; /* A sample lacked outer frames. The draining thread clears it. */
    _Alignas(uint64_t) uint8_t buffer[LARGEST_RECORD_SIZE];
};

/* Fills a zeroed store in two steps, since the sampler needs to know what `stacks` can unwind. */
int ptap_store_open_stacks(struct store *store, const struct ptap_recorder_options *options,
                           struct ptap_error *error);
int ptap_store_start(struct store *store, struct ptap_sampler *sampler, struct sink *sink,
                     struct ptap_error *error);
/* Starts threads that unwind beside the storing thread. It follows the start. */
int ptap_store_add_unwinders(struct store *store, struct ptap_sampler *sampler,
                             const struct ptap_recorder_options *options, size_t count,
                             struct ptap_error *error);
void ptap_store_close(struct store *store);

/* Takes the backlog's records that are due: the sampler's, the watcher's, and marks. */
int ptap_store_take_due(struct store *store, struct backlog *backlog, struct ptap_error *error);

/* Stores a record of our own making, as if `event` had. An event that is not open makes none. */
int ptap_store_synthesize(struct store *store, size_t event, struct ptap_record record,
                          struct ptap_error *error);

/* Writes where the kernel and its modules are, as far as this user may know. */
int ptap_store_kernel_maps(struct store *store, struct ptap_error *error);

int ptap_store_finish(struct store *store, struct ptap_error *error);

/* names.c */

/* Sends a record that is in its stored form on its way to the sink. */
int ptap_store_pass_on(struct store *store, const void *bytes, struct ptap_error *error);
/* Gives the sink the new names, and then the records that waited for them. */
int ptap_store_release(struct store *store, struct ptap_error *error);
/* Likewise, after asking the runtimes that are due. Call it a few times a second. */
int ptap_store_tend_names(struct store *store, struct ptap_error *error);
/* Likewise, after a last look at what runtimes have written. A recording ends with this. */
int ptap_store_settle_names(struct store *store, struct ptap_error *error);
/* Once the names are settled: the records from here on will need none of the earlier names. */
int ptap_store_restart_names(struct store *store, struct ptap_error *error);
/* If the record that was just fed maps a copy of a binary's code, maps the binary there again. */
int ptap_store_copied_text(struct store *store, const struct ptap_record *record,
                           struct ptap_error *error);

#endif
