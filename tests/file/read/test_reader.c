#include "file/reading.h"
#include "support/work.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_samples(struct made *made, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        make_sample(made, i, 1000 + i);
}

TEST(reads_both_modes_and_byte_orders_from_files_and_pipes)
{
    for (unsigned form = 0; form < 16; form++) {
        struct plan plan = {.pipe = form & 1, .data.swapped = form & 2};
        plan.magic = form & 4 ? "PERFFILE" : NULL;
        plan_features(&plan);
        make_comm(&plan.data, "name", 5);
        add_samples(&plan.data, 0, 10000);
        save_plan("data", &plan);
        struct ptap_reader *reader = (form & 8 ? open_piped : open_reader)("data", 0);
        assert_planned_features(reader);
        assert_int_equal(ptap_reader_metadata(reader)->flags,
                         (form & 1 ? PTAP_RECORDING_PIPE : 0) |
                             (form & 2 ? PTAP_RECORDING_SWAPPED : 0));
        assert_int_equal(count_numbered_samples(reader), 10000);
        assert_null(ptap_reader_note(reader, 0));
        close_reader(reader);
    }
}

TEST(finds_the_features_of_a_32_bit_big_endian_machine)
{
    struct plan plan = {.data.swapped = !HOST_IS_BIG_ENDIAN, .short_longs = true};
    plan_features(&plan);
    add_samples(&plan.data, 0, 1);
    save_plan("data", &plan);
    struct ptap_reader *reader = open_reader("data", 0);
    assert_planned_features(reader);
    close_reader(reader);
}

TEST(reads_attrs_of_any_size_and_names_events_without_a_description)
{
    const size_t sizes[] = {64, 72, 104, 144, 256, 1024};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        struct plan plan = {.attr_size = sizes[i / 2], .pipe = i % 2, .two_events = true};
        make_tracing_data(&plan.features[PTAP_FEATURE_TRACING_DATA], "");
        add_samples(&plan.data, 0, 3);
        save_plan("data", &plan);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_int_equal(ptap_reader_event(reader, 0)->attr->size, sizes[i / 2]);
        assert_string_equal(ptap_reader_event(reader, 0)->name, "page-faults");
        assert_string_equal(ptap_reader_event(reader, 1)->name, "test:probe");
        assert_null(ptap_reader_metadata(reader)->hostname);
        assert_int_equal(ptap_reader_metadata(reader)->total_memory, PTAP_UNKNOWN);
        assert_int_equal(count_numbered_samples(reader), 3);
        close_reader(reader);
    }
}

TEST(decodes_each_record_by_its_own_event)
{
    struct plan plan = {.two_events = true};
    struct made raw = {0};
    make(&raw, "ddd", 1, 2, 3);
    make_raw_sample(&plan.data, &raw);
    make_sample(&plan.data, 9, 9);
    made_free(&raw);
    save_plan("data", &plan);
    struct ptap_reader *reader = open_reader("data", 0);
    const struct ptap_record *record = next_sample(reader);
    assert_true(record->event == 1 && record->as.sample->raw_size == 12);
    record = next_sample(reader);
    assert_true(record->event == 0 && record->as.sample->raw_size == 0);
    assert_int_equal(record->as.sample->period, MADE_PERIOD);
    close_reader(reader);
}

TEST(gives_unknown_records_as_bytes_and_refuses_unknown_sample_fields)
{
    const uint32_t types[] = {40, 200, 40000, 0x1000000};
    struct plan plan = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        make_header(&plan.data, types[i], 13);
        put_bytes(&plan.data.bytes, "five", 5);
        add_samples(&plan.data, i, i + 1);
    }
    save_plan("data", &plan);
    struct ptap_reader *reader = open_reader("data", 0);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const struct ptap_record *record;
        assert_int_equal(ptap_reader_next(reader, &record, &error), 1);
        assert_int_equal(record->type, types[i]);
        assert_string_equal((const char *)record->bytes + 8, "five");
        assert_int_equal(next_sample(reader)->as.sample->ip, i);
    }
    assert_null(ptap_reader_note(reader, 0));
    close_reader(reader);

    save_plan("data", &(struct plan){.extra_bits = UINT64_C(1) << 40});
    assert_fails(ptap_reader_open(&reader, "data", NULL, &error), EOPNOTSUPP,
                 PTAP_REASON_UNSUPPORTED, "0x10000000000");
}

TEST(opens_both_types_of_compressed_record_however_they_split_the_inner_ones)
{
    for (unsigned form = 0; form < 16; form++) {
        struct plan plan = {.pipe = form & 1, .data.swapped = form & 2};
        struct made records = {.swapped = form & 2};
        add_samples(&records, 0, 20000);
        make_compressed(&plan.data, form & 4 ? 83 : 81, &records, form & 8 ? 65000 : 77);
        made_free(&records);
        add_samples(&plan.data, 20000, 20001);
        save_plan("data", &plan);
        struct ptap_reader *reader = (form & 1 ? open_piped : open_reader)("data", 0);
        assert_int_equal(count_numbered_samples(reader), 20001);
        assert_null(ptap_reader_note(reader, 0));
        assert_true(ptap_reader_metadata(reader)->flags & PTAP_RECORDING_COMPRESSED);
        close_reader(reader);
    }
}

static int find_cpu(const struct ptap_field *field, __attribute__((unused)) void *context)
{
    return strcmp(field->name, "cpu") == 0 ? (int)field->value : 0;
}

TEST(gives_an_aux_payload_in_pieces_or_skips_it)
{
    enum { SIZE = 700001 };
    for (unsigned form = 0; form < 8; form++) {
        struct plan plan = {.pipe = form & 1, .data.swapped = form & 2};
        make_auxtrace(&plan.data, SIZE);
        make_auxtrace(&plan.data, SIZE);
        add_samples(&plan.data, 0, 2);
        save_plan("data", &plan);
        struct ptap_reader *reader =
            (form & 1 ? open_piped : open_reader)("data", form & 4 ? PTAP_READER_TIME_ORDER : 0);
        const struct ptap_record *record;
        do
            assert_int_equal(ptap_reader_next(reader, &record, &error), 1);
        while (record->type != PTAP_RECORD_AUXTRACE);
        const void *bytes;
        size_t size, total = 0;
        while (ptap_reader_payload(reader, &bytes, &size, &error) > 0)
            for (size_t i = 0; i < size; i++)
                require(((const uint8_t *)bytes)[i] == total++ % 251);
        assert_int_equal(total, SIZE);
        assert_int_equal(ptap_reader_visit(record, find_cpu, NULL), 3);
        assert_int_equal(count_numbered_samples(reader), 2);
        assert_null(ptap_reader_note(reader, 0));
        close_reader(reader);
    }
}

TEST(reads_each_file_of_a_directory_and_passes_over_a_fifo)
{
    const size_t descriptors = count_open_descriptors();
    struct plan plan = {0};
    add_samples(&plan.data, 0, 1);
    require(mkdir("folder", 0700) == 0 && mkfifo("folder/data.5", 0600) == 0);
    size_t total = save_plan("folder/data", &plan);
    const char *const names[] = {"folder/data.2", "folder/data.10"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct made records = {0}, part = {0};
        add_samples(&records, 1 + 5 * i, 6 + 5 * i);
        make_compressed(&part, 81, &records, 50);
        save_bytes(names[i], part.bytes.items, part.bytes.count);
        total += part.bytes.count;
        made_free(&records);
        made_free(&part);
    }
    struct ptap_reader *reader = open_reader("folder", 0);
    assert_int_equal(count_numbered_samples(reader), 11);
    uint64_t done, size;
    ptap_reader_progress(reader, &done, &size);
    assert_true(done == total && size == total);
    close_reader(reader);
    assert_int_equal(count_open_descriptors(), descriptors);
}

TEST(the_first_file_of_a_directory_alone_says_where_the_samples_are)
{
    struct plan plan = {0};
    make(&plan.features[PTAP_FEATURE_DIR_FORMAT], "q", UINT64_C(1));
    make_comm(&plan.data, "name", 0);
    save_plan("alone", &plan);
    struct ptap_reader *reader = open_reader("alone", 0);
    assert_damage(reader, 0, "name their folder");
    close_reader(reader);
}

TEST(a_sample_with_the_id_0_is_of_the_first_event)
{
    struct plan plan = {.two_events = true};
    make_header(&plan.data, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE);
    make(&plan.data, "qqddq", UINT64_C(0), UINT64_C(0x1234), MADE_PID, MADE_PID, UINT64_C(1));
    save_plan("injected", &plan);
    struct ptap_reader *reader = open_reader("injected", 0);
    const struct ptap_record *record = next_sample(reader);
    require(record);
    assert_true(record->event == 0 && record->as.sample->ip == 0x1234);
    close_reader(reader);
}

TEST(a_record_that_lacks_its_sample_id_is_given_without_one)
{
    for (int form = 0; form < 4; form++) {
        struct plan plan = {.data.swapped = form & 1};
        make_sample(&plan.data, 0, 5);
        make_header(&plan.data, PERF_RECORD_COMM, 24);
        make(&plan.data, "dd", MADE_PID, MADE_PID);
        put_padded(&plan.data.bytes, "name", 8);
        const size_t size = save_plan("bare", &plan);
        struct ptap_reader *reader = open_reader("bare", form & 2 ? PTAP_READER_TIME_ORDER : 0);
        const struct ptap_record *record;
        require(next_sample(reader) && ptap_reader_next(reader, &record, &error) == 1);
        assert_true(record->as.comm->pid == MADE_PID && record->fields == 0);
        assert_string_equal(record->as.comm->comm, "name");
        assert_int_equal(ptap_reader_next(reader, &record, &error), 0);
        assert_damage(reader, size - 24, "lacks its sample_id");
        close_reader(reader);
    }
}

TEST(a_file_may_have_no_events)
{
    struct made made = {0};
    put_bytes(&made.bytes, HOST_IS_BIG_ENDIAN ? "2ELIFREP" : "PERFILE2", 8);
    make(&made, "qqqqqq", UINT64_C(104), UINT64_C(144), UINT64_C(104), UINT64_C(0), UINT64_C(104),
         UINT64_C(8));
    put_bytes(&made.bytes, NULL, 48);
    make_round(&made);
    save_bytes("eventless", made.bytes.items, made.bytes.count);
    made_free(&made);
    struct ptap_reader *reader = open_reader("eventless", 0);
    const struct ptap_record *record;
    require(ptap_reader_next(reader, &record, &error) == 1);
    assert_int_equal(record->type, PTAP_RECORD_FINISHED_ROUND);
    assert_true(!ptap_reader_event(reader, 0) && !ptap_reader_note(reader, 0));
    close_reader(reader);
}

TEST(goes_on_when_a_pipe_that_does_not_block_has_more)
{
    struct plan plan = {.pipe = true};
    add_samples(&plan.data, 0, 2);
    struct made made = make_recording(&plan);
    const size_t first = made.bytes.count - 10;
    int ends[2];
    require(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], made.bytes.items, first) > 0);
    const struct ptap_reader_options options = {sizeof options, PTAP_READER_USE_FD, ends[0]};
    struct ptap_reader *reader;
    const struct ptap_record *record;
    assert_ok(ptap_reader_open(&reader, NULL, &options, &error));
    assert_int_equal(next_sample(reader)->as.sample->ip, 0);
    assert_int_equal(ptap_reader_next(reader, &record, &error), -EAGAIN);
    require(write(ends[1], made.bytes.items + first, 10) == 10 && close(ends[1]) == 0);
    assert_int_equal(next_sample(reader)->as.sample->ip, 1);
    assert_null(next_sample(reader));
    ptap_reader_close(reader);
    assert_int_equal(close(ends[0]), 0);
    made_free(&made);
}

TEST(says_what_else_a_path_is)
{
    struct ptap_reader *reader;
    const enum ptap_reason other = PTAP_REASON_NOT_A_RECORDING;
    save_bytes("empty", "", 0);
    save_bytes("text", "no", 2);
    require(mkdir("plain", 0700) == 0 && mkdir("trap", 0700) == 0 &&
            mkfifo("trap/data", 0600) == 0);
    assert_fails(ptap_reader_open(&reader, "empty", NULL, &error), EINVAL, other, "empty is empty");
    assert_fails(ptap_reader_open(&reader, "text", NULL, &error), EINVAL, other, "another kind");
    assert_fails(ptap_reader_open(&reader, "/dev/zero", NULL, &error), EINVAL, other,
                 "another kind");
    assert_fails(ptap_reader_open(&reader, "/proc/self/exe", NULL, &error), EINVAL, other,
                 "program");
    assert_fails(ptap_reader_open(&reader, "plain", NULL, &error), EISDIR, other, "is a folder");
    assert_fails(ptap_reader_open(&reader, "trap", NULL, &error), EINVAL, other, "regular file");
    assert_fails(ptap_reader_open(&reader, "none", NULL, &error), ENOENT, PTAP_REASON_SYSTEM,
                 "none");
    assert_null(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_both_modes_and_byte_orders_from_files_and_pipes),
        cmocka_unit_test(finds_the_features_of_a_32_bit_big_endian_machine),
        cmocka_unit_test(reads_attrs_of_any_size_and_names_events_without_a_description),
        cmocka_unit_test(decodes_each_record_by_its_own_event),
        cmocka_unit_test(gives_unknown_records_as_bytes_and_refuses_unknown_sample_fields),
        cmocka_unit_test(opens_both_types_of_compressed_record_however_they_split_the_inner_ones),
        cmocka_unit_test(gives_an_aux_payload_in_pieces_or_skips_it),
        cmocka_unit_test(reads_each_file_of_a_directory_and_passes_over_a_fifo),
        cmocka_unit_test(the_first_file_of_a_directory_alone_says_where_the_samples_are),
        cmocka_unit_test(a_sample_with_the_id_0_is_of_the_first_event),
        cmocka_unit_test(a_record_that_lacks_its_sample_id_is_given_without_one),
        cmocka_unit_test(a_file_may_have_no_events),
        cmocka_unit_test(goes_on_when_a_pipe_that_does_not_block_has_more),
        cmocka_unit_test(says_what_else_a_path_is),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
