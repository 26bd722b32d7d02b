/* The limits that a recording reaches in a moment. tests/stress/test_limits.c has the others. */
#include "file/flood.h"

#define UNUSED_INDEX __attribute__((unused)) uint64_t index

static void assert_refused(const struct wave *waves, const char *part)
{
    assert_limit(read_flood(waves), part);
    assert_limit(profile_flood(waves, PTAP_PROFILE_FOLDED), part);
}

/* The recording has one sample, which is not lost. */
static void assert_noted(const struct wave *waves, const char *part)
{
    const struct outcome outcomes[] = {read_flood(waves),
                                       profile_flood(waves, PTAP_PROFILE_FOLDED)};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        assert_contains(outcomes[i].limit.message, part);
        assert_int_equal(outcomes[i].samples, 1);
    }
}

TEST(too_many_events_are_refused)
{
    assert_refused(FLOOD({flood_event, LIMIT_EVENTS}), "at most 65536 events");
}

static void too_many_ids(struct made *made, uint64_t index)
{
    if (index == 0)
        *made = make_recording(&(struct plan){.pipe = true});
    flood_ids(made, index);
}

TEST(too_many_ids_are_refused)
{
    assert_refused((struct wave[]){{too_many_ids, LIMIT_IDS / FLOOD_WORDS + 1}, {0}},
                   "at most 4194304 event ids");
}

static void long_attr(struct made *made, UNUSED_INDEX)
{
    *made = make_recording(&(struct plan){.attr_size = LIMIT_ATTR_SIZE + 8});
}

TEST(too_long_an_attr_is_refused)
{
    assert_refused((struct wave[]){{long_attr, 1}, {0}}, "the limit is 65536");
}

TEST(too_large_a_header_is_refused)
{
    assert_refused(FLOOD({flood_event_name, LIMIT_HEADER_SIZE / FLOOD_NAME_SIZE + 1}),
                   "header takes more than the limit of 256 MiB");
}

static void long_feature(struct made *made, UNUSED_INDEX)
{
    struct plan plan = {0};
    make_sample(&plan.data, 0, 1);
    put_bytes(&plan.features[PTAP_FEATURE_CMDLINE].bytes, NULL, LIMIT_FEATURE_SIZE + 1);
    *made = make_recording(&plan);
}

TEST(too_long_a_feature_is_left_out)
{
    assert_noted((struct wave[]){{long_feature, 1}, {0}}, "past the limit of 128 MiB");
}

static void feature_record(struct made *made, uint64_t index)
{
    make_header(made, PTAP_RECORD_HEADER_FEATURE, 24);
    make(made, "qq", (uint64_t)PTAP_FEATURE_TOTAL_MEM, index);
}

TEST(too_many_feature_records_are_left_out)
{
    assert_noted(FLOOD({feature_record, LIMIT_FEATURE_RECORDS + 1}, {flood_short_stack, 1}),
                 "past the limit of 1024");
}

/* It has `formats` of `fields` each, and then so many zeros. */
static void put_tracing_data(struct made *made, size_t formats, size_t fields, size_t zeros)
{
    static const char start[] = "\027\010\104tracing0.5";
    static const char field[] = "\tfield:int a;\toffset:0;\tsize:4;\tsigned:1;\n";
    struct made data = {0};
    put_bytes(&data.bytes, start, sizeof start);
    make(&data, "bbdbqbqd", HOST_IS_BIG_ENDIAN, 8, 4096, 0, UINT64_C(0), 0, UINT64_C(0),
         (unsigned)formats);
    for (size_t id = formats; id > 0; id--) {
        char head[64];
        const size_t length = (size_t)sprintf(head, "name: probe\nID: %zu\nformat:\n\n", id);
        make_integer(&data, 8, length + fields * strlen(field));
        put_bytes(&data.bytes, head, length);
        for (size_t i = 0; i < fields; i++)
            put_bytes(&data.bytes, field, strlen(field));
    }
    put_bytes(&data.bytes, NULL, sizeof(uint32_t) + zeros);
    make_header(made, PTAP_RECORD_HEADER_TRACING_DATA, 12);
    make_integer(made, 4, data.bytes.count);
    put_bytes(&made->bytes, data.bytes.items, data.bytes.count);
    made_free(&data);
}

static void long_tracing_data(struct made *made, UNUSED_INDEX)
{
    put_tracing_data(made, 1, 1, LIMIT_TRACING_DATA);
}

static void half_the_tracing_data(struct made *made, UNUSED_INDEX)
{
    put_tracing_data(made, 1, 1, LIMIT_TRACING_DATA / 2);
}

static void many_formats(struct made *made, UNUSED_INDEX)
{
    put_tracing_data(made, LIMIT_TRACEPOINTS + 1, 1, 0);
}

static void long_format(struct made *made, UNUSED_INDEX)
{
    put_tracing_data(made, 1, LIMIT_FORMAT_SIZE / 32, 0);
}

TEST(too_much_tracing_data_is_left_out)
{
    assert_noted(FLOOD({long_tracing_data, 1}, {flood_short_stack, 1}), "limit of 16 MiB");
    assert_noted(FLOOD({half_the_tracing_data, 2}, {flood_short_stack, 1}), "limit of 16 MiB");
    assert_noted(FLOOD({many_formats, 1}, {flood_short_stack, 1}), "limit of 16384 formats");
    assert_noted(FLOOD({long_format, 1}, {flood_short_stack, 1}), "limit of 64 KiB");
}

static void bomb(struct made *made, UNUSED_INDEX)
{
    make_bomb(made, LIMIT_ZSTD_WINDOW_LOG);
}

static void wide_window(struct made *made, UNUSED_INDEX)
{
    make_bomb(made, LIMIT_ZSTD_WINDOW_LOG + 1);
}

TEST(compressed_data_that_needs_too_much_is_refused)
{
    assert_refused(FLOOD({bomb, 1}), "expands to over 4096 times");
    assert_refused(FLOOD({wide_window, 1}), "window past the limit of 128 MiB");
}

TEST(too_many_threads_or_files_are_refused)
{
    assert_limit(profile_flood(FLOOD({flood_process, LIMIT_THREADS}), PTAP_PROFILE_FOLDED),
                 "more than 1048576 threads");
    assert_limit(profile_flood(FLOOD({flood_module, LIMIT_MODULES}), PTAP_PROFILE_FOLDED),
                 "more than 524288 different files");
}

/* The first is as deep as the limit. */
static void deep_stack(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, 0, LIMIT_STACK_DEPTH + (size_t)index);
    for (size_t i = 0; i < LIMIT_STACK_DEPTH + index; i++)
        put_u64(&made->bytes, FLOOD_CODE + 1);
}

TEST(too_deep_a_stack_is_cut_and_too_long_a_name_is_shortened_in_every_format)
{
    for (enum ptap_profile_format format = 0; ptap_profile_format_name(format); format++) {
        const struct outcome deep = profile_flood(FLOOD({deep_stack, 2}), format);
        assert_true(deep.samples == 2 && deep.cut == 1);
        const struct outcome plain = profile_flood(FLOOD({flood_short_stack, 1}), format);
        const struct outcome named =
            profile_flood(FLOOD({flood_thread_name, 1}, {flood_short_stack, 1}), format);
        assert_int_equal(named.samples, 1);
        assert_true(named.written < plain.written + FLOOD_NAME_SIZE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_events_are_refused),
        cmocka_unit_test(too_many_ids_are_refused),
        cmocka_unit_test(too_long_an_attr_is_refused),
        cmocka_unit_test(too_large_a_header_is_refused),
        cmocka_unit_test(too_long_a_feature_is_left_out),
        cmocka_unit_test(too_many_feature_records_are_left_out),
        cmocka_unit_test(too_much_tracing_data_is_left_out),
        cmocka_unit_test(compressed_data_that_needs_too_much_is_refused),
        cmocka_unit_test(too_many_threads_or_files_are_refused),
        cmocka_unit_test(too_deep_a_stack_is_cut_and_too_long_a_name_is_shortened_in_every_format),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
