/* Opening a sampler, with what may be given up when memory or descriptors run short. */
#include "live/sampler/sampler.h"

#include <inttypes.h>

enum {
    SAMPLER_FLAGS = (PTAP_SAMPLER_PER_THREAD << 1) - 1,
};

static int take_sampler_options(struct ptap_sampler_options *own,
                                const struct ptap_sampler_options *options,
                                struct ptap_error *error)
{
    int result;
    if ((result = ptap_options_copy(own, sizeof *own, options, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own->flags, SAMPLER_FLAGS, "options.flags", error)) <
            0 ||
        (result = ptap_options_check_flags(own->reserved, 0, "options.reserved", error)) < 0)
        return result;
    if (own->sample_period && own->sample_freq)
        return fail_invalid(error, "sample_period and sample_freq are both set; choose one");
    if (own->wakeup_events && own->wakeup_watermark)
        return fail_invalid(error, "wakeup_events and wakeup_watermark are both set; choose one");
    if (own->clockid && !(own->flags & PTAP_SAMPLER_USE_CLOCKID))
        return fail_invalid(error, "clockid is set without PTAP_SAMPLER_USE_CLOCKID");
    if (own->wakeup_ms > INT32_MAX)
        return fail_invalid(error, "wakeup_ms is %" PRIu64 ", and the most is %d", own->wakeup_ms,
                            INT32_MAX);
    own->ring_size = own->ring_size ? own->ring_size : DEFAULT_RING_SIZE;
    if ((result = ptap_ring_round_size(&own->ring_size, "ring_size", error)) < 0)
        return result;
    return ptap_ring_round_size(&own->aux_size, "aux_size", error);
}

/* Halves the larger of the ring and the AUX area, if the records would still fit. */
static bool shrink(struct ptap_sampler_options *options, const struct ptap_events *events)
{
    if (options->aux_size > options->ring_size)
        options->aux_size /= 2;
    else if (options->ring_size > ptap_sampler_smallest_ring(events))
        options->ring_size /= 2;
    else
        return false;
    return true;
}

static int note_shrinking(struct ptap_sampler *sampler, uint64_t asked, uint64_t got,
                          struct ptap_error *error)
{
    struct ptap_error note;
    ptap_error_set(&note, EPERM, PTAP_REASON_LOCKED_MEMORY, 0,
                   "each ring has %" PRIu64 " KiB, not %" PRIu64
                   ", since no more memory may be locked; raise ulimit -l for more",
                   got / KIB, asked / KIB);
    return got < asked ? ptap_notes_add(&sampler->set.notes, &note, error) : 0;
}

/* The watermark is fixed when an event opens, so smaller rings mean starting again. */
static int open_within_memory(struct ptap_sampler **sampler, const char *text,
                              struct ptap_sampler_options options, struct ptap_error *error)
{
    const uint64_t asked = options.ring_size + options.aux_size;
    int result;
    while ((result = ptap_sampler_assemble(sampler, text, &options, error)) < 0 &&
           error->reason == PTAP_REASON_LOCKED_MEMORY && options.allow & PTAP_ALLOW_SMALLER_RING &&
           shrink(&options, (*sampler)->events))
        ptap_sampler_close(*sampler);
    if (result >= 0)
        result = note_shrinking(*sampler, asked, options.ring_size + options.aux_size, error);
    if (result < 0) {
        ptap_sampler_close(*sampler);
        *sampler = NULL;
    }
    return result;
}

static int note_saving(struct ptap_sampler *sampler, uint32_t flags,
                       const struct ptap_error *refusal)
{
    struct ptap_error note;
    ptap_error_set(
        &note, EMFILE, PTAP_REASON_TOO_MANY_FILES, 0, "%s%s%s; otherwise %s",
        flags & PTAP_SAMPLER_PER_THREAD
            ? "each thread has a ring of its own, so a new thread's first moments are missed"
            : "",
        flags == (PTAP_SAMPLER_PER_THREAD | PTAP_SAMPLER_SHARED_SIDE_BAND) ? ", and " : "",
        flags & PTAP_SAMPLER_SHARED_SIDE_BAND
            ? "lost samples cannot be told from other lost records"
            : "",
        refusal->message);
    return ptap_notes_add(&sampler->set.notes, &note, NULL);
}

/* Tries the ways to need fewer descriptors, from the one that gives up least. Each leaves a note.
 */
static bool open_within_descriptors(struct ptap_sampler **sampler, const char *text,
                                    const struct ptap_sampler_options *options,
                                    const struct ptap_error *refusal)
{
    enum { LARGEST_THREAD_RING = 512 * KIB };
    static const uint32_t savings[] = {PTAP_SAMPLER_SHARED_SIDE_BAND, PTAP_SAMPLER_PER_THREAD,
                                       PTAP_SAMPLER_PER_THREAD | PTAP_SAMPLER_SHARED_SIDE_BAND};
    for (size_t i = 0; i < COUNT_OF(savings); i++) {
        const bool is_per_thread = savings[i] & PTAP_SAMPLER_PER_THREAD;
        if (savings[i] & options->flags ||
            (is_per_thread ? !(options->allow & PTAP_ALLOW_PER_THREAD)
                           : !options->side_band && !(options->flags & PTAP_SAMPLER_PER_THREAD)))
            continue;
        struct ptap_sampler_options thrifty = *options;
        thrifty.flags |= savings[i];
        if (is_per_thread && options->allow & PTAP_ALLOW_SMALLER_RING)
            thrifty.ring_size = MIN(thrifty.ring_size, LARGEST_THREAD_RING);
        if (open_within_memory(sampler, text, thrifty, &(struct ptap_error){0}) < 0)
            continue;
        if (note_saving(*sampler, savings[i], refusal) == 0)
            return true;
        ptap_sampler_close(*sampler);
        *sampler = NULL;
    }
    return false;
}

int ptap_sampler_open(struct ptap_sampler **sampler, const char *text,
                      const struct ptap_sampler_options *options, struct ptap_error *error)
{
    *sampler = NULL;
    struct ptap_sampler_options own;
    int result = take_sampler_options(&own, options, error);
    if (result < 0)
        return result;
    struct ptap_error refusal;
    if ((result = open_within_memory(sampler, text, own, &refusal)) >= 0 ||
        (refusal.reason == PTAP_REASON_TOO_MANY_FILES &&
         open_within_descriptors(sampler, text, &own, &refusal)))
        return 0;
    if (error)
        *error = refusal;
    return result;
}
