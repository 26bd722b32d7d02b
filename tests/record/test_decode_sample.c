#include "decoding.h"

#define HAS(field) (attr->sample_type & PERF_SAMPLE_##field)

static bool writes_big_endian(void)
{
    return (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != wire.swapped;
}

/* predicted, 300 cycles, type 5, priv 2, and the highest of the bits that have no name yet. */
static uint64_t branch_flags(void)
{
    if (writes_big_endian())
        return 1ULL << 62 | 300ULL << 44 | 5ULL << 40 | 2ULL << 31 | 1ULL << 30;
    return 1ULL << 1 | 300ULL << 4 | 5ULL << 20 | 2ULL << 30 | 1ULL << 63;
}

/* Each of these writes a part of a sample, and to `text` what a walk over it must give. */
static void write_head(const struct perf_event_attr *attr, FILE *text)
{
    if (HAS(IDENTIFIER))
        wire_u64(&wire, 15);
    if (HAS(IP))
        wire_u64(&wire, 0x10), fputs("ip=0x10 ", text);
    if (HAS(TID))
        wire_pair(&wire, 11, UINT32_MAX), fputs("pid=11 tid=-1 ", text);
    if (HAS(TIME))
        wire_u64(&wire, 13), fputs("time=13 ", text);
    if (HAS(ADDR))
        wire_u64(&wire, 0x14), fputs("addr=0x14 ", text);
    if (HAS(ID))
        wire_u64(&wire, 15);
    fputs(HAS(ID) || HAS(IDENTIFIER) ? "id=15 " : "", text);
    if (HAS(STREAM_ID))
        wire_u64(&wire, 0x700000016), fputs("stream_id=30064771094 ", text);
    if (HAS(CPU))
        wire_pair(&wire, 17, 0), fputs("cpu=17 ", text);
    if (HAS(PERIOD))
        wire_u64(&wire, 18);
    fputs(HAS(PERIOD) ? "period=18 " : "period=1000 ", text);
}

static void write_read(uint64_t format, FILE *text)
{
    const bool group = format & PERF_FORMAT_GROUP;
    wire_u64(&wire, group ? 2 : 30);
    fputs("read={ ", text);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        wire_u64(&wire, 21), fputs("time_enabled=21 ", text);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        wire_u64(&wire, 22), fputs("time_running=22 ", text);
    fputs("values=[ ", text);
    for (unsigned value = 30; value <= (group ? 40 : 30); value += 10) {
        if (group)
            wire_u64(&wire, value);
        fprintf(text, "{ value=%u ", value);
        if (format & PERF_FORMAT_ID)
            wire_u64(&wire, value + 1), fprintf(text, "id=%u ", value + 1);
        if (format & PTAP_FORMAT_LOST)
            wire_u64(&wire, value + 2), fprintf(text, "lost=%u ", value + 2);
        fputs("} ", text);
    }
    fputs("] } ", text);
}

static void write_branches(uint64_t type, FILE *text)
{
    wire_u64(&wire, 1);
    if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
        wire_u64(&wire, 9), fputs("hw_idx=9 ", text);
    WIRE_WORDS(&wire, 0x51, 0x52, branch_flags());
    fputs("branch_stack=[ { from=0x51 to=0x52 mispred=0 predicted=1 in_tx=0 abort=0 cycles=300 "
          "type=5 spec=0 new_type=0 priv=2 ",
          text);
    if (type & PTAP_SAMPLE_BRANCH_COUNTERS)
        wire_u64(&wire, 0x53), fputs("counters=0x53 ", text);
    fputs("} ] ", text);
}

static void write_tail(const struct perf_event_attr *attr, FILE *text)
{
    if (HAS(READ))
        write_read(attr->read_format, text);
    if (HAS(CALLCHAIN))
        WIRE_WORDS(&wire, 2, 0x41, 0x42), fputs("callchain=[ 0x41 0x42 ] ", text);
    if (HAS(RAW))
        wire_integer(&wire, 12, 4), wire_bytes(&wire, "twelve bytes", 12),
            fputs("raw=<twelve bytes> ", text);
    if (HAS(BRANCH_STACK))
        write_branches(attr->branch_sample_type, text);
    if (HAS(REGS_USER))
        WIRE_WORDS(&wire, 2, 0x61, 0x62),
            fputs("regs_user={ abi=2 mask=0x12 regs=[ 0x61 0x62 ] } ", text);
    if (HAS(STACK_USER))
        wire_u64(&wire, 8), wire_bytes(&wire, "my stack", 8), wire_u64(&wire, 8),
            fputs("stack_user=<my stack> ", text);
    if (HAS(WEIGHT))
        wire_u64(&wire, 70), fputs("weight=70 ", text);
    if (HAS(WEIGHT_STRUCT))
        wire_u64(&wire, 0x0003000200000001),
            fputs("weight_struct={ var1_dw=1 var2_w=2 var3_w=3 } ", text);
    if (HAS(DATA_SRC))
        wire_u64(&wire, 0x71), fputs("data_src=0x71 ", text);
    if (HAS(TRANSACTION))
        wire_u64(&wire, 0x72), fputs("transaction=0x72 ", text);
    if (HAS(REGS_INTR))
        WIRE_WORDS(&wire, 1, 0x73), fputs("regs_intr={ abi=1 mask=0x100 regs=[ 0x73 ] } ", text);
    if (HAS(PHYS_ADDR))
        wire_u64(&wire, 0x74), fputs("phys_addr=0x74 ", text);
    if (HAS(CGROUP))
        wire_u64(&wire, 75), fputs("cgroup=75 ", text);
    if (HAS(DATA_PAGE_SIZE))
        wire_u64(&wire, 76), fputs("data_page_size=76 ", text);
    if (HAS(CODE_PAGE_SIZE))
        wire_u64(&wire, 77), fputs("code_page_size=77 ", text);
    if (HAS(AUX))
        wire_u64(&wire, 8), wire_bytes(&wire, "aux data", 8), fputs("aux=<aux data> ", text);
}

static struct perf_event_attr write_any_sample(uint64_t *seed, char *expected, size_t capacity)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_period = 1000,
        .sample_type = random_below(seed, 1 << 25),
        .read_format = random_below(seed, 32),
        .branch_sample_type = random_below(seed, 1 << 20),
        .sample_regs_user = 0x12,
        .sample_regs_intr = 0x100,
    };
    /* Few fields as often as many, and never both weights. */
    for (uint32_t i = random_below(seed, 3); i > 0; i--)
        attr.sample_type &= next_random(seed);
    if (attr.sample_type & PERF_SAMPLE_WEIGHT)
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT_STRUCT;
    FILE *text = fmemopen(expected, capacity, "w");
    require(text);
    wire_begin(&wire, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    write_head(&attr, text);
    write_tail(&attr, text);
    fclose(text);
    return attr;
}

TEST(any_set_of_fields_decodes_encodes_and_copies_in_either_byte_order)
{
    char expected[2048];
    uint8_t encoded[1024];
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        wire.swapped = round % 2;
        const struct perf_event_attr attr = write_any_sample(&seed, expected, sizeof expected);
        open_decoder(attr);
        assert_ok(decode());
        assert_string_equal(describe(record), expected);
        assert_int_equal(record->fields, attr.sample_type);
        assert_int_equal(ptap_record_encode(record, &attr, encoded, sizeof encoded, &error),
                         wire.size);
        assert_memory_equal(encoded, wire.swapped ? record->bytes : wire.bytes, wire.size);

        const struct ptap_record *copy;
        assert_ok(ptap_record_copy(record, &copy, &error));
        close_decoder(NULL);
        assert_string_equal(describe(copy), expected);
        ptap_record_free(copy);
    }
}

TEST(a_sample_that_is_cut_anywhere_is_an_error)
{
    char expected[2048];
    for (uint64_t round = 0, seed = 2; round < 200; round++) {
        wire.swapped = round % 2;
        open_decoder(write_any_sample(&seed, expected, sizeof expected));
        while (wire.size > 8) {
            wire.size -= 4;
            wire_bytes(&wire, "", 0);
            assert_malformed("SAMPLE");
        }
    }
}

static void begin_sample(struct perf_event_attr attr)
{
    open_decoder(attr);
    wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
}

TEST(a_length_that_would_overflow_is_an_error_that_names_its_field)
{
    const uint64_t fields[] = {PERF_SAMPLE_READ, PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_BRANCH_STACK,
                               PERF_SAMPLE_STACK_USER, PERF_SAMPLE_AUX};
    const uint64_t lengths[] = {1ULL << 61, 1ULL << 63, UINT64_MAX, UINT64_MAX / 24 + 1,
                                1ULL << 32};
    for (size_t i = 0; i < 25; i++) {
        begin_sample((struct perf_event_attr){.sample_type = fields[i / 5],
                                              .read_format = PERF_FORMAT_GROUP});
        WIRE_WORDS(&wire, lengths[i % 5], 0, 0, 0);
        assert_malformed(ptap_sample_field_name(fields[i / 5]));
    }
}

TEST(only_the_valid_part_of_a_stack_is_given)
{
    begin_sample((struct perf_event_attr){.sample_type = PERF_SAMPLE_STACK_USER});
    WIRE_WORDS(&wire, 16, 1, 2, 5);
    assert_ok(decode());
    assert_int_equal(record->as.sample->stack_size, 5);
    wire.size -= 8;
    wire_u64(&wire, 17);
    assert_malformed("stack_user");
}

TEST(no_registers_and_no_stack_take_a_word_each)
{
    begin_sample((struct perf_event_attr){
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
        .sample_regs_user = 0xff});
    WIRE_WORDS(&wire, 0, 0, 70);
    assert_ok(decode());
    uint64_t value;
    assert_int_equal(ptap_registers_get(record->as.sample->regs_user, 0, &value), -ENOENT);
    assert_int_equal(record->as.sample->stack_size, 0);
    assert_int_equal(record->as.sample->weight, 70);
}

TEST(an_empty_branch_stack_comes_with_or_without_its_hardware_index)
{
    for (int variant = 0; variant < 4; variant++) {
        const bool indexed = variant & 1;
        wire.swapped = variant & 2;
        begin_sample((struct perf_event_attr){
            .sample_type = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
            .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX});
        wire_words(&wire, (const uint64_t[]){0, 9}, indexed ? 2 : 1);
        WIRE_WORDS(&wire, 70, 71);
        assert_ok(decode());
        assert_int_equal(record->as.sample->branches->hw_idx, indexed ? 9 : PTAP_UNKNOWN);
        assert_int_equal(record->as.sample->weight, 70);
        assert_int_equal(record->as.sample->data_src, 71);
    }
}

TEST(a_branch_agrees_with_the_kernel_s_own_struct_and_keeps_unknown_bits)
{
    struct perf_branch_entry entry = {.from = 1,
                                      .to = 2,
                                      .mispred = 1,
                                      .abort = 1,
                                      .cycles = 65535,
                                      .type = 6,
                                      .reserved = 1 << 20};
    begin_sample((struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK});
    wire_u64(&wire, 1);
    wire_bytes(&wire, &entry, sizeof entry);
    assert_ok(decode());
    struct ptap_branch branch;
    assert_ok(ptap_branches_get(record->as.sample->branches, 0, &branch));
    assert_true(branch.mispred && !branch.predicted && !branch.in_tx && branch.abort);
    assert_int_equal(branch.cycles, 65535);
    assert_int_equal(branch.type, 6);
    assert_memory_equal(&branch.flags, wire.bytes + 32, 8);
    assert_int_equal(ptap_branches_get(record->as.sample->branches, 1, &branch), -ERANGE);
}

TEST(packed_words_agree_with_the_kernel_s_own_unions)
{
    const union perf_mem_data_src source = {.mem_op = 1,
                                            .mem_lvl = 2,
                                            .mem_snoop = 3,
                                            .mem_lock = 1,
                                            .mem_dtlb = 5,
                                            .mem_lvl_num = 6,
                                            .mem_remote = 1,
                                            .mem_snoopx = 2,
                                            .mem_blk = 7,
                                            .mem_hops = 4};
    const union perf_sample_weight weight = {.var1_dw = 100000, .var2_w = 200, .var3_w = 300};
    const struct ptap_sample sample = {.data_src = source.val | 9ULL << 46,
                                       .weight = weight.full,
                                       .transaction = PERF_TXN_RETRY | 0xabULL
                                                                           << PERF_TXN_ABORT_SHIFT};
    const uint64_t expected[] = {100000,         200,  300,         1, 2, 3, 1, 5, 6, 1, 2, 7, 4, 9,
                                 PERF_TXN_RETRY, 0xab, PTAP_UNKNOWN};
    for (unsigned part = 0; part < sizeof expected / sizeof *expected; part++)
        assert_int_equal(ptap_sample_part(&sample, part), expected[part]);
}

TEST(a_register_is_found_by_its_number)
{
    const struct ptap_registers registers = {2, 1ULL << 63 | 0x90, (const uint64_t[]){4, 7, 63}};
    for (unsigned number = 0; number < 70; number++) {
        uint64_t value = 0;
        const bool present = number == 4 || number == 7 || number == 63;
        assert_int_equal(ptap_registers_get(&registers, number, &value), present ? 0 : -ENOENT);
        assert_int_equal(value, present ? number : 0);
    }
}

TEST(a_raw_payload_is_read_as_a_struct_though_it_is_misaligned)
{
    begin_sample((struct perf_event_attr){.sample_type = PERF_SAMPLE_RAW});
    wire_integer(&wire, 12, 4);
    wire_u64(&wire, 0x1122334455667788);
    wire_pad(&wire);
    assert_ok(decode());
    uint64_t payload[2] = {0};
    assert_fails(ptap_sample_raw(record->as.sample, payload, 16, &error), ERANGE,
                 PTAP_REASON_INVALID_ARGUMENT, "has 12 bytes");
    assert_ok(ptap_sample_raw(record->as.sample, payload, 8, &error));
    assert_int_equal(payload[0], 0x1122334455667788);

    const struct __attribute__((packed, aligned(4))) {
        uint64_t word;
        uint32_t rest;
    } * typed;
    const void *view;
    assert_ok(ptap_sample_raw_view(record->as.sample, &view, sizeof *typed, 4, &error));
    require((typed = view) == record->as.sample->raw && typed->word == 0x1122334455667788);
    assert_fails(ptap_sample_raw_view(record->as.sample, &view, 16, 4, &error), ERANGE,
                 PTAP_REASON_INVALID_ARGUMENT, "has 12 bytes");
    assert_fails(ptap_sample_raw_view(record->as.sample, &view, 8, 8, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "not aligned to 8");
    assert_null(view);
}

TEST(a_sample_can_be_rewritten_for_another_attr)
{
    begin_sample((struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
                                          .sample_regs_user = 7});
    WIRE_WORDS(&wire, 0x10, 2, 100, 101, 102);
    assert_ok(decode());
    uint64_t words[8];
    struct perf_event_attr other = {
        .size = sizeof other, .sample_type = PERF_SAMPLE_REGS_USER, .sample_regs_user = 4};
    assert_int_equal(ptap_record_encode(record, &other, words, sizeof words, &error), 24);
    assert_int_equal(words[2], 102);
    other.sample_regs_user = 8;
    assert_fails(ptap_record_encode(record, &other, words, sizeof words, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "registers");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(any_set_of_fields_decodes_encodes_and_copies_in_either_byte_order),
        DECODING_TEST(a_sample_that_is_cut_anywhere_is_an_error),
        DECODING_TEST(a_length_that_would_overflow_is_an_error_that_names_its_field),
        DECODING_TEST(only_the_valid_part_of_a_stack_is_given),
        DECODING_TEST(no_registers_and_no_stack_take_a_word_each),
        DECODING_TEST(an_empty_branch_stack_comes_with_or_without_its_hardware_index),
        DECODING_TEST(a_branch_agrees_with_the_kernel_s_own_struct_and_keeps_unknown_bits),
        DECODING_TEST(packed_words_agree_with_the_kernel_s_own_unions),
        DECODING_TEST(a_register_is_found_by_its_number),
        DECODING_TEST(a_raw_payload_is_read_as_a_struct_though_it_is_misaligned),
        DECODING_TEST(a_sample_can_be_rewritten_for_another_attr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
