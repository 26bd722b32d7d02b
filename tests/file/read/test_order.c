#include "base/map.h"
#include "file/read/reader.h"
#undef fail
#include "file/reading.h"
#include "support/work.h"

#include <stdio.h>
#include <sys/stat.h>

/* Reads to the end, and returns the most blocks that were held. `ip` is each sample's place. */
static size_t assert_sorted(struct ptap_reader *reader, size_t expected)
{
    uint64_t time = 0, ip = 0, sum = 0;
    size_t count = 0, blocks = 0;
    for (const struct ptap_record *record; (record = next_sample(reader)); count++) {
        require(record->time > time || (record->time == time && record->as.sample->ip > ip));
        time = record->time;
        sum += ip = record->as.sample->ip;
        blocks = MAX(blocks, reader->pool.used + reader->order.spill.pool.used);
    }
    assert_int_equal(count, expected);
    assert_int_equal(sum, (uint64_t)expected * (expected - 1) / 2);
    assert_null(ptap_reader_note(reader, 0));
    return blocks;
}

static struct ptap_reader *open_with_memory(const char *path, uint32_t memory)
{
    const struct ptap_reader_options options = {
        .size = sizeof options, .flags = PTAP_READER_TIME_ORDER, .order_memory = memory};
    struct ptap_reader *reader;
    assert_ok(ptap_reader_open(&reader, path, &options, &error));
    return reader;
}

TEST(a_record_from_one_cpu_precedes_later_samples_that_were_stored_first)
{
    struct plan plan = {0};
    make_sample(&plan.data, 0, 20);
    make_round(&plan.data);
    make_comm(&plan.data, "early", 10);
    make_comm(&plan.data, "made up", 0);
    save_plan("data", &plan);
    struct ptap_reader *reader = open_reader("data", PTAP_READER_TIME_ORDER);
    const uint64_t times[] = {0, 0, 10, 20};
    const struct ptap_record *record;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        assert_int_equal(ptap_reader_next(reader, &record, &error), 1);
        assert_int_equal(record->time, times[i]);
    }
    assert_int_equal(ptap_reader_next(reader, &record, &error), 0);
    close_reader(reader);
}

TEST(round_markers_keep_little_held_back_in_any_form)
{
    enum { ROUNDS = 100, CPUS = 4, EACH = 500 };
    for (unsigned form = 0; form < 4; form++) {
        struct plan plan = {.pipe = form & 1, .data.swapped = form == 3};
        struct made records = {.swapped = form == 3};
        uint64_t count = 0;
        /* Each CPU's part of a round overlaps the others', and the next round. */
        for (uint64_t round = 0; round < ROUNDS; round++) {
            for (uint64_t i = 0; i < (uint64_t)CPUS * EACH; i++)
                make_sample(&records, count++, 1 + round * EACH + i % EACH + i / EACH * 100);
            make_round(&records);
        }
        if (form & 2)
            make_compressed(&plan.data, PTAP_RECORD_COMPRESSED2, &records, 5000);
        else
            put_bytes(&plan.data.bytes, records.bytes.items, records.bytes.count);
        made_free(&records);
        save_plan("data", &plan);
        struct ptap_reader *reader =
            (form & 1 ? open_piped : open_reader)("data", PTAP_READER_TIME_ORDER);
        assert_in_range(assert_sorted(reader, (size_t)count), 1, 4);
        close_reader(reader);
    }
}

/* Two CPUs, one after the other, with each time on both. */
static void save_two_halves(size_t count)
{
    struct plan plan = {0};
    for (size_t i = 0; i < count; i++)
        make_sample(&plan.data, i, 1 + i % (count / 2));
    save_plan("data", &plan);
}

TEST(without_markers_the_order_is_exact_within_the_memory_given)
{
    enum { COUNT = 200000 };
    const size_t descriptors = count_open_descriptors();
    save_two_halves(COUNT);
    struct ptap_reader *reader = open_with_memory("data", 8 * BLOCK_SIZE);
    assert_in_range(assert_sorted(reader, COUNT), 1, 16);
    close_reader(reader);
    assert_int_equal(count_open_descriptors(), descriptors);
}

TEST(random_times_are_merged_over_several_levels)
{
    enum { COUNT = 500000 };
    struct plan plan = {0};
    for (size_t i = 0; i < COUNT; i++)
        make_sample(&plan.data, i, 1 + hash_mix(i) % 5000);
    save_plan("data", &plan);
    const uint32_t memories[] = {1, 0}; /* The default meets the limit on runs first. */
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        struct ptap_reader *reader = open_with_memory("data", memories[i]);
        assert_in_range(assert_sorted(reader, COUNT), 1, memories[i] ? 20 : 100);
        close_reader(reader);
    }
}

static void save_compressed(struct made *records)
{
    struct plan plan = {0};
    make_compressed(&plan.data, PTAP_RECORD_COMPRESSED, records, 60000);
    made_free(records);
    save_plan("data", &plan);
}

TEST(compressed_records_stay_compressed_while_they_wait_on_disk)
{
    enum { COUNT = 20000, PADDING = 2000 };
    struct made records = {0}, sample = {0};
    for (size_t i = 0; i < COUNT; i++) {
        sample.bytes.count = 0;
        make_sample(&sample, i, 1 + hash_mix(i) % 5000);
        make_header(&records, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE + PADDING);
        put_bytes(&records.bytes, sample.bytes.items + 8, MADE_SAMPLE_SIZE - 8);
        put_bytes(&records.bytes, NULL, PADDING);
    }
    made_free(&sample);
    save_compressed(&records);
    struct ptap_reader *reader = open_with_memory("data", 1);
    assert_sorted(reader, COUNT);
    close_reader(reader);

    reader = open_with_memory("data", 1);
    require(next_sample(reader));
    assert_in_range(reader->order.spill.size, COUNT, COUNT * PADDING / 50);
    close_reader(reader);
}

/* Noise that repeats too far apart for a piece of a temporary file to gain by it. */
TEST(a_recording_that_would_swell_on_disk_is_refused)
{
    enum { COUNT = 1700, WORDS = 7000, KINDS = 3 };
    struct made records = {0};
    for (size_t i = 0; i < COUNT; i++) {
        make_header(&records, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE + WORDS * sizeof(uint64_t));
        make(&records, "qqqq", (uint64_t)MADE_FIRST_ID, (uint64_t)i, (uint64_t)0, (uint64_t)i + 1);
        for (size_t word = 0; word < WORDS; word++)
            put_u64(&records.bytes, hash_mix(i % KINDS * WORDS + word));
    }
    save_compressed(&records);
    struct ptap_reader *reader = open_with_memory("data", 1);
    const struct ptap_record *record;
    assert_fails(ptap_reader_next(reader, &record, &error), E2BIG, PTAP_REASON_LIMIT,
                 "over 16 times its size on disk");
    close_reader(reader);
}

TEST(the_files_of_a_directory_are_merged_whatever_their_markers)
{
    enum { PARTS = 3, EACH = 1000 };
    require(mkdir("folder", 0700) == 0);
    struct plan plan = {0};
    make_round(&plan.data);
    save_plan("folder/data", &plan);
    for (size_t part = 0; part < PARTS; part++) {
        struct made records = {0};
        for (size_t i = 0; i < EACH; i++) {
            make_sample(&records, part * EACH + i, 1 + i);
            make_round(&records);
        }
        char path[32];
        snprintf(path, sizeof path, "folder/data.%zu", part);
        save_bytes(path, records.bytes.items, records.bytes.count);
        made_free(&records);
    }
    struct ptap_reader *reader = open_reader("folder", PTAP_READER_TIME_ORDER);
    assert_sorted(reader, (size_t)PARTS * EACH);
    close_reader(reader);
}

TEST(a_record_that_breaks_the_promise_of_the_markers_is_given_and_noted)
{
    struct plan plan = {0};
    make_sample(&plan.data, 0, 20);
    make_round(&plan.data);
    make_round(&plan.data);
    make_sample(&plan.data, 1, 10);
    const size_t size = save_plan("data", &plan);
    struct ptap_reader *reader = open_reader("data", PTAP_READER_TIME_ORDER);
    assert_int_equal(count_numbered_samples(reader), 2);
    assert_int_equal(ptap_reader_note(reader, 0)->reason, PTAP_REASON_OUT_OF_ORDER);
    assert_int_equal(ptap_reader_note(reader, 0)->offset, size - MADE_SAMPLE_SIZE);
    close_reader(reader);
}

TEST(having_no_folder_for_temporary_files_is_explained)
{
    save_two_halves(100000);
    struct ptap_reader *reader = open_with_memory("data", 1);
    const struct ptap_record *record;
    setenv("TMPDIR", "missing", 1);
    assert_fails(ptap_reader_next(reader, &record, &error), ENOENT, PTAP_REASON_SYSTEM, "TMPDIR");
    setenv("TMPDIR", ".", 1);
    close_reader(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_from_one_cpu_precedes_later_samples_that_were_stored_first),
        cmocka_unit_test(round_markers_keep_little_held_back_in_any_form),
        cmocka_unit_test(without_markers_the_order_is_exact_within_the_memory_given),
        cmocka_unit_test(random_times_are_merged_over_several_levels),
        cmocka_unit_test(compressed_records_stay_compressed_while_they_wait_on_disk),
        cmocka_unit_test(a_recording_that_would_swell_on_disk_is_refused),
        cmocka_unit_test(the_files_of_a_directory_are_merged_whatever_their_markers),
        cmocka_unit_test(a_record_that_breaks_the_promise_of_the_markers_is_given_and_noted),
        cmocka_unit_test(having_no_folder_for_temporary_files_is_explained),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
