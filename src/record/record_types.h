/* The bodies of records other than samples. One table drives decoding, encoding and visiting. */
#ifndef RECORD_RECORD_TYPES_H
#define RECORD_RECORD_TYPES_H

#include "base/bytes.h"
#include "record/decoded.h"

enum body_kind {
    BODY_END,
    /* Integers, of `wire` bytes in the record and `size` bytes in the body. */
    BODY_NUMBER,
    BODY_HEX,
    BODY_TASK_ID,
    BODY_LENGTH, /* Of a later field. */
    BODY_PADDING,
    BODY_MISC, /* A bit of the header's misc, as 0 or 1. */
    /* Pointers into the record. */
    BODY_STRING,
    BODY_BYTES, /* `wire` bytes, or else as many as its length says. */
    BODY_ADDRESSES,
    BODY_LINKS,
    BODY_READ,
};

struct body_field {
    const char *name;
    uint8_t kind;
    uint8_t wire;
    uint8_t offset, size;               /* Its member of the body. */
    uint8_t length_offset, length_size; /* The member that says how many items it has, if any. */
    uint16_t misc_bit;
};

/* Returns a body's fields up to a BODY_END, or NULL for a sample or a type with no known body. */
const struct body_field *ptap_body_fields(uint32_t type, uint16_t misc);

/* Returns an MMAP2 record's `misc`, less the flag for a build id if the record has none. */
uint16_t ptap_mmap2_misc(const struct perf_event_attr *attr, uint16_t misc, const uint8_t *bytes,
                         size_t size);

static inline uint64_t body_number(const void *body, const struct body_field *field)
{
    return load_unsigned((const uint8_t *)body + field->offset, field->size);
}

static inline const void *body_pointer(const void *body, const struct body_field *field)
{
    const void *pointer;
    memcpy(&pointer, (const uint8_t *)body + field->offset, sizeof pointer);
    return pointer;
}

/* How many items of an array count. One of a fixed size may have room for more. */
static inline uint64_t body_length(const void *body, const struct body_field *field)
{
    if (field->length_size == 0)
        return field->wire;
    return load_unsigned((const uint8_t *)body + field->length_offset, field->length_size);
}

static inline size_t body_item_size(const struct body_field *field)
{
    return field->kind == BODY_LINKS       ? sizeof(struct perf_ns_link_info)
           : field->kind == BODY_ADDRESSES ? WORD
                                           : 1;
}

#endif
