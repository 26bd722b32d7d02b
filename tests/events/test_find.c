#include "events_test.h"

TEST(a_name_is_found_with_or_without_the_u_of_an_ordinary_user)
{
    fake_file(DEVICES "/software/type", "1\n");
    parse("task-clock,page-faults:u,cycles:ppu,software/config=3/u,cs/name=mine/");
    const char *const names[][3] = {
        {"task-clock", "task-clock:u", "TASK_CLOCK"},
        {"page-faults", "page-faults:u", "faults"},
        {"cycles:pp", "cycles:ppu", "cpu-cycles:upp"},
        {"software/config=3/", "software/config=3/u", "Software/config=3/"},
        {"mine", "Mine", "mine:u"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t j = 0; j < COUNT_OF(*names); j++)
            assert_int_equal(ptap_events_find(events, names[i][j], &error), i);
    assert_fails(ptap_events_find(events, "page-faults:k", &error), ENOENT,
                 PTAP_REASON_UNKNOWN_EVENT, "did you mean 'page-faults:u'?");
}

TEST(an_event_at_several_levels_needs_its_whole_name)
{
    parse("faults:k,faults:u,cs:u,cs");
    assert_fails(ptap_events_find(events, "faults", &error), ENOTUNIQ, PTAP_REASON_UNKNOWN_EVENT,
                 "faults:u or faults:k");
    assert_int_equal(ptap_events_find(events, "page-faults:u", &error), 1);
    assert_int_equal(ptap_events_find(events, "context-switches", &error), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(a_name_is_found_with_or_without_the_u_of_an_ordinary_user),
        EVENTS_TEST(an_event_at_several_levels_needs_its_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
