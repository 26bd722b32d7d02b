#include "base/attr.h"
#undef fail
#include "support/test.h"

#define CHECK(FIELD, value, ...) \
    check(PTAP_ATTR_##FIELD, value, \
          &(struct perf_event_attr){.size = sizeof(struct perf_event_attr), __VA_ARGS__})

static void check(enum ptap_attr_field field, uint64_t value,
                  const struct perf_event_attr *expected)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    assert_ok(ptap_attr_set(&attr, field, value, &error));
    assert_memory_equal(&attr, expected, sizeof attr);
    assert_int_equal(ptap_attr_get(expected, field), value);
}

TEST(fields_lie_where_the_system_s_header_has_them)
{
    CHECK(TYPE, 7, .type = 7);
    CHECK(DISABLED, 1, .disabled = 1);
    CHECK(WATERMARK, 1, .watermark = 1);
    CHECK(PRECISE_IP, 2, .precise_ip = 2);
    CHECK(MMAP_DATA, 1, .mmap_data = 1);
    CHECK(WRITE_BACKWARD, 1, .write_backward = 1);
    CHECK(SIGTRAP, 1, .sigtrap = 1);
    CHECK(SAMPLE_FREQ, 99, .freq = 1, .sample_freq = 99);
    CHECK(WAKEUP_WATERMARK, 64, .watermark = 1, .wakeup_watermark = 64);
    CHECK(CLOCKID, 4, .use_clockid = 1, .clockid = 4);
    CHECK(CONFIG2, UINT64_MAX, .config2 = UINT64_MAX);
    CHECK(SAMPLE_STACK_USER, 8, .sample_stack_user = 8);
    CHECK(SAMPLE_MAX_STACK, 9, .sample_max_stack = 9);
    CHECK(AUX_SAMPLE_SIZE, 10, .aux_sample_size = 10);
    CHECK(SIG_DATA, 11, .sig_data = 11);
}

TEST(a_later_value_replaces_an_earlier_one)
{
    struct perf_event_attr attr = {.size = sizeof attr, .freq = 1, .precise_ip = 1, .watermark = 1};
    assert_ok(ptap_attr_set(&attr, PTAP_ATTR_SAMPLE_PERIOD, 5, &error));
    assert_ok(ptap_attr_set(&attr, PTAP_ATTR_PRECISE_IP, 2, &error));
    assert_ok(ptap_attr_set(&attr, PTAP_ATTR_WAKEUP_EVENTS, 3, &error));
    assert_true(!attr.freq && attr.precise_ip == 2 && !attr.watermark);
    assert_int_equal(ptap_attr_get(&attr, PTAP_ATTR_SAMPLE_FREQ), 0);
}

TEST(a_value_or_a_field_that_does_not_fit_is_refused)
{
    struct perf_event_attr attr = {.sample_regs_user = 1};
    assert_fails(ptap_attr_set(&attr, PTAP_ATTR_PRECISE_IP, 4, &error), ERANGE,
                 PTAP_REASON_INVALID_ARGUMENT, "the most is 3");
    assert_fails(ptap_attr_set(&attr, PTAP_ATTR_CONFIG4, 1, &error), E2BIG,
                 PTAP_REASON_INVALID_ARGUMENT, "config4");
    assert_int_equal(ptap_attr_get(&attr, PTAP_ATTR_SAMPLE_REGS_USER), 0);
}

TEST(an_attr_is_copied_by_its_own_size)
{
    union attr given = {.bytes = {0}}, copy;
    memset(given.bytes + 64, 0xff, sizeof given - 64);
    given.attr.size = 72;
    assert_ok(attr_copy(&copy, &given.attr, &error));
    assert_int_equal(copy.attr.config2, UINT64_MAX);
    assert_int_equal(copy.attr.branch_sample_type, 0);
}

TEST(options_from_an_older_or_a_newer_caller_are_taken)
{
    uint32_t given[4] = {8, 1, 2, 0}, copy[3];
    assert_ok(ptap_options_copy(copy, sizeof copy, given, "options", &error));
    assert_true(copy[1] == 1 && copy[2] == 0);
    given[0] = sizeof given;
    assert_ok(ptap_options_copy(copy, sizeof copy, given, "options", &error));
    assert_int_equal(copy[2], 2);
    given[3] = 1;
    assert_fails(ptap_options_copy(copy, sizeof copy, given, "options", &error), E2BIG,
                 PTAP_REASON_INVALID_ARGUMENT, "does not know");
    given[0] = 0;
    assert_fails(ptap_options_copy(copy, sizeof copy, given, "options", &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "options.size is 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_lie_where_the_system_s_header_has_them),
        cmocka_unit_test(a_later_value_replaces_an_earlier_one),
        cmocka_unit_test(a_value_or_a_field_that_does_not_fit_is_refused),
        cmocka_unit_test(an_attr_is_copied_by_its_own_size),
        cmocka_unit_test(options_from_an_older_or_a_newer_caller_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
