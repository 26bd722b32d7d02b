/* Cut, unfinished and damaged recordings. */
#include "file/reading.h"

#include <unistd.h>

enum { DATA_OFFSET = 104 + 8 + 144, SAMPLES = 20 };

static struct made numbered_recording(struct plan plan, size_t count)
{
    for (size_t i = 0; i < count; i++)
        make_sample(&plan.data, i, 1000 + i);
    return make_recording(&plan);
}

static struct ptap_reader *open_made(struct made *made)
{
    save_bytes("data", made->bytes.items, made->bytes.count);
    made_free(made);
    return open_reader("data", 0);
}

static size_t count_samples(struct ptap_reader *reader)
{
    size_t count = 0;
    while (next_sample(reader))
        count++;
    return count;
}

TEST(a_file_cut_anywhere_gives_its_whole_records_and_the_offset)
{
    struct made whole = numbered_recording((struct plan){0}, SAMPLES);
    for (size_t size = 8; size < whole.bytes.count; size++) {
        save_bytes("data", whole.bytes.items, size);
        struct ptap_reader *reader;
        if (size < DATA_OFFSET) {
            assert_fails(ptap_reader_open(&reader, "data", NULL, &error), EBADMSG,
                         PTAP_REASON_DAMAGED_FILE, "cut short");
            continue;
        }
        reader = open_reader("data", size % 2 ? PTAP_READER_TIME_ORDER : 0);
        const size_t count = (size - DATA_OFFSET) / MADE_SAMPLE_SIZE;
        assert_int_equal(count_numbered_samples(reader), count);
        assert_damage(reader, DATA_OFFSET + count * MADE_SAMPLE_SIZE, "cut short");
        close_reader(reader);
    }
    made_free(&whole);
}

TEST(a_file_cut_within_its_features_gives_every_record)
{
    struct plan plan = {0};
    plan_features(&plan);
    struct made whole = numbered_recording(plan, SAMPLES);
    const size_t end_of_data = 104 + 2 * (8 + 144) + SAMPLES * MADE_SAMPLE_SIZE;
    for (size_t size = end_of_data; size < whole.bytes.count; size += 7) {
        save_bytes("data", whole.bytes.items, size);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_int_equal(count_numbered_samples(reader), SAMPLES);
        assert_contains(ptap_reader_note(reader, 0)->message, "features are cut off");
        close_reader(reader);
    }
    made_free(&whole);
}

TEST(an_unfinished_file_is_read_to_its_end)
{
    struct plan plan = {.unfinished = true};
    make(&plan.features[PTAP_FEATURE_HOSTNAME], "s", "never written");
    struct made made = numbered_recording(plan, SAMPLES);
    const size_t size = made.bytes.count;
    struct ptap_reader *reader = open_made(&made);
    assert_int_equal(count_numbered_samples(reader), SAMPLES);
    assert_damage(reader, size, "never finished");
    close_reader(reader);
}

TEST(a_finished_file_may_have_no_records)
{
    struct plan plan = {0};
    plan_features(&plan);
    struct made made = make_recording(&plan);
    struct ptap_reader *reader = open_made(&made);
    assert_null(next_sample(reader));
    assert_planned_features(reader);
    close_reader(reader);
}

TEST(records_after_a_damaged_stretch_are_recovered)
{
    enum { START = DATA_OFFSET + 5 * MADE_SAMPLE_SIZE };
    const int fillers[] = {0, 0xff, 'x'};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        struct made made = numbered_recording((struct plan){0}, SAMPLES);
        memset(made.bytes.items + START, fillers[i], 2 * MADE_SAMPLE_SIZE + 12);
        struct ptap_reader *reader = open_made(&made);
        assert_int_equal(count_samples(reader), SAMPLES - 3);
        assert_damage(reader, START, "120 bytes are not records");
        close_reader(reader);
    }
}

TEST(malformed_records_are_skipped_and_many_are_counted)
{
    for (uint32_t flags = 0; flags <= PTAP_READER_TIME_ORDER; flags++) {
        struct plan plan = {0};
        for (size_t i = 0; i < SAMPLES; i++) {
            make_sample(&plan.data, i, 1000 + i);
            make_header(&plan.data, PERF_RECORD_SAMPLE, 8);
        }
        save_plan("data", &plan);
        struct ptap_reader *reader = open_reader("data", flags);
        assert_int_equal(count_numbered_samples(reader), SAMPLES);
        assert_int_equal(ptap_reader_note(reader, 1)->offset,
                         DATA_OFFSET + 2 * MADE_SAMPLE_SIZE + 8);
        assert_contains(ptap_reader_note(reader, 10)->message, "in 10 more places");
        close_reader(reader);
    }
}

TEST(no_length_in_the_header_causes_a_large_allocation_or_a_crash)
{
    struct plan plan = {0};
    plan_features(&plan);
    struct made whole = numbered_recording(plan, 1);
    const uint64_t values[] = {0, INT32_MAX, UINT64_C(1) << 40, UINT64_MAX};
    for (size_t at = 8; at + 8 <= whole.bytes.count; at += 4) {
        const uint64_t kept = load_u64(whole.bytes.items + at);
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            store_unsigned(whole.bytes.items + at, 8, values[i]);
            save_bytes("data", whole.bytes.items, whole.bytes.count);
            struct ptap_reader *reader;
            if (ptap_reader_open(&reader, "data", NULL, &error) == 0)
                assert_in_range(count_samples(reader), 0, 1);
            else
                assert_true(error.reason != PTAP_REASON_NO_MEMORY &&
                            error.reason != PTAP_REASON_LIMIT);
            ptap_reader_close(reader);
        }
        store_unsigned(whole.bytes.items + at, 8, kept);
    }
    made_free(&whole);
}

TEST(a_payload_that_is_cut_short_is_noted)
{
    struct plan plan = {.unfinished = true, .pipe = true};
    make_auxtrace(&plan.data, 600000);
    struct made made = make_recording(&plan);
    made.bytes.count--;
    struct ptap_reader *reader = open_made(&made);
    assert_null(next_sample(reader));
    assert_damage(reader, 16 + 8 + 128 + 8, "cut short");
    close_reader(reader);
}

TEST(damaged_compressed_data_leaves_the_other_records)
{
    struct plan plan = {0};
    make_sample(&plan.data, 0, 1);
    make_header(&plan.data, PTAP_RECORD_COMPRESSED, 24);
    put_bytes(&plan.data.bytes, "this is not zstd", 16);
    make_sample(&plan.data, 1, 2);
    struct made made = make_recording(&plan);
    struct ptap_reader *reader = open_made(&made);
    assert_int_equal(count_numbered_samples(reader), 2);
    assert_damage(reader, DATA_OFFSET + MADE_SAMPLE_SIZE, "compressed data is damaged");
    close_reader(reader);
}

TEST(a_decompression_bomb_is_refused)
{
    struct plan plan = {0};
    make_bomb(&plan.data, 21);
    struct made made = make_recording(&plan);
    struct ptap_reader *reader = open_made(&made);
    const struct ptap_record *record;
    while (ptap_reader_next(reader, &record, NULL) > 0)
        continue;
    assert_fails(ptap_reader_next(reader, &record, &error), E2BIG, PTAP_REASON_LIMIT, "expands");
    close_reader(reader);
}

TEST(a_file_that_shrinks_while_it_is_read_ends_with_a_note)
{
    enum { KEPT = 20000 };
    struct made made = numbered_recording((struct plan){0}, 50000);
    struct ptap_reader *reader = open_made(&made);
    assert_non_null(next_sample(reader));
    require(truncate("data", DATA_OFFSET + KEPT * MADE_SAMPLE_SIZE) == 0);
    assert_int_equal(count_samples(reader), KEPT - 1);
    assert_damage(reader, DATA_OFFSET + KEPT * MADE_SAMPLE_SIZE, "cut short");
    close_reader(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_records_and_the_offset),
        cmocka_unit_test(a_file_cut_within_its_features_gives_every_record),
        cmocka_unit_test(an_unfinished_file_is_read_to_its_end),
        cmocka_unit_test(a_finished_file_may_have_no_records),
        cmocka_unit_test(records_after_a_damaged_stretch_are_recovered),
        cmocka_unit_test(malformed_records_are_skipped_and_many_are_counted),
        cmocka_unit_test(no_length_in_the_header_causes_a_large_allocation_or_a_crash),
        cmocka_unit_test(a_payload_that_is_cut_short_is_noted),
        cmocka_unit_test(damaged_compressed_data_leaves_the_other_records),
        cmocka_unit_test(a_decompression_bomb_is_refused),
        cmocka_unit_test(a_file_that_shrinks_while_it_is_read_ends_with_a_note),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
