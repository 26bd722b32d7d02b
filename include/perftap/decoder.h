/** Bytes to records, for callers who have their own ring or file. */
#ifndef PERFTAP_DECODER_H
#define PERFTAP_DECODER_H

#include <perftap/record.h>

PTAP_BEGIN_DECLS

struct ptap_decoder;

/** Flags for `struct ptap_decoder_options`. */
enum ptap_decoder_flag {
    /**
     * The records are in the other byte order. Kernel records are turned whole, but for raw, stack
     * and AUX data. Of other types only the header is turned. Attrs and ids are given native.
     */
    PTAP_DECODER_SWAPPED = 1 << 0,
};

struct ptap_decoder_options {
    uint32_t size;
    uint32_t flags; /**< `enum ptap_decoder_flag` */
};

/** Opens a decoder that knows no events yet. */
int ptap_decoder_open(struct ptap_decoder **decoder, const struct ptap_decoder_options *options,
                      struct ptap_error *error);

/** Closes a decoder, which ends the life of its last record. */
void ptap_decoder_close(struct ptap_decoder *decoder);

/**
 * Adds an event and returns its index, counted from 0. The attr is copied.
 *
 * If any member of a group has PTAP_SAMPLE_BRANCH_COUNTERS, set it here for all of them, since the
 * kernel then writes counters into every member's samples.
 */
int ptap_decoder_add(struct ptap_decoder *decoder, const struct perf_event_attr *attr,
                     struct ptap_error *error);

/**
 * Says that records with the kernel's `id` belong to `event`. Ids matter once there are two events.
 * A record whose id is unknown is decoded as the first event's, with `event` PTAP_NO_EVENT; for a
 * sample that takes all events to have one layout.
 */
int ptap_decoder_add_id(struct ptap_decoder *decoder, size_t event, uint64_t id,
                        struct ptap_error *error);

/**
 * Decodes the record at the start of `bytes`, of which `size` may be read. Gives `-EBADMSG` for a
 * malformed one. The record points into `bytes`, unless they are misaligned or swapped.
 */
int ptap_decoder_decode(struct ptap_decoder *decoder, const void *bytes, size_t size,
                        const struct ptap_record **record, struct ptap_error *error);

/**
 * Decodes up to `capacity` samples that lie one after another from `bytes`, and returns how many.
 * They point into `bytes`, and last until the decoder's next call. The next record starts at the
 * last one's `bytes` plus its `size`.
 *
 * It stops at a record that is no sample or is malformed, misaligned or swapped, and may stop at
 * any other. When it returns 0, give the record to ptap_decoder_decode().
 */
size_t ptap_decoder_decode_samples(struct ptap_decoder *decoder, const void *bytes, size_t size,
                                   const struct ptap_record **records, size_t capacity);

PTAP_END_DECLS

#endif
