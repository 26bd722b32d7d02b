#include "events/events_test.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#define assert_breaks_rule(rule, text, culprit, part) \
    assert_refused(text, EINVAL, PTAP_REASON_BREAKPOINT_##rule, culprit, part)

TEST(length_and_access_have_defaults)
{
    const struct perf_event_attr *attr = parse("mem:0x1000");
    assert_int_equal(attr->type, PERF_TYPE_BREAKPOINT);
    assert_true(attr->bp_addr == 0x1000 && attr->bp_len == 4 && attr->bp_type == HW_BREAKPOINT_RW);
    assert_int_equal(parse("mem:0x1001:u")->bp_len, 1);
    attr = parse("MEM: 4096 / 8 : W /period=3/u");
    assert_true(attr->bp_len == 8 && attr->bp_type == HW_BREAKPOINT_W && attr->exclude_kernel);
    assert_layout("mem:0x1000/8:w/period=3/u@0/0");
    assert_int_equal(parse("mem:0x1000/period=3/")->sample_period, 3);
}

TEST(each_refusal_names_its_rule)
{
    assert_breaks_rule(LENGTH, "mem:0x1000/3:w", "3", "must be 1, 2, 4 or 8 bytes");
    assert_breaks_rule(LENGTH, "mem:0x1111/0:w", "0:w", "must be 1, 2, 4 or 8 bytes");
    assert_breaks_rule(ALIGNMENT, "mem:0x1004/8:w", "0x", "aligned to its length; watch 0x1000");
    assert_breaks_rule(ACCESS, "mem:0x1000:wx", "wx", "either execution or data");
    assert_malformed("mem:counter", "counter", "expected a number");
#if defined(__x86_64__) || defined(__i386__)
    assert_breaks_rule(ACCESS, "mem:0x1000:r", "r", "use rw");
    assert_breaks_rule(LENGTH, "mem:0x1000/2:x", "2", "leave it out");
#endif
}

static volatile int calls;

__attribute__((noinline)) static void called(void)
{
    calls++;
}

TEST(an_execute_breakpoint_needs_no_length)
{
#if !defined(__x86_64__) && !defined(__i386__)
    skip_because("only x86 steps over a breakpoint by itself");
#endif
    need_breakpoints();
    char text[64];
    snprintf(text, sizeof text, "mem:%#" PRIxPTR ":x:u", (uintptr_t)called);
    struct perf_event_attr attr = *parse(text);
    attr.size = sizeof attr;
    const int fd = real_open_event(&attr, 0, -1, -1, 0);
    for (int i = 0; i < 1000; i++)
        called();
    uint64_t count = 0;
    assert_int_equal(read(fd, &count, sizeof count), sizeof count);
    assert_int_equal(count, 1000);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(length_and_access_have_defaults),
        EVENTS_TEST(each_refusal_names_its_rule),
        EVENTS_TEST(an_execute_breakpoint_needs_no_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
