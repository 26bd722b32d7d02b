/* Two attrs and then records, which are decoded, walked, copied and encoded again. */
#include "base/attr.h"
#include "base/cursor.h"
#include "fuzz.h"
#include "record/sample_fields.h"
#include "support/wire.h"

#include <perftap/decoder.h>
#include <stdlib.h>

enum { EVENTS = 2 };

static int touch_field(const struct ptap_field *field, void *sum)
{
    for (size_t i = 0; i < field->size; i++)
        *(uint64_t *)sum += ((const uint8_t *)field->data)[i];
    *(uint64_t *)sum += field->value;
    return 0;
}

static uint64_t checksum(const struct ptap_record *record)
{
    uint64_t sum = 0;
    ptap_record_visit(record, touch_field, &sum);
    return sum;
}

static void use(const struct ptap_record *record)
{
    static uint8_t encoded[LARGEST_RECORD];
    const struct ptap_record *copy;
    if (ptap_record_copy(record, &copy, NULL) < 0 || checksum(copy) != checksum(record))
        abort();
    if (record->attr)
        ptap_record_encode(copy, record->attr, encoded, sizeof encoded, NULL);
    ptap_record_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, false);
    const uint64_t switches = cursor_u64(&input);
    const struct ptap_decoder_options options = {sizeof options, switches & PTAP_DECODER_SWAPPED};
    struct ptap_decoder *decoder;
    struct ptap_error error;
    if (ptap_decoder_open(&decoder, &options, &error) < 0)
        abort();
    for (size_t i = 0; i < EVENTS; i++) {
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .sample_id_all = (switches & 2U << i) != 0};
        attr.sample_type = cursor_u32(&input) & KNOWN_SAMPLE_FIELDS;
        attr.read_format = cursor_u32(&input);
        attr.branch_sample_type = cursor_u32(&input);
        attr.sample_regs_user = cursor_u16(&input);
        attr.sample_regs_intr = cursor_u16(&input);
        if (!(switches & 8U << i) && ptap_decoder_add(decoder, &attr, &error) >= 0)
            ptap_decoder_add_id(decoder, i, i + 1, &error);
    }
    const struct ptap_record *record;
    while (ptap_decoder_decode(decoder, input.at, cursor_left(&input), &record, &error) == 0) {
        use(record);
        cursor_bytes(&input, record->size);
    }
    ptap_decoder_close(decoder);
    return 0;
}

void fuzz_make_seeds(void)
{
    enum { TYPES = 24, WORDS = 60, BOTH_TRAILERS = 6 };
    static struct wire wire;
    static struct {
        uint64_t switches;
        uint32_t attrs[EVENTS][4];
        uint8_t record[(WORDS + 1) * WORD];
    } seed = {.attrs = {{KNOWN_SAMPLE_FIELDS - PERF_SAMPLE_WEIGHT_STRUCT, 31, 0xa0000, 0x30003},
                        {PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CALLCHAIN}}};
    for (uint32_t i = 0; i < 2 * TYPES; i++) {
        wire.swapped = i % 2;
        wire_begin(&wire, i / 2, 0);
        for (size_t word = 0; word < WORDS; word++)
            wire_u64(&wire, word == 0 || word == WORDS - 1);
        seed.switches = BOTH_TRAILERS | wire.swapped;
        memcpy(seed.record, wire.bytes, sizeof seed.record);
        fuzz_add_seed(&seed, sizeof seed);
    }
}
