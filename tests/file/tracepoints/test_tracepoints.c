#include "file/reading.h"
#include "support/fake.h"

#include <inttypes.h>
#include <stdio.h>

static const char fields[] =
    "\tfield:short delta;\toffset:4;\tsize:2;\tsigned:1;\n"
    "\tfield:char comm[6];\toffset:6;\tsize:6;\tsigned:1;\n"
    "\tfield:u16 pair[2];\toffset:12;\tsize:4;\tsigned:0;\n"
    "\tfield:const char __attribute__((user)) * place;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;\n"
    "\tfield:__rel_loc char[] near;\toffset:28;\tsize:4;\tsigned:1;\n"
    "\tfield:__u8 address[sizeof(struct in_addr)];\toffset:32;\tsize:4;\tsigned:0;\n"
    "\tfield:__data_loc char[] stray;\toffset:36;\tsize:4;\tsigned:1;\n"
    "\tfield:u64 beyond;\toffset:4000;\tsize:8;\tsigned:0;\n";

static struct ptap_reader *open_probe(const char *format, bool swapped)
{
    struct plan plan = {.two_events = true, .data.swapped = swapped};
    struct made raw = {.swapped = swapped};
    plan.features[PTAP_FEATURE_TRACING_DATA].swapped = swapped;
    make_tracing_data(&plan.features[PTAP_FEATURE_TRACING_DATA], format);
    make(&raw, "dw", MADE_PID, -2);
    put_bytes(&raw.bytes, "sixsix", 6);
    make(&raw, "wwqddbbbbd", 1, 258, UINT64_C(0xabc), 5 << 16 | 40, 3 << 16 | 13, 10, 0, 0, 1,
         200 << 16 | 40);
    put_bytes(&raw.bytes, "/etc\0hi", 8);
    make_raw_sample(&plan.data, &raw);
    make_sample(&plan.data, 0, 2);
    made_free(&raw);
    save_plan("data", &plan);
    return open_reader("data", 0);
}

static int describe(const struct ptap_field *field, void *stream)
{
    fprintf(stream, " %s%s", field->name ? field->name : "", field->name ? "=" : "");
    if (field->kind == PTAP_FIELD_TEXT)
        fprintf(stream, "'%.*s'", (int)field->size, (const char *)field->data);
    else if (field->kind == PTAP_FIELD_BYTES)
        fprintf(stream, "%zu bytes", field->size);
    else if (field->kind == PTAP_FIELD_LIST || field->kind == PTAP_FIELD_LIST_END)
        fputc(field->kind == PTAP_FIELD_LIST ? '[' : ']', stream);
    else
        fprintf(stream, field->kind == PTAP_FIELD_HEX ? "%#" PRIx64 : "%" PRId64, field->value);
    return 0;
}

static void assert_next_fields(struct ptap_reader *reader, const char *expected)
{
    char text[512] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(ptap_tracepoints_visit(ptap_reader_tracepoints(reader), next_sample(reader), describe,
                                     stream));
    fclose(stream);
    assert_string_equal(text, expected);
}

TEST(gives_each_kind_of_field_in_either_byte_order)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        struct ptap_reader *reader = open_probe(fields, swapped);
        assert_next_fields(reader, " delta=-2 comm='sixsix' pair=[ 1 258 ] place=0xabc path='/etc'"
                                   " near='hi' address=4 bytes");
        assert_next_fields(reader, "");
        close_reader(reader);
    }
}

/* Each is at the place of `path`, whose five bytes start with "/etc". */
TEST(a_dynamic_array_of_wide_integers_is_a_list)
{
    static const char *const cases[][3] = {
        {"u16[]", " a=[ 25903 25460 ]", " a=[ 12133 29795 ]"},
        {"__u32[]", " a=[ 1668572463 ]", " a=[ 795178083 ]"},
        {"unsigned int[]", " a=[ 1668572463 ]", " a=[ 795178083 ]"},
        {"u64[]", " a=[ ]", " a=[ ]"},
        {"unsigned long[]", " a=[ ]", " a=[ ]"},
        {"u8[]", " a=5 bytes", " a=5 bytes"},
        {"cpumask_t", " a=5 bytes", " a=5 bytes"},
        {"unknown_t[]", " a=5 bytes", " a=5 bytes"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        char format[128];
        snprintf(format, sizeof format,
                 "\tfield:__data_loc %s a;\toffset:24;\tsize:4;\tsigned:0;\n", cases[i / 2][0]);
        const bool swapped = i % 2;
        struct ptap_reader *reader = open_probe(format, swapped);
        assert_next_fields(reader, cases[i / 2][swapped != HOST_IS_BIG_ENDIAN ? 2 : 1]);
        close_reader(reader);
    }
}

TEST(finds_a_field_by_name_or_says_why_not)
{
    struct ptap_reader *reader = open_probe(fields, false);
    struct ptap_tracepoints *tracepoints = ptap_reader_tracepoints(reader);
    const struct ptap_record *record = next_sample(reader);
    const struct ptap_field *field;
    assert_ok(ptap_tracepoints_field(tracepoints, record, "common_pid", &field, &error));
    assert_int_equal(field->value, MADE_PID);
    assert_fails(ptap_tracepoints_field(tracepoints, record, "name", &field, &error), ENOENT,
                 PTAP_REASON_INVALID_ARGUMENT, "test:probe has no field name; it has delta, comm");
    assert_fails(ptap_tracepoints_field(tracepoints, record, "stray", &field, &error), EBADMSG,
                 PTAP_REASON_MALFORMED_RECORD, "lies outside");
    assert_fails(ptap_tracepoints_field(tracepoints, next_sample(reader), "comm", &field, &error),
                 EINVAL, PTAP_REASON_INVALID_ARGUMENT, "must be a tracepoint's sample");
    close_reader(reader);
}

TEST(a_format_that_makes_no_sense_leaves_the_samples_without_fields)
{
    const char *const formats[] = {"\tfield:", "\tfield:\"", "\tfield:int a[;\toffset:4;\n",
                                   "\tfield:;\toffset:4;\tsize:4;\n",
                                   "\tfield:__attribute__(x) a;\toffset:4;\tsize:4;\n"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct ptap_reader *reader = open_probe(formats[i], false);
        assert_next_fields(reader, "");
        close_reader(reader);
    }
}

TEST(the_writer_finds_a_format_in_tracefs_by_its_id_alone)
{
    fake_file("/proc/self/mounts", "tracefs /sys/kernel/tracing tracefs rw 0 0\n");
    fake_folder("/sys/kernel/tracing");
    fake_file("/sys/kernel/tracing/events/other/one/id", "76\n");
    fake_file("/sys/kernel/tracing/events/test/probe/id", "77\n");
    fake_file(
        "/sys/kernel/tracing/events/test/probe/format",
        "name: probe\nID: 77\nformat:\n\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
        "\tfield:int count;\toffset:4;\tsize:4;\tsigned:1;\n\nprint fmt: \"\"\n");
    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                         .config = MADE_TRACEPOINT,
                                         .sample_type = MADE_FIELDS | PERF_SAMPLE_RAW};
    struct made raw = {0}, sample = {0};
    make(&raw, "dd", 0, 7);
    make_raw_sample(&sample, &raw);
    for (uint32_t flags = 0; flags <= PTAP_WRITER_PIPE; flags++) {
        struct ptap_writer *writer;
        assert_ok(
            ptap_writer_open(&writer, "data", &(struct ptap_writer_options){8, flags}, &error));
        assert_ok(ptap_writer_add_event(writer, &attr, NULL, NULL, 0, 0, &error));
        assert_ok(ptap_writer_write(writer, sample.bytes.items, &error));
        assert_ok(ptap_writer_finish(writer, &error));
        ptap_writer_close(writer);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_string_equal(ptap_reader_event(reader, 0)->name, "test:probe");
        assert_next_fields(reader, " count=7");
        close_reader(reader);
    }
    made_free(&raw);
    made_free(&sample);
    fake_reset(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_each_kind_of_field_in_either_byte_order),
        cmocka_unit_test(a_dynamic_array_of_wide_integers_is_a_list),
        cmocka_unit_test(finds_a_field_by_name_or_says_why_not),
        cmocka_unit_test(a_format_that_makes_no_sense_leaves_the_samples_without_fields),
        cmocka_unit_test(the_writer_finds_a_format_in_tracefs_by_its_id_alone),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
