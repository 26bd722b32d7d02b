#include "decoding.h"

static void open_two_events(uint64_t id_field, uint64_t first, uint64_t second)
{
    open_decoder((struct perf_event_attr){.sample_type = id_field | first, .sample_id_all = 1});
    add_event((struct perf_event_attr){.sample_type = id_field | second, .sample_id_all = 1});
    assert_ok(ptap_decoder_add_id(decoder, 0, 100, &error));
    assert_ok(ptap_decoder_add_id(decoder, 1, 200, &error));
    assert_ok(ptap_decoder_add_id(decoder, 1, 201, &error));
}

static int decode_sample(uint64_t first, uint64_t second)
{
    wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
    WIRE_WORDS(&wire, first, second);
    return decode();
}

TEST(each_sample_is_decoded_by_its_own_attr)
{
    const uint64_t ids[] = {100, 200, 200, 201, 100, 100};
    for (int swapped = 0; swapped < 2; swapped++) {
        wire.swapped = swapped;
        open_two_events(PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TIME);
        for (size_t i = 0; i < 6; i++) {
            assert_ok(decode_sample(ids[i], 7));
            assert_int_equal(record->event, ids[i] >= 200);
            assert_int_equal(record->as.sample->ip, ids[i] >= 200 ? 0 : 7);
            assert_int_equal(record->time, ids[i] >= 200 ? 7 : 0);
        }
    }
}

TEST(a_lost_record_s_trailer_is_decoded_by_the_event_that_wrote_it)
{
    open_two_events(PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TIME);
    wire_begin(&wire, PERF_RECORD_LOST, 0);
    WIRE_WORDS(&wire, 200, 5, 1234, 200);
    assert_ok(decode());
    assert_int_equal(record->event, 1);
    assert_int_equal(record->time, 1234);
    assert_int_equal(record->as.lost->lost, 5);
}

TEST(an_unknown_id_is_an_error_only_where_the_layouts_differ)
{
    open_two_events(PERF_SAMPLE_ID, PERF_SAMPLE_IP, PERF_SAMPLE_IP);
    assert_ok(decode_sample(7, 201));
    assert_int_equal(record->event, 1);
    assert_ok(decode_sample(7, 300));
    assert_int_equal(record->event, PTAP_NO_EVENT);
    assert_int_equal(record->as.sample->ip, 7);
    assert_ok(ptap_decoder_add_id(decoder, 0, 300, &error));
    assert_ok(decode_sample(7, 300));
    assert_int_equal(record->event, 0);

    open_two_events(PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TIME);
    assert_fails(decode_sample(300, 7), EBADMSG, PTAP_REASON_MALFORMED_RECORD, "no known event");
}

TEST(a_record_is_not_copied_unless_it_is_misaligned)
{
    open_decoder((struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    assert_ok(decode_sample(1, 7));
    assert_ptr_equal(record->bytes, exact_copy);
    memmove(wire.bytes + 3, wire.bytes, wire.size);
    assert_ok(ptap_decoder_decode(decoder, wire.bytes + 3, wire.size, &record, &error));
    assert_int_equal((uintptr_t)record->as.sample->callchain % 8, 0);
    assert_int_equal(record->as.sample->callchain[0], 7);
}

TEST(a_header_must_fit_the_bytes_that_there_are)
{
    open_decoder((struct perf_event_attr){0});
    const uint16_t sizes[] = {0, 7, 24};
    for (size_t i = 0; i < 3; i++) {
        wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
        wire_u64(&wire, 0);
        memcpy(wire.bytes + 6, &sizes[i], 2);
        assert_malformed("gives its size as");
    }
    wire.size = 4;
    assert_malformed("gives its size as");
}

TEST(an_attr_that_cannot_be_decoded_is_refused)
{
    open_decoder((struct perf_event_attr){0});
    struct perf_event_attr attr = {.size = sizeof attr, .sample_type = 1ULL << 40};
    assert_fails(ptap_decoder_add(decoder, &attr, &error), EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                 "0x10000000000");
    attr.sample_type = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
    assert_fails(ptap_decoder_add(decoder, &attr, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "weight");
    assert_fails(ptap_decoder_add_id(decoder, 1, 1, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "no event 1");
}

static int stop_at_once(const struct ptap_field *field, void *visits)
{
    (void)field;
    ++*(int *)visits;
    return 42;
}

TEST(a_visitor_can_end_the_walk)
{
    open_decoder((struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME});
    assert_ok(decode_sample(1, 2));
    int visits = 0;
    assert_int_equal(ptap_record_visit(record, stop_at_once, &visits), 42);
    assert_int_equal(visits, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(each_sample_is_decoded_by_its_own_attr),
        DECODING_TEST(a_lost_record_s_trailer_is_decoded_by_the_event_that_wrote_it),
        DECODING_TEST(an_unknown_id_is_an_error_only_where_the_layouts_differ),
        DECODING_TEST(a_record_is_not_copied_unless_it_is_misaligned),
        DECODING_TEST(a_header_must_fit_the_bytes_that_there_are),
        DECODING_TEST(an_attr_that_cannot_be_decoded_is_refused),
        DECODING_TEST(a_visitor_can_end_the_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
