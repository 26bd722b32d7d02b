#include "record/swap.h"
#include "record/read.h"
#include "record/record_types.h"

struct swapper {
    struct cursor cursor; /* Over the foreign record. */
    const uint8_t *foreign;
    uint8_t *native; /* Starts as a plain copy, so bytes that have no order need no work. */
};

static uint8_t *native_place(const struct swapper *swapper)
{
    return swapper->native + (swapper->cursor.at - swapper->foreign);
}

static uint64_t turn(struct swapper *swapper, size_t size)
{
    uint8_t *place = native_place(swapper);
    const uint64_t value = cursor_unsigned(&swapper->cursor, size);
    if (!swapper->cursor.failed)
        store_unsigned(place, size, value);
    return value;
}

static void turn_words(struct swapper *swapper, uint64_t count, size_t words_each)
{
    for (uint64_t i = 0; i < count && !swapper->cursor.failed; i++)
        for (size_t word = 0; word < words_each; word++)
            turn(swapper, WORD);
}

static void turn_read(struct swapper *swapper, uint64_t format)
{
    const uint64_t first = turn(swapper, WORD);
    turn_words(swapper, read_time_words(format), 1);
    if (format & PERF_FORMAT_GROUP)
        turn_words(swapper, first, read_value_words(format));
    else
        turn_words(swapper, read_value_words(format) - 1, 1);
}

/* The other byte order also lays out bit fields from the other end of their word. */
static void turn_branch_flags(struct swapper *swapper)
{
    uint8_t *place = native_place(swapper);
    const uint64_t foreign = cursor_u64(&swapper->cursor);
    uint64_t native = 0;
    for (size_t i = 0; i < BRANCH_FLAG_COUNT; i++) {
        const struct bit_range range = ptap_branch_flags[i];
        const unsigned shift = bit_field_shift(WORD, range.first, range.width);
        native |= (foreign >> (64 - shift - range.width) & low_bits(range.width)) << shift;
    }
    if (!swapper->cursor.failed)
        store_unsigned(place, WORD, native);
}

static void turn_branches(struct swapper *swapper, uint64_t type, bool index_when_empty)
{
    const uint64_t count = turn(swapper, WORD);
    if ((type & PERF_SAMPLE_BRANCH_HW_INDEX) && (count > 0 || index_when_empty))
        turn(swapper, WORD);
    for (uint64_t i = 0; i < count && !swapper->cursor.failed; i++) {
        turn_words(swapper, BRANCH_WORDS - 1, 1);
        turn_branch_flags(swapper);
    }
    if (type & PTAP_SAMPLE_BRANCH_COUNTERS)
        turn_words(swapper, count, 1);
}

static void turn_registers(struct swapper *swapper, uint64_t mask)
{
    if (turn(swapper, WORD) != PERF_SAMPLE_REGS_ABI_NONE)
        turn_words(swapper, (uint64_t)__builtin_popcountll(mask), 1);
}

/* Turns a length of `size` bytes, and steps over the bytes that it counts. */
static uint64_t turn_sized(struct swapper *swapper, size_t size)
{
    const uint64_t length = turn(swapper, size);
    cursor_bytes(&swapper->cursor, length);
    return length;
}

static void turn_fields(struct swapper *swapper, const struct perf_event_attr *attr,
                        const struct sample_field *fields, size_t count, bool index_when_empty)
{
    for (const struct sample_field *field = fields; field < fields + count; field++) {
        if (!(attr->sample_type & field->bit))
            continue;
        switch (field->shape) {
        case SHAPE_TASK:
        case SHAPE_CPU:
            turn(swapper, sizeof(uint32_t));
            turn(swapper, sizeof(uint32_t));
            break;
        case SHAPE_READ:
            turn_read(swapper, attr->read_format);
            break;
        case SHAPE_CALLCHAIN:
            turn_words(swapper, turn(swapper, WORD), 1);
            break;
        case SHAPE_RAW:
            turn_sized(swapper, sizeof(uint32_t));
            break;
        case SHAPE_BRANCHES:
            turn_branches(swapper, attr->branch_sample_type, index_when_empty);
            break;
        case SHAPE_REGS_USER:
            turn_registers(swapper, attr->sample_regs_user);
            break;
        case SHAPE_REGS_INTR:
            turn_registers(swapper, attr->sample_regs_intr);
            break;
        case SHAPE_STACK:
            if (turn_sized(swapper, WORD) != 0)
                turn(swapper, WORD);
            break;
        case SHAPE_AUX:
            turn_sized(swapper, WORD);
            break;
        default:
            turn(swapper, WORD);
        }
    }
}

/* Tries both readings of an empty branch stack, as ptap_decode_sample_tail() explains. */
static void turn_sample(const struct swapper *start, const struct perf_event_attr *attr)
{
    struct swapper swapper = *start;
    turn_fields(&swapper, attr, ptap_sample_fields, SAMPLE_FIELD_COUNT, true);
    if (swapper.cursor.failed || cursor_left(&swapper.cursor) > 0) {
        swapper = *start;
        memcpy(native_place(&swapper), swapper.cursor.at, cursor_left(&swapper.cursor));
        turn_fields(&swapper, attr, ptap_sample_fields, SAMPLE_FIELD_COUNT, false);
    }
}

static void turn_body(struct swapper *swapper, const struct body_field *field, uint64_t read_format)
{
    uint64_t length = 0;
    for (; field && field->kind != BODY_END; field++) {
        switch (field->kind) {
        case BODY_MISC:
        case BODY_STRING: /* No integer follows a string, or bytes of no fixed size. */
        case BODY_PADDING:
        case BODY_BYTES:
            cursor_bytes(&swapper->cursor, field->wire);
            break;
        case BODY_ADDRESSES:
        case BODY_LINKS:
            turn_words(swapper, length, body_item_size(field) / WORD);
            break;
        case BODY_READ:
            turn_read(swapper, read_format);
            break;
        default:
            length = turn(swapper, field->wire);
        }
    }
}

void ptap_swap_record(const struct layout *layout, const uint8_t *foreign, uint8_t *native,
                      size_t size)
{
    const struct perf_event_attr *attr = &layout->attr.attr;
    struct swapper swapper = {cursor_over(foreign, size, true), foreign, native};
    memcpy(native, foreign, size);
    const uint32_t type = (uint32_t)turn(&swapper, sizeof(uint32_t));
    uint16_t misc = (uint16_t)turn(&swapper, sizeof(uint16_t));
    turn(&swapper, sizeof(uint16_t));

    if (type == PERF_RECORD_MMAP2)
        misc = ptap_mmap2_misc(attr, misc, foreign, size);
    const size_t trailer_size = (size_t)layout->trailer_words * WORD;
    if (type == PERF_RECORD_SAMPLE) {
        turn_sample(&swapper, attr);
    } else if (type < FIRST_FILE_TYPE && trailer_size <= cursor_left(&swapper.cursor)) {
        swapper.cursor.end -= trailer_size;
        turn_body(&swapper, ptap_body_fields(type, misc), attr->read_format);
        swapper.cursor = cursor_over(swapper.cursor.end, trailer_size, true);
        turn_fields(&swapper, attr, ptap_trailer_fields, TRAILER_FIELD_COUNT, false);
    }
}
