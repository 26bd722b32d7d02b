#include "decoding.h"

enum {
    TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
              PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/* The wire form is a letter a field: Q, L, H and B are 1, 2, 3... in 8, 4, 2 and 1 bytes. */
static const struct example {
    uint32_t type;
    uint16_t misc;
    const char *name, *form, *fields;
} examples[] = {
    {1, 0, "MMAP", "LLQQQs", "pid=1 tid=2 addr=0x3 len=4 pgoff=5 filename='text' "},
    {2, 0, "LOST", "QQ", "id=1 lost=2 "},
    {3, 0, "COMM", "LLs", "pid=1 tid=2 comm='text' exec=0 "},
    {3, 1 << 13, "COMM", "LLs", "pid=1 tid=2 comm='text' exec=1 "},
    {4, 0, "EXIT", "LLLLQ", "pid=1 ppid=2 tid=3 ptid=4 time=5 "},
    {5, 0, "THROTTLE", "QQQ", "time=1 id=2 stream_id=3 "},
    {6, 0, "UNTHROTTLE", "QQQ", "time=1 id=2 stream_id=3 "},
    {7, 0, "FORK", "LLLLQ", "pid=1 ppid=2 tid=3 ptid=4 time=5 "},
    {8, 0, "READ", "LLQQ", "pid=1 tid=2 read={ values=[ { value=3 id=4 } ] } "},
    {10, 0, "MMAP2", "LLQQQLLQQLLs",
     "pid=1 tid=2 addr=0x3 len=4 pgoff=5 maj=6 min=7 ino=8 ino_generation=9 prot=10 flags=11 "
     "filename='text' "},
    {10, 1 << 14, "MMAP2", "LLQQQB000abcdef00000000000000LLs",
     "pid=1 tid=2 addr=0x3 len=4 pgoff=5 build_id=<abcdef> prot=7 flags=8 filename='text' "},
    {11, 0, "AUX", "QQQ", "aux_offset=1 aux_size=2 flags=3 "},
    {12, 0, "ITRACE_START", "LL", "pid=1 tid=2 "},
    {13, 0, "LOST_SAMPLES", "Q", "lost=1 "},
    {14, 0, "SWITCH", "", "out=0 preempt=0 "},
    {14, 3 << 13, "SWITCH", "", "out=1 preempt=1 "},
    {15, 1 << 13, "SWITCH_CPU_WIDE", "LL", "out=1 preempt=0 next_prev_pid=1 next_prev_tid=2 "},
    {16, 0, "NAMESPACES", "LLQQQQQQQ",
     "pid=1 tid=2 links=[ { dev=4 ino=5 } { dev=6 ino=7 } { dev=8 ino=9 } ] "},
    {17, 0, "KSYMBOL", "QLHHs", "addr=0x1 len=2 ksym_type=3 flags=4 name='text' "},
    {18, 0, "BPF_EVENT", "HHLabcdefgh", "bpf_type=1 flags=2 id=3 tag=<abcdefgh> "},
    {19, 0, "CGROUP", "Qs", "id=1 path='text' "},
    {20, 0, "TEXT_POKE", "QHHabcde0000000", "addr=0x1 old_bytes=<ab> new_bytes=<cde> "},
    {21, 0, "AUX_OUTPUT_HW_ID", "Q", "hw_id=1 "},
    {22, 0, "CALLCHAIN_DEFERRED", "QQQQ", "cookie=0x1 ips=[ 0x3 0x4 ] "},
};

#define FOR_EACH_EXAMPLE(example) \
    for (const struct example *example = examples; \
         example < examples + sizeof examples / sizeof *examples; example++)

static void write_body(const struct example *example)
{
    static const char integers[] = "BH_L___Q";
    wire_begin(&wire, example->type, example->misc);
    uint64_t next = 1;
    for (const char *letter = example->form; *letter; letter++) {
        if (strchr(integers, *letter))
            wire_integer(&wire, next++, (size_t)(strchr(integers, *letter) - integers) + 1);
        else if (*letter == 's')
            wire_string(&wire, "text");
        else
            wire_bytes(&wire, *letter == '0' ? "" : letter, 1);
    }
}

static void write_trailer(void)
{
    wire_pair(&wire, 101, 102);
    WIRE_WORDS(&wire, 103, 104, 105);
    wire_pair(&wire, 106, 0);
    wire_u64(&wire, 104);
}

static const struct perf_event_attr plain = {.size = sizeof plain, .read_format = PERF_FORMAT_ID};
static const struct perf_event_attr trailed = {.size = sizeof trailed,
                                               .read_format = PERF_FORMAT_ID,
                                               .sample_type = TRAILER | PERF_SAMPLE_IP,
                                               .sample_id_all = 1};

TEST(every_kernel_type_gives_its_fields_in_either_byte_order)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        wire.swapped = swapped;
        open_decoder(plain);
        FOR_EACH_EXAMPLE(example)
        {
            write_body(example);
            assert_ok(decode());
            assert_string_equal(ptap_record_type_name(record->type), example->name);
            assert_string_equal(describe(record), example->fields);
            assert_int_equal(record->fields, 0);
        }
    }
}

TEST(a_flag_for_a_build_id_that_another_event_asked_for_is_dropped)
{
    static const uint32_t majors[] = {0, 3, 8, 9, 179, 254, 259, 272};
    for (size_t i = 0; i < 2 * sizeof majors / sizeof *majors; i++) {
        wire.swapped = i % 2;
        open_decoder(plain);
        wire_begin(&wire, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | 1 << 14);
        WIRE_WORDS(&wire, 0, 3, 4, 5);
        wire_pair(&wire, majors[i / 2], 0xfffff);
        WIRE_WORDS(&wire, 123456789, 0xfedcba98);
        wire_pair(&wire, 5, 2);
        wire_string(&wire, "text");
        assert_ok(decode());
        assert_int_equal(record->misc, PERF_RECORD_MISC_USER);
        assert_int_equal(record->as.mmap->build_id_size, 0);
        assert_int_equal(record->as.mmap->maj, majors[i / 2]);
        assert_int_equal(record->as.mmap->ino, 123456789);
    }
}

TEST(the_trailer_is_found_from_the_end_past_any_extra_bytes)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        wire.swapped = swapped;
        open_decoder(trailed);
        FOR_EACH_EXAMPLE(example)
        {
            write_body(example);
            wire_u64(&wire, 999);
            write_trailer();
            assert_ok(decode());
            assert_memory_equal(describe(record), example->fields, strlen(example->fields));
            assert_int_equal(record->fields, TRAILER);
            const uint64_t got[] = {record->pid, record->tid,       record->time,
                                    record->id,  record->stream_id, record->cpu};
            for (size_t i = 0; i < 6; i++)
                assert_int_equal(got[i], 101 + i);
        }
    }
}

TEST(a_field_that_body_and_trailer_share_is_visited_once)
{
    open_decoder(trailed);
    wire_begin(&wire, PERF_RECORD_LOST, 0);
    WIRE_WORDS(&wire, 999999, 7);
    write_trailer();
    assert_ok(decode());
    assert_int_equal(record->as.lost->lost, 7);
    assert_ptr_equal(record->body.lost, record->as.lost);
    assert_string_equal(describe(record),
                        "id=999999 lost=7 pid=101 tid=102 time=103 stream_id=105 cpu=106 ");
}

TEST(encoding_and_copying_give_the_same_record_back)
{
    static uint8_t encoded[256];
    open_decoder(trailed);
    FOR_EACH_EXAMPLE(example)
    {
        write_body(example);
        write_trailer();
        assert_ok(decode());
        assert_int_equal(ptap_record_encode(record, &trailed, encoded, sizeof encoded, &error),
                         wire.size);
        assert_memory_equal(encoded, wire.bytes, wire.size);
        assert_fails(ptap_record_encode(record, &trailed, encoded, wire.size - 1, &error), EMSGSIZE,
                     PTAP_REASON_LIMIT, example->name);

        const struct ptap_record *copy;
        assert_ok(ptap_record_copy(record, &copy, &error));
        memset(exact_copy, 0, wire.size);
        open_decoder(trailed);
        assert_memory_equal(describe(copy), example->fields, strlen(example->fields));
        assert_int_equal(copy->time, 103);
        assert_int_equal(copy->attr->sample_type, trailed.sample_type);
        ptap_record_free(copy);
    }
}

TEST(a_body_shorter_than_its_layout_is_an_error_and_never_borrows_from_the_trailer)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        wire.swapped = swapped;
        open_decoder(trailed);
        FOR_EACH_EXAMPLE(example)
        {
            write_body(example);
            for (size_t size = wire.size - 8; size >= 8; size -= 8) {
                wire.size = size;
                write_trailer();
                assert_malformed(example->name);
            }
        }
    }
}

TEST(a_record_with_no_room_for_its_trailer_is_an_error)
{
    open_decoder(trailed);
    wire_begin(&wire, PERF_RECORD_SWITCH, 0);
    wire_u64(&wire, 1);
    assert_malformed("sample_id");
}

TEST(a_name_is_bytes_and_must_end_before_the_trailer)
{
    open_decoder(trailed);
    wire_begin(&wire, PERF_RECORD_COMM, 0);
    wire_pair(&wire, 1, 2);
    wire_string(&wire, "\xff\xfe\n");
    write_trailer();
    assert_ok(decode());
    assert_string_equal(record->as.comm->comm, "\xff\xfe\n");
    memset(wire.bytes + 16, 'x', 8);
    assert_malformed("comm");
}

TEST(a_build_id_longer_than_its_room_is_an_error)
{
    struct perf_event_attr attr = plain;
    assert_ok(ptap_attr_set(&attr, PTAP_ATTR_BUILD_ID, 1, &error));
    open_decoder(attr);
    write_body(&examples[10]);
    wire.bytes[40] = 21;
    assert_malformed("build_id");
}

TEST(an_unknown_type_passes_through_with_its_trailer_unless_it_is_a_file_s)
{
    open_decoder(trailed);
    wire_begin(&wire, 40, 0);
    wire_bytes(&wire, "abcdefgh", 8);
    write_trailer();
    assert_ok(decode());
    assert_null(record->as.any);
    assert_null(ptap_record_type_name(40));
    assert_int_equal(record->time, 103);
    assert_memory_equal(record->bytes, wire.bytes, wire.size);

    wire_begin(&wire, 68, 0);
    wire_bytes(&wire, "abc", 3);
    assert_ok(decode());
    assert_string_equal(ptap_record_type_name(record->type), "FINISHED_ROUND");
    assert_string_equal(describe(record), "bytes=<abc> ");
    assert_int_equal(record->event, PTAP_NO_EVENT);
}

/* A value is 10 times its place from 1, its id one more and its loss two more. */
static void write_read_record(uint64_t format)
{
    const bool is_group = format & PERF_FORMAT_GROUP;
    wire_begin(&wire, PERF_RECORD_READ, 0);
    wire_pair(&wire, 1, 2);
    wire_u64(&wire, is_group ? 2 : 10);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        wire_u64(&wire, 500);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        wire_u64(&wire, 400);
    for (uint64_t value = 10; value <= (is_group ? 20 : 10); value += 10) {
        if (is_group)
            wire_u64(&wire, value);
        if (format & PERF_FORMAT_ID)
            wire_u64(&wire, value + 1);
        if (format & PTAP_FORMAT_LOST)
            wire_u64(&wire, value + 2);
    }
}

TEST(a_read_record_has_the_length_of_each_of_the_32_formats)
{
    for (uint64_t format = 0; format < 32; format++) {
        open_decoder((struct perf_event_attr){.read_format = format});
        write_read_record(format);
        assert_ok(decode());
        const struct ptap_read *read = record->as.read->values;
        struct ptap_read_value last;
        assert_int_equal(read->count, format & PERF_FORMAT_GROUP ? 2 : 1);
        assert_int_equal(read->time_running, format & PERF_FORMAT_TOTAL_TIME_RUNNING ? 400 : 0);
        assert_ok(ptap_read_get(read, (size_t)read->count - 1, &last));
        assert_int_equal(last.value, 10 * read->count);
        assert_int_equal(last.lost, format & PTAP_FORMAT_LOST ? last.value + 2 : PTAP_UNKNOWN);
        wire.size -= sizeof(uint64_t);
        wire_bytes(&wire, "", 0);
        assert_malformed("read");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(every_kernel_type_gives_its_fields_in_either_byte_order),
        DECODING_TEST(a_flag_for_a_build_id_that_another_event_asked_for_is_dropped),
        DECODING_TEST(the_trailer_is_found_from_the_end_past_any_extra_bytes),
        DECODING_TEST(a_field_that_body_and_trailer_share_is_visited_once),
        DECODING_TEST(encoding_and_copying_give_the_same_record_back),
        DECODING_TEST(
            a_body_shorter_than_its_layout_is_an_error_and_never_borrows_from_the_trailer),
        DECODING_TEST(a_record_with_no_room_for_its_trailer_is_an_error),
        DECODING_TEST(a_name_is_bytes_and_must_end_before_the_trailer),
        DECODING_TEST(a_build_id_longer_than_its_room_is_an_error),
        DECODING_TEST(an_unknown_type_passes_through_with_its_trailer_unless_it_is_a_file_s),
        DECODING_TEST(a_read_record_has_the_length_of_each_of_the_32_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
