#include "record/decoder.h"
#include "base/limits.h"
#include "record/batch.h"
#include "record/read.h"
#include "record/swap.h"

#include <inttypes.h>
#include <stdlib.h>

#define ID_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)

int ptap_decoder_open(struct ptap_decoder **decoder, const struct ptap_decoder_options *options,
                      struct ptap_error *error)
{
    struct ptap_decoder_options own;
    int result;
    *decoder = NULL;
    if ((result = ptap_options_copy(&own, sizeof own, options, "options", error)) < 0 ||
        (result =
             ptap_options_check_flags(own.flags, PTAP_DECODER_SWAPPED, "options.flags", error)) < 0)
        return result;
    struct ptap_decoder *made = malloc(sizeof *made);
    if (!made)
        return fail_memory(error);
    memset(made, 0, offsetof(struct ptap_decoder, aligned));
    made->swapped = own.flags & PTAP_DECODER_SWAPPED;
    ptap_layout_init(&made->unknown, NULL, PTAP_NO_EVENT);
    made->last = made->fallback = &made->unknown;
    *decoder = made;
    return 0;
}

void ptap_decoder_close(struct ptap_decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t i = 0; i < decoder->layouts.count; i++) {
        free(decoder->layouts.items[i]->row);
        free(decoder->layouts.items[i]);
    }
    free(decoder->layouts.items);
    ptap_map_free(&decoder->ids);
    free(decoder);
}

static int check_attr(const struct perf_event_attr *attr, struct ptap_error *error)
{
    const uint64_t both_weights = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
    if (attr_size(attr) < PERF_ATTR_SIZE_VER0)
        return fail_invalid(error, "attr.size is %zu, but no attr is smaller than %d bytes",
                            attr_size(attr), PERF_ATTR_SIZE_VER0);
    if ((attr->sample_type & both_weights) == both_weights)
        return fail_invalid(error, "sample_type has both weight and weight_struct; choose one");
    const uint64_t fields = attr->sample_type & ~KNOWN_SAMPLE_FIELDS;
    const uint64_t formats = attr->read_format & ~(uint64_t)KNOWN_READ_FORMATS;
    if (fields || (formats && (attr->sample_type & PERF_SAMPLE_READ)))
        return fail(error, EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                    "%s has the bits %#" PRIx64 ", which perftap %s cannot decode; try a newer one",
                    fields ? "sample_type" : "read_format", fields ? fields : formats,
                    ptap_version());
    return 0;
}

static bool same_samples(const struct perf_event_attr *left, const struct perf_event_attr *right)
{
    return left->sample_type == right->sample_type &&
           (left->read_format == right->read_format || !(left->sample_type & PERF_SAMPLE_READ)) &&
           left->branch_sample_type == right->branch_sample_type &&
           left->sample_regs_user == right->sample_regs_user &&
           left->sample_regs_intr == right->sample_regs_intr;
}

/* An id must be found before its event is known, so all events keep it where the first does. */
static void start_using_ids(struct ptap_decoder *decoder)
{
    const struct perf_event_attr *first = &decoder->layouts.items[0]->attr.attr;
    ptap_layout_init(&decoder->unknown, first, PTAP_NO_EVENT);
    decoder->last = decoder->fallback = &decoder->unknown;
    decoder->sample_id_offset = sample_head_offset(first->sample_type, ID_FIELDS);
    if (first->sample_id_all)
        decoder->trailer_id_offset = ptap_layout_trailer_offset(first->sample_type, ID_FIELDS);
}

int ptap_decoder_add(struct ptap_decoder *decoder, const struct perf_event_attr *attr,
                     struct ptap_error *error)
{
    const size_t index = decoder->layouts.count;
    const int result = check_attr(attr, error);
    if (result < 0)
        return result;
    if (index == LIMIT_EVENTS)
        return fail_limit(error, "there are more than %d events, which is the limit", LIMIT_EVENTS);
    struct layout *layout = malloc(sizeof *layout);
    if (!layout || !array_push(&decoder->layouts, layout)) {
        free(layout);
        return fail_memory(error);
    }
    ptap_layout_init(layout, attr, (uint32_t)index);
    ptap_batch_plan(&decoder->plan, layout);
    if (index == 0)
        decoder->last = decoder->fallback = layout;
    if (index == 1)
        start_using_ids(decoder);
    if (!same_samples(&layout->attr.attr, &decoder->layouts.items[0]->attr.attr))
        decoder->samples_differ = true;
    return (int)index;
}

int ptap_decoder_add_id(struct ptap_decoder *decoder, size_t event, uint64_t id,
                        struct ptap_error *error)
{
    if (event >= decoder->layouts.count)
        return fail_invalid(error, "there is no event %zu: the decoder has %zu", event,
                            decoder->layouts.count);
    if (decoder->ids.count == LIMIT_IDS)
        return fail_limit(error, "there are more than %d event ids, which is the limit", LIMIT_IDS);
    decoder->last = decoder->fallback;
    batch_forget_id(&decoder->plan, id);
    return ptap_map_put(&decoder->ids, id, event + 1) ? 0 : fail_memory(error);
}

static struct layout *find_layout(struct ptap_decoder *decoder, uint32_t type, struct cursor record)
{
    const size_t size = cursor_left(&record);
    size_t offset = decoder->sample_id_offset;
    if (type != PERF_RECORD_SAMPLE) {
        const size_t back = decoder->trailer_id_offset;
        offset = back && back < size && type < FIRST_FILE_TYPE ? size - back : 0;
    }
    if (offset < HEADER_SIZE || offset + WORD > size)
        return decoder->fallback;
    cursor_bytes(&record, offset);
    decoder->last_id = cursor_u64(&record);
    const uint64_t found = map_get(&decoder->ids, decoder->last_id);
    decoder->last = found ? decoder->layouts.items[found - 1] : decoder->fallback;
    return decoder->last;
}

static int decode_by(struct ptap_decoder *decoder, struct layout *layout, const uint8_t *bytes,
                     const struct ptap_record **record, struct ptap_error *error)
{
    const struct perf_event_header *header = (const void *)bytes;
    if (header->type != PERF_RECORD_SAMPLE) {
        *record = &decoder->other.record;
        return ptap_decode_body(layout, &decoder->other, bytes, error);
    }
    if (layout == &decoder->unknown && (decoder->samples_differ || decoder->layouts.count == 0))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "a SAMPLE record belongs to no known event, so its fields cannot be told");
    *record = &layout->decoded.record;
    return decode_sample(layout, &layout->decoded, bytes, header->size, error);
}

int ptap_decoder_decode_native(struct ptap_decoder *decoder, const uint8_t *bytes,
                               const struct ptap_record **record, struct ptap_error *error)
{
    const struct perf_event_header *header = (const void *)bytes;
    struct layout *layout =
        find_layout(decoder, header->type, cursor_over(bytes, header->size, false));
    return decode_by(decoder, layout, bytes, record, error);
}

int ptap_decoder_decode(struct ptap_decoder *decoder, const void *bytes, size_t size,
                        const struct ptap_record **record, struct ptap_error *error)
{
    struct cursor header = cursor_over(bytes, size, decoder->swapped);
    const uint32_t type = cursor_u32(&header);
    cursor_u16(&header);
    const size_t own_size = cursor_u16(&header);
    if (unlikely(own_size < HEADER_SIZE || own_size > size))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "a record gives its size as %zu bytes, but it must be from %d to the %zu left",
                    own_size, HEADER_SIZE, size);

    uint8_t *aligned = (uint8_t *)decoder->aligned;
    if (unlikely(decoder->swapped)) {
        struct layout *layout = find_layout(decoder, type, cursor_over(bytes, own_size, true));
        ptap_swap_record(layout, bytes, aligned, own_size);
        return decode_by(decoder, layout, aligned, record, error);
    }
    if (unlikely((uintptr_t)bytes % WORD != 0))
        bytes = memcpy(aligned, bytes, own_size);
    return decoder_decode(decoder, bytes, own_size, record, error);
}
