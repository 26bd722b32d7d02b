/* The tail of a sample: the fields whose place depends on lengths in the sample itself. */
#include "record/layout.h"
#include "record/read.h"

static void decode_branches(struct ptap_branches *branches, struct cursor *cursor, uint64_t type,
                            bool index_when_empty)
{
    branches->count = cursor_u64(cursor);
    const bool indexed =
        (type & PERF_SAMPLE_BRANCH_HW_INDEX) && (branches->count > 0 || index_when_empty);
    branches->hw_idx = indexed ? cursor_u64(cursor) : PTAP_UNKNOWN;
    branches->entries = cursor_words(cursor, branches->count, (size_t)BRANCH_WORDS * WORD);
    branches->counters =
        type & PTAP_SAMPLE_BRANCH_COUNTERS ? cursor_words(cursor, branches->count, WORD) : NULL;
}

static void decode_registers(struct ptap_registers *registers, struct cursor *cursor, uint64_t mask)
{
    registers->abi = cursor_u64(cursor);
    registers->mask = registers->abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask;
    registers->values = cursor_words(cursor, (uint64_t)__builtin_popcountll(registers->mask), WORD);
}

static void decode_stack(struct ptap_sample *sample, struct cursor *cursor)
{
    const uint64_t size = cursor_u64(cursor);
    sample->stack = size ? cursor_bytes(cursor, size) : NULL;
    const uint64_t valid = size ? cursor_u64(cursor) : 0;
    if (valid > size)
        cursor_fail(cursor);
    sample->stack_size = (size_t)valid;
}

static inline __attribute__((always_inline)) void
decode_sample_field(const struct layout *layout, struct decoded *decoded,
                    const struct sample_field *field, struct cursor *cursor, bool index_when_empty)
{
    const struct perf_event_attr *attr = &layout->attr.attr;
    struct ptap_sample *sample = &decoded->body.sample;
    uint64_t word;
    switch (field->shape) {
    case SHAPE_READ:
        ptap_read_decode(&decoded->read, cursor, attr->read_format);
        break;
    case SHAPE_CALLCHAIN:
        decode_callchain(sample, cursor);
        break;
    case SHAPE_RAW:
        sample->raw_size = cursor_u32(cursor);
        sample->raw = cursor_bytes(cursor, sample->raw_size);
        break;
    case SHAPE_BRANCHES:
        decode_branches(&decoded->branches, cursor, attr->branch_sample_type, index_when_empty);
        break;
    case SHAPE_REGS_USER:
        decode_registers(&decoded->regs_user, cursor, attr->sample_regs_user);
        break;
    case SHAPE_REGS_INTR:
        decode_registers(&decoded->regs_intr, cursor, attr->sample_regs_intr);
        break;
    case SHAPE_STACK:
        decode_stack(sample, cursor);
        break;
    case SHAPE_AUX:
        word = cursor_u64(cursor);
        sample->aux = cursor_bytes(cursor, word);
        sample->aux_size = (size_t)word;
        break;
    default:
        store_unsigned((uint8_t *)decoded + field->offset, WORD, cursor_u64(cursor));
    }
}

/* Returns the field that did not fit, or NULL. */
static const struct sample_field *decode_tail(const struct layout *layout, struct decoded *decoded,
                                              struct cursor cursor, bool index_when_empty)
{
    for (size_t i = 0; i < layout->tail_count; i++) {
        decode_sample_field(layout, decoded, layout->tail[i], &cursor, index_when_empty);
        if (unlikely(cursor.failed))
            return layout->tail[i];
    }
    /* Spare bytes are allowed, unless they may mean that an index was read where there is none. */
    return index_when_empty && cursor_left(&cursor) > 0 ? layout->tail[0] : NULL;
}

int ptap_decode_sample_tail(const struct layout *layout, struct decoded *decoded,
                            const uint8_t *bytes, size_t size, struct ptap_error *error)
{
    const struct cursor tail =
        cursor_over(bytes + layout->head_end, size - layout->head_end, false);
    /*
     * perf_output_sample() writes a hardware index after a count of 0 when the driver gave an empty
     * branch stack, but not when it gave none. Only the record's size tells the two apart.
     */
    if (unlikely(layout->attr.attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) &&
        !decode_tail(layout, decoded, tail, true))
        return 0;
    const struct sample_field *misfit = decode_tail(layout, decoded, tail, false);
    if (unlikely(misfit))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "a SAMPLE record of %zu bytes has a %s that does not fit in it", size,
                    misfit->name);
    return 0;
}
