#include "base/limits.h"
#include "events/list.h"
#include "events_test.h"

TEST(a_failed_parse_appends_nothing)
{
    parse("cs");
    assert_int_equal(ptap_events_parse(events, "faults,{dummy,nothing}", &error), -ENOENT);
    assert_ok(ptap_events_parse(events, "task-clock", &error));
    assert_layout("cs@0/0 task-clock@1/1");
}

TEST(a_raw_attr_is_copied_by_its_own_size)
{
    const struct perf_event_attr attr = {
        .type = 9, .size = PERF_ATTR_SIZE_VER0, .config = 0x2a, .config2 = 7};
    assert_ok(try_parse(NULL));
    assert_fails(ptap_events_add(events, &attr, NULL, PTAP_ADD_TO_GROUP, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "no group to join");
    assert_int_equal(ptap_events_add(events, &attr, NULL, 0, &error), 0);
    assert_int_equal(ptap_events_add(events, &attr, "mine", PTAP_ADD_TO_GROUP, &error), 1);
    assert_layout("type=9,config=0x2a@0/0 mine@1/0");
    assert_int_equal(spec_at(0)->attr->config2, 0);
    assert_ok(ptap_events_set(events, 0, PTAP_ATTR_CONFIG4, 5, &error));
    assert_int_equal(ptap_attr_get(spec_at(0)->attr, PTAP_ATTR_CONFIG4), 5);
}

TEST(members_and_filters_are_set_on_one_event_or_on_all)
{
    parse("cs,faults");
    assert_ok(ptap_events_set(events, PTAP_ALL_EVENTS, PTAP_ATTR_PINNED, 1, &error));
    assert_ok(ptap_events_set_filter(events, 1, "pid == 1", &error));
    assert_true(spec_at(0)->attr->pinned && spec_at(1)->attr->pinned);
    assert_null(spec_at(0)->filter);
    assert_string_equal(spec_at(1)->filter, "pid == 1");
    assert_ok(ptap_events_set_filter(events, PTAP_ALL_EVENTS, NULL, &error));
    assert_null(spec_at(1)->filter);
    assert_fails(ptap_events_set(events, 2, PTAP_ATTR_PINNED, 1, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "no event 2");
}

TEST(a_copy_outlives_its_original)
{
    fake_file(DEVICES "/kprobe/type", "6\n");
    parse("cs,{faults,kprobe:do_exit}");
    struct ptap_events *copy;
    assert_int_equal(ptap_events_take(&copy, "cs", events, &error), -EINVAL);
    assert_int_equal(ptap_events_take(&copy, NULL, NULL, &error), -EINVAL);
    assert_ok(ptap_events_take(&copy, NULL, events, &error));
    assert_int_not_equal(ptap_events_at(copy, 2)->attr->config1, spec_at(2)->attr->config1);
    ptap_events_close(events);
    events = copy;
    assert_layout("cs@0/0 faults@1/1 kprobe:do_exit@2/1");
    assert_string_equal((const char *)(uintptr_t)spec_at(2)->attr->config1, "do_exit");
}

TEST(a_list_has_a_limit)
{
    parse("cs");
    for (size_t i = 1; i < LIMIT_EVENTS; i++)
        assert_ok(ptap_events_add(events, spec_at(0)->attr, "", 0, &error));
    assert_fails(ptap_events_parse(events, "cs", &error), E2BIG, PTAP_REASON_LIMIT, "65536");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(a_failed_parse_appends_nothing),
        EVENTS_TEST(a_raw_attr_is_copied_by_its_own_size),
        EVENTS_TEST(members_and_filters_are_set_on_one_event_or_on_all),
        EVENTS_TEST(a_copy_outlives_its_original),
        EVENTS_TEST(a_list_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
