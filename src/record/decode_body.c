/* Records other than samples: a body by its table, then the sample_id trailer. */
#include "record/layout.h"
#include "record/read.h"
#include "record/record_types.h"

static const void *decode_items(const void *body, const struct body_field *field,
                                struct cursor *cursor)
{
    const uint64_t length = body_length(body, field);
    if (field->kind != BODY_BYTES)
        return cursor_words(cursor, length, body_item_size(field));
    if (field->wire && length > field->wire)
        cursor_fail(cursor);
    return cursor_bytes(cursor, field->wire ? field->wire : length);
}

static void decode_field(struct decoded *decoded, const struct body_field *field,
                         struct cursor *cursor, uint64_t read_format)
{
    uint8_t *member = (uint8_t *)&decoded->body + field->offset;
    const void *pointer;
    switch (field->kind) {
    case BODY_PADDING:
        cursor_bytes(cursor, field->wire);
        return;
    case BODY_MISC:
        store_unsigned(member, field->size, (decoded->record.misc & field->misc_bit) != 0);
        return;
    case BODY_STRING:
        pointer = cursor_string(cursor);
        break;
    case BODY_BYTES:
    case BODY_ADDRESSES:
    case BODY_LINKS:
        pointer = decode_items(&decoded->body, field, cursor);
        break;
    case BODY_READ:
        ptap_read_decode(&decoded->read, cursor, read_format);
        pointer = &decoded->read;
        break;
    default:
        store_unsigned(member, field->size, cursor_unsigned(cursor, field->wire));
        return;
    }
    memcpy(member, &pointer, sizeof pointer);
}

static void decode_trailer(struct decoded *decoded, uint64_t sample_type, const uint8_t *at)
{
    for (size_t i = 0; i < TRAILER_FIELD_COUNT; i++) {
        const struct sample_field *field = &ptap_trailer_fields[i];
        if (sample_type & field->bit) {
            memcpy((uint8_t *)decoded + field->offset, at, WORD);
            decoded->record.fields |= field->bit;
            at += WORD;
        }
    }
}

static int fail_misfit(const struct ptap_record *record, const char *part, struct ptap_error *error)
{
    return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                "a %s record of %u bytes has a %s that does not fit in it",
                ptap_record_type_name(record->type), record->size, part);
}

int ptap_decode_body(const struct layout *layout, struct decoded *decoded, const uint8_t *bytes,
                     struct ptap_error *error)
{
    struct ptap_record *record = &decoded->record;
    *record = (struct ptap_record){.bytes = bytes, .event = PTAP_NO_EVENT};
    memcpy(record, bytes, HEADER_SIZE);
    if (record->type >= FIRST_FILE_TYPE)
        return 0;

    if (record->type == PERF_RECORD_MMAP2)
        record->misc = ptap_mmap2_misc(&layout->attr.attr, record->misc, bytes, record->size);
    const struct body_field *field = ptap_body_fields(record->type, record->misc);
    const size_t trailer_size = (size_t)layout->trailer_words * WORD;
    if (record->size < HEADER_SIZE + trailer_size)
        return field ? fail_misfit(record, "sample_id", error) : 0;
    record->attr = layout->decoded.record.attr;
    record->event = layout->decoded.record.event;
    if (trailer_size > 0)
        decode_trailer(decoded, layout->attr.attr.sample_type, bytes + record->size - trailer_size);
    if (!field)
        return 0;

    memset(&decoded->body, 0, sizeof decoded->body);
    record->as.any = record->body.any = &decoded->body;
    struct cursor cursor =
        cursor_over(bytes + HEADER_SIZE, record->size - HEADER_SIZE - trailer_size, false);
    for (; field->kind != BODY_END; field++) {
        decode_field(decoded, field, &cursor, layout->attr.attr.read_format);
        if (cursor.failed)
            return fail_misfit(record, field->name, error);
    }
    return 0;
}
