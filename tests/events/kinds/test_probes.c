#include "events/events_test.h"

static const char *target_of(const struct perf_event_attr *attr)
{
    return (const char *)(uintptr_t)attr->config1;
}

TEST(a_uprobe_takes_a_file_and_an_offset)
{
    fake_file(DEVICES "/uprobe/type", "8\n");
    fake_file(DEVICES "/uprobe/format/retprobe", "config:0\n");
    fake_file(DEVICES "/uprobe/format/ref_ctr_offset", "config:32-63\n");
    const struct perf_event_attr *attr = parse("{uprobe:/proc/../proc/version:4096:u,cs}");
    assert_true(attr->type == 8 && attr->config == 0 && attr->config2 == 4096);
    assert_string_equal(target_of(attr), "/proc/version");
    assert_true(spec_at(0)->flags & PTAP_SPEC_PROBE);
    attr = parse("uretprobe:/proc/version:'a::b'@0x10/ref_ctr_offset=2/");
    assert_true(attr->config == 0x200000001 && attr->config2 == 0x10);
    assert_layout("uretprobe:/proc/version:a::b/ref_ctr_offset=2/@0/0");

    assert_refused("uprobe:/no/such:1", ENOENT, PTAP_REASON_SYSTEM, "/no", "cannot probe /no/such");
    assert_malformed("uprobe:/proc/version:main", "main", "offset in the file");
    assert_malformed("uprobe:/proc/version,cs", ",", "a file and an offset");
}

TEST(a_kprobe_takes_a_function_or_an_address)
{
    assert_refused("kprobe:do_exit", ENOENT, PTAP_REASON_NO_PMU, "k", "CONFIG_KPROBE_EVENTS");
    fake_file(DEVICES "/kprobe/type", "6\n");
    fake_file(DEVICES "/kprobe/format/retprobe", "config:0\n");
    const struct perf_event_attr *attr = parse("KPROBE: do_exit + 8");
    assert_true(attr->type == 6 && attr->config == 0 && attr->config2 == 8);
    assert_string_equal(target_of(attr), "do_exit");
    assert_layout("kprobe:do_exit+0x8@0/0");
    attr = parse("kretprobe:0xffffffff81000000");
    assert_true(attr->config == 1 && attr->config1 == 0 && attr->config2 == 0xffffffff81000000);
}

static int find_in_made_up_file(const char *path, const char *function, uint64_t *offset,
                                struct ptap_error *failure)
{
    *offset = 0x1230;
    if (strcmp(path, "/proc/version") == 0 && strcmp(function, "ns::f(int, int)") == 0)
        return 0;
    *failure = (struct ptap_error){-ENOENT, PTAP_REASON_UNKNOWN_FUNCTION, 0, "no such function"};
    return -ENOENT;
}

TEST(a_finder_gives_the_offset_of_a_function)
{
    fake_file(DEVICES "/uprobe/type", "8\n");
    assert_ok(try_parse(NULL));
    ptap_events_set_finder(events, find_in_made_up_file);
    assert_ok(ptap_events_parse(
        events, "{uprobe:/proc/version:'ns::f(int, int)',cs/name='a,uprobe:b:c'/}", &error));
    assert_int_equal(spec_at(0)->attr->config2, 0x1230);
    assert_layout("uprobe:/proc/version:ns::f(int, int)@0/0 a,uprobe:b:c@1/0");
    assert_fails(ptap_events_parse(events, "uprobe:/proc/version:g", &error), ENOENT,
                 PTAP_REASON_UNKNOWN_FUNCTION, "no such function");
    assert_int_equal(error.offset, strlen("uprobe:/proc/version:"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(a_uprobe_takes_a_file_and_an_offset),
        EVENTS_TEST(a_kprobe_takes_a_function_or_an_address),
        EVENTS_TEST(a_finder_gives_the_offset_of_a_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
