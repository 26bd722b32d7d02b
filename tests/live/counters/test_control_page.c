#include "live/counters/control_page.h"
#include "support/test.h"

static struct perf_event_mmap_page page;
static uint64_t hardware_value, ticks;
static int reads, tears;

/* A tear is the kernel moving the event to another counter in the middle of a read. */
static uint64_t read_counter(uint32_t number)
{
    assert_int_equal(number, page.index - 1);
    if (reads++ >= tears)
        return hardware_value;
    page.lock += 2;
    page.index++;
    page.offset += 1000;
    return 0xdead;
}

static uint64_t read_ticks(void)
{
    return ticks;
}

static void reset_page(void)
{
    page = (struct perf_event_mmap_page){.index = 3,
                                         .offset = 5000,
                                         .pmc_width = 48,
                                         .time_enabled = 700,
                                         .time_running = 400,
                                         .time_mult = 3 << 10,
                                         .time_shift = 11,
                                         .time_offset = (uint64_t)-1400};
    page.cap_user_rdpmc = page.cap_user_time = 1;
    hardware_value = 25;
    ticks = 1000;
    reads = tears = 0;
}

static struct count_reading reading_of_page(void)
{
    struct count_reading reading;
    require(control_page_read(&page, read_counter, read_ticks, &reading));
    return reading;
}

TEST(a_reading_has_the_count_and_the_time_since_the_page_was_written)
{
    reset_page();
    const struct count_reading reading = reading_of_page();
    assert_int_equal(reading.value, 5025);
    assert_int_equal(reading.enabled, 800);
    assert_int_equal(reading.running, 500);
}

TEST(the_counter_is_sign_extended_by_its_width)
{
    static const uint16_t widths[] = {32, 40, 48, 64};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        reset_page();
        page.pmc_width = widths[i];
        hardware_value = (uint64_t)-10 & (UINT64_MAX >> (64 - widths[i]));
        assert_int_equal(reading_of_page().value, 4990);
    }
}

TEST(a_torn_read_is_taken_again)
{
    reset_page();
    tears = 2;
    assert_int_equal(reading_of_page().value, 7025);
    assert_int_equal(reads, 3);
}

TEST(the_hardware_is_left_alone_without_an_index_or_the_right)
{
    for (int lack = 0; lack < 3; lack++) {
        reset_page();
        page.index = lack != 0;
        page.cap_user_rdpmc = lack != 1;
        page.cap_user_time = lack != 2;
        assert_false(
            control_page_read(&page, read_counter, read_ticks, &(struct count_reading){0}));
        assert_int_equal(reads, 0);
    }
}

TEST(a_short_clock_may_wrap)
{
    reset_page();
    page.cap_user_time_short = 1;
    page.time_cycles = 900;
    page.time_mask = 1023;
    ticks = 2; /* 1026 */
    assert_int_equal(reading_of_page().enabled, 700 + 1539 - 1400);
}

TEST(ticks_convert_to_time_and_back_without_overflow)
{
    /* A third of a nanosecond a tick, as near as 31 bits come. */
    const struct ptap_clock clock = {.time_zero = 77, .time_mult = 715827883, .time_shift = 31};
    const uint64_t late = UINT64_C(1) << 56, time = 77 + (UINT64_C(715827883) << 25);
    assert_int_equal(ptap_clock_to_time(&clock, late), time);
    assert_int_equal(ptap_clock_to_ticks(&clock, time), late);
    assert_int_equal(ptap_clock_to_time(&clock, 3000), 1077);
}

TEST(an_impossible_conversion_is_unknown)
{
    assert_int_equal(ptap_clock_to_ticks(&(struct ptap_clock){0}, 1), PTAP_UNKNOWN);
    assert_int_equal(ptap_clock_to_time(&(struct ptap_clock){.time_mult = 1, .time_shift = 64}, 1),
                     PTAP_UNKNOWN);
}

TEST(a_top_down_metric_is_not_taken_for_a_count)
{
#if !defined(__x86_64__) && !defined(__i386__)
    skip_because("only x86 has such metrics");
#endif
    reset_page();
    page.index = (1 << 29) + 1;
    assert_false(control_page_read(&page, read_counter, read_ticks, &(struct count_reading){0}));
    page.index = (1 << 30) + 4; /* The fixed counter of slots. */
    assert_int_equal(reading_of_page().value, 5025);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reading_has_the_count_and_the_time_since_the_page_was_written),
        cmocka_unit_test(the_counter_is_sign_extended_by_its_width),
        cmocka_unit_test(a_torn_read_is_taken_again),
        cmocka_unit_test(the_hardware_is_left_alone_without_an_index_or_the_right),
        cmocka_unit_test(a_short_clock_may_wrap),
        cmocka_unit_test(ticks_convert_to_time_and_back_without_overflow),
        cmocka_unit_test(an_impossible_conversion_is_unknown),
        cmocka_unit_test(a_top_down_metric_is_not_taken_for_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
