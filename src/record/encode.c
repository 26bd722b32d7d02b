/* A record to the bytes that the kernel would have written. */
#include "base/array.h"
#include "record/layout.h"
#include "record/read.h"
#include "record/record_types.h"

struct encoder {
    uint8_t *buffer;
    size_t size, capacity;
    bool full;
    const char *mismatch; /* A field that the record cannot give in the form that the attr asks. */
};

/* NULL gives zeros. */
static void put(struct encoder *encoder, const void *items, uint64_t count, size_t item_size)
{
    if (count > (encoder->capacity - encoder->size) / item_size) {
        encoder->full = true;
        return;
    }
    const size_t size = (size_t)count * item_size;
    if (size > 0 && items)
        memcpy(encoder->buffer + encoder->size, items, size);
    else if (size > 0)
        memset(encoder->buffer + encoder->size, 0, size);
    encoder->size += size;
}

static void put_unsigned(struct encoder *encoder, uint64_t value, size_t size)
{
    uint8_t bytes[WORD];
    store_unsigned(bytes, size, value);
    put(encoder, bytes, size, 1);
}

static void pad(struct encoder *encoder)
{
    put(encoder, NULL, align_up(encoder->size, WORD) - encoder->size, 1);
}

/* A length of `length_size` bytes, which takes in the padding, and then the bytes. */
static void put_sized(struct encoder *encoder, size_t length_size, const void *bytes, size_t size)
{
    put_unsigned(encoder, align_up((uint64_t)length_size + size, WORD) - length_size, length_size);
    put(encoder, bytes, size, 1);
    pad(encoder);
}

static void put_read(struct encoder *encoder, const struct ptap_read *read, uint64_t format)
{
    if (read && read->format == format)
        put(encoder, read->words, read_size(format, (size_t)read->count), 1);
    else
        encoder->mismatch = "read_format";
}

static void put_branches(struct encoder *encoder, const struct ptap_branches *branches,
                         uint64_t type)
{
    static const struct ptap_branches none = {.hw_idx = PTAP_UNKNOWN};
    branches = branches ? branches : &none;
    put_unsigned(encoder, branches->count, WORD);
    if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
        put_unsigned(encoder, branches->hw_idx, WORD);
    put(encoder, branches->entries, branches->count, (size_t)BRANCH_WORDS * WORD);
    if (type & PTAP_SAMPLE_BRANCH_COUNTERS)
        put(encoder, branches->counters, branches->count, WORD);
}

static void put_registers(struct encoder *encoder, const struct ptap_registers *registers,
                          uint64_t mask)
{
    const uint64_t abi = registers ? registers->abi : PERF_SAMPLE_REGS_ABI_NONE;
    put_unsigned(encoder, abi, WORD);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    if (registers->mask == mask) {
        put(encoder, registers->values, (uint64_t)__builtin_popcountll(mask), WORD);
        return;
    }
    for (; mask != 0; mask &= mask - 1) {
        uint64_t value = 0;
        if (ptap_registers_get(registers, (unsigned)__builtin_ctzll(mask), &value) < 0)
            encoder->mismatch = "registers";
        put_unsigned(encoder, value, WORD);
    }
}

static void put_sample_field(struct encoder *encoder, const struct ptap_record *record,
                             const struct perf_event_attr *attr, const struct sample_field *field)
{
    const struct ptap_sample *sample = record->as.sample;
    switch (field->shape) {
    case SHAPE_READ:
        put_read(encoder, sample->read, attr->read_format);
        break;
    case SHAPE_CALLCHAIN:
        put_unsigned(encoder, sample->callchain_count, WORD);
        put(encoder, sample->callchain, sample->callchain_count, WORD);
        break;
    case SHAPE_RAW:
        put_sized(encoder, sizeof(uint32_t), sample->raw, sample->raw_size);
        break;
    case SHAPE_BRANCHES:
        put_branches(encoder, sample->branches, attr->branch_sample_type);
        break;
    case SHAPE_REGS_USER:
        put_registers(encoder, sample->regs_user, attr->sample_regs_user);
        break;
    case SHAPE_REGS_INTR:
        put_registers(encoder, sample->regs_intr, attr->sample_regs_intr);
        break;
    case SHAPE_STACK:
        put_sized(encoder, WORD, sample->stack, sample->stack_size);
        if (sample->stack_size > 0)
            put_unsigned(encoder, sample->stack_size, WORD);
        break;
    case SHAPE_AUX:
        put_sized(encoder, WORD, sample->aux, sample->aux_size);
        break;
    default:
        put(encoder, field_word(record, field), 1, WORD);
    }
}

static void put_items(struct encoder *encoder, const void *body, const struct body_field *field)
{
    const uint64_t length = body_length(body, field);
    put(encoder, body_pointer(body, field), length, body_item_size(field));
    if (field->wire && length > field->wire)
        encoder->mismatch = field->name;
    else if (field->wire)
        put(encoder, NULL, field->wire - length, 1);
}

static void put_body_field(struct encoder *encoder, const void *body,
                           const struct body_field *field, uint64_t read_format)
{
    const char *text;
    switch (field->kind) {
    case BODY_MISC:
    case BODY_PADDING:
        put(encoder, NULL, field->wire, 1);
        break;
    case BODY_STRING:
        text = body_pointer(body, field);
        put(encoder, text, text ? strlen(text) + 1 : 1, 1);
        break;
    case BODY_BYTES:
    case BODY_ADDRESSES:
    case BODY_LINKS:
        put_items(encoder, body, field);
        break;
    case BODY_READ:
        put_read(encoder, body_pointer(body, field), read_format);
        break;
    default:
        put_unsigned(encoder, body_number(body, field), field->wire);
    }
}

static void put_fields(struct encoder *encoder, const struct ptap_record *record,
                       const struct perf_event_attr *attr, const struct sample_field *fields,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (attr->sample_type & fields[i].bit)
            put_sample_field(encoder, record, attr, &fields[i]);
}

int ptap_record_encode(const struct ptap_record *record, const struct perf_event_attr *attr,
                       void *buffer, size_t capacity, struct ptap_error *error)
{
    const struct body_field *field = ptap_body_fields(record->type, record->misc);
    if (!record->as.any || (!field && record->type != PERF_RECORD_SAMPLE))
        return fail_invalid(error, "cannot encode a record of type %u, which has no known body",
                            record->type);
    union attr own = {.bytes = {0}};
    memcpy(own.bytes, attr, MIN(attr_size(attr), sizeof own));

    struct encoder encoder = {.buffer = buffer, .capacity = MIN(capacity, LARGEST_RECORD)};
    put(&encoder, NULL, HEADER_SIZE, 1);
    if (field) {
        for (; field->kind != BODY_END; field++)
            put_body_field(&encoder, record->as.any, field, own.attr.read_format);
        pad(&encoder);
        if (own.attr.sample_id_all)
            put_fields(&encoder, record, &own.attr, ptap_trailer_fields, TRAILER_FIELD_COUNT);
    } else {
        put_fields(&encoder, record, &own.attr, ptap_sample_fields, SAMPLE_FIELD_COUNT);
    }

    const char *name = ptap_record_type_name(record->type);
    if (encoder.mismatch)
        return fail_invalid(error,
                            "cannot encode a %s record: its %s cannot be given as the attr asks",
                            name, encoder.mismatch);
    if (encoder.full)
        return fail(error, EMSGSIZE, PTAP_REASON_LIMIT, "a %s record does not fit in %zu bytes",
                    name, encoder.capacity);
    const struct perf_event_header header = {record->type, record->misc, (uint16_t)encoder.size};
    memcpy(buffer, &header, sizeof header);
    return (int)encoder.size;
}
