/* Each of the batch's loops gives what decoding one record at a time does. */
#include "record/batch.h"
#undef fail
#include "support/test.h"

enum { SAMPLES = 3, CALLERS = 2, MOST_WORDS = 16, FIRST_ID = 40 };

static const uint64_t head_fields[] = {
    PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
    PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
    PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD,
};

/* No two words are equal, but for the ids. Returns the word after the sample. */
static uint64_t *write_sample(uint64_t *start, uint64_t fields, uint64_t id)
{
    static uint64_t next_value = UINT64_C(0x100000001);
    uint64_t *word = start + 1;
    for (size_t i = 0; i < COUNT_OF(head_fields); i++)
        if (fields & head_fields[i])
            *word++ = head_fields[i] & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)
                          ? id
                          : (next_value += UINT64_C(0x300000007));
    for (uint64_t i = 0; fields & PERF_SAMPLE_CALLCHAIN && i <= CALLERS; i++)
        *word++ = i == 0 ? CALLERS : ++next_value;
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                             (uint16_t)((word - start) * WORD)};
    memcpy(start, &header, sizeof header);
    return word;
}

static void check_fields(uint64_t fields, size_t events)
{
    const struct perf_event_attr attr = {
        .size = sizeof attr, .sample_period = 5, .sample_type = fields};
    struct ptap_decoder *decoder;
    assert_ok(ptap_decoder_open(&decoder, NULL, &error));
    for (size_t event = 0; event < events; event++) {
        assert_ok(ptap_decoder_add(decoder, &attr, &error));
        assert_ok(ptap_decoder_add_id(decoder, event, FIRST_ID + event, &error));
    }
    uint64_t words[SAMPLES * MOST_WORDS], *end = words;
    for (size_t i = 0; i < SAMPLES; i++)
        end = write_sample(end, fields, FIRST_ID + MIN(i, events - 1));
    struct batch batch = {0};
    ptap_batch_add_span(decoder, &batch, &(struct record_span){(uint8_t *)words, (uint8_t *)end});
    assert_int_equal(batch.count, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++) {
        const struct ptap_record *got = batch.records[i], *wanted;
        assert_ok(ptap_decoder_decode(decoder, got->bytes, got->size, &wanted, &error));
        assert_int_equal(got->event, MIN(i, events - 1));
        assert_memory_equal(got, wanted, offsetof(struct ptap_record, as));
        assert_memory_equal(got->as.sample, wanted->as.sample, offsetof(struct ptap_sample, raw));
    }
    ptap_decoder_close(decoder);
}

TEST(every_choice_of_head_fields_decodes_as_it_does_alone)
{
    for (unsigned choice = 0; choice < 2U << COUNT_OF(head_fields); choice++) {
        uint64_t fields = choice >> COUNT_OF(head_fields) ? PERF_SAMPLE_CALLCHAIN : 0;
        for (size_t i = 0; i < COUNT_OF(head_fields); i++)
            fields |= choice >> i & 1 ? head_fields[i] : 0;
        check_fields(fields, 1);
        if (fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))
            check_fields(fields, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_choice_of_head_fields_decodes_as_it_does_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
