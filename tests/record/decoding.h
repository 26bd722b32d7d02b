/* What the tests of records share. */
#ifndef RECORD_DECODING_H
#define RECORD_DECODING_H

#include "support/test.h"
#include "support/wire.h"

#include <inttypes.h>
#include <stdio.h>

static struct wire wire;
static struct ptap_decoder *decoder;
static const struct ptap_record *record;
static void *exact_copy;

static int close_decoder(void **state)
{
    (void)state;
    ptap_decoder_close(decoder);
    free(exact_copy);
    exact_copy = decoder = NULL;
    wire.swapped = false;
    return 0;
}

#define DECODING_TEST(name) cmocka_unit_test_teardown(name, close_decoder)

static inline void add_event(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    assert_ok(ptap_decoder_add(decoder, &attr, &error));
}

static inline void open_decoder(struct perf_event_attr attr)
{
    const struct ptap_decoder_options options = {sizeof options,
                                                 wire.swapped ? PTAP_DECODER_SWAPPED : 0};
    ptap_decoder_close(decoder);
    assert_ok(ptap_decoder_open(&decoder, &options, &error));
    add_event(attr);
}

/* From a copy of the exact size, so that a sanitizer sees any read past the record. */
static inline int decode(void)
{
    free(exact_copy);
    require((exact_copy = malloc(wire.size)));
    memcpy(exact_copy, wire.bytes, wire.size);
    return ptap_decoder_decode(decoder, exact_copy, wire.size, &record, &error);
}

#define assert_malformed(part) assert_fails(decode(), EBADMSG, PTAP_REASON_MALFORMED_RECORD, part)

static inline int describe_field(const struct ptap_field *field, void *stream)
{
    if (field->name)
        fprintf(stream, "%s=", field->name);
    if (field->kind >= PTAP_FIELD_LIST)
        fputc("[]{}"[field->kind - PTAP_FIELD_LIST], stream);
    else if (field->kind == PTAP_FIELD_TEXT)
        fprintf(stream, "'%.*s'", (int)field->size, (const char *)field->data);
    else if (field->kind == PTAP_FIELD_BYTES)
        fprintf(stream, "<%.*s>", (int)field->size, field->size ? (const char *)field->data : "");
    else
        fprintf(stream, field->kind == PTAP_FIELD_HEX ? "%#" PRIx64 : "%" PRId64, field->value);
    fputc(' ', stream);
    return 0;
}

/* The record's fields as text, until the next call. */
static inline const char *describe(const struct ptap_record *described)
{
    static char text[4096];
    text[0] = '\0';
    FILE *stream = fmemopen(text, sizeof text, "w");
    require(stream);
    assert_int_equal(ptap_record_visit(described, describe_field, stream), 0);
    fclose(stream);
    return text;
}

#endif
