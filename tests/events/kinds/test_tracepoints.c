#include "events/events_test.h"

#define TRACING "/sys/kernel/tracing"

static void fake_tracepoints(void)
{
    fake_file(TRACING "/events/enable", "0\n");
    fake_file(TRACING "/events/sched/enable", "0\n");
    fake_file(TRACING "/events/sched/sched_switch/id", "316\n");
    fake_file(TRACING "/events/sched/sched_wakeup/id", "318\n");
    fake_file(TRACING "/events/9p/9p_client_req/id", "1400\n");
}

TEST(a_tracepoint_is_found_by_name)
{
    fake_tracepoints();
    const struct perf_event_attr *attr = parse("SCHED : Sched_Switch/period=2/k,9p:9p_client_req");
    assert_layout("sched:sched_switch/period=2/k@0/0 9p:9p_client_req@1/1");
    assert_int_equal(attr->type, PERF_TYPE_TRACEPOINT);
    assert_int_equal(attr->config, 316);
}

TEST(a_glob_gives_each_match_its_own_counter)
{
    fake_tracepoints();
    parse("cs,{sched:*:k},*:*_re?");
    assert_layout("cs@0/0 sched:sched_switch:k@1/1 sched:sched_wakeup:k@2/1 9p:9p_client_req@3/3");
}

TEST(tracefs_is_found_wherever_it_is_mounted)
{
    fake_folder("/old");
    fake_folder("/my place");
    fake_file("/old/tracing/events/a/b/id", "1\n");
    fake_file("/proc/self/mounts", "none /empty tracefs rw 0 0\nnone /old debugfs rw 0 0\n");
    assert_int_equal(parse("a:b")->config, 1);
    fake_file("/my place/events/a/b/id", "2\n");
    fake_file("/proc/self/mounts", "none /my\\040place tracefs rw 0 0\n");
    fake_failure(TRACING, EACCES);
    assert_int_equal(parse("a:b")->config, 2);
    char path[sizeof "/my place"];
    assert_int_equal(ptap_tracefs_path(path, sizeof path - 1, &error), -ERANGE);
    assert_ok(ptap_tracefs_path(path, sizeof path, &error));
    assert_string_equal(path, "/my place");
}

TEST(not_mounted_no_access_and_no_such_tracepoint_are_told_apart)
{
    assert_refused("cs,sched:sched_switch", ENOENT, PTAP_REASON_NO_TRACEFS, "sched",
                   "mount -t tracefs");
    fake_tracepoints();
    assert_unknown("sched:sched_swich", "s", "did you mean 'sched:sched_switch'?");
    assert_unknown("sched_switch", "s", "did you mean 'sched:sched_switch'?");
    assert_unknown("sched:x*", "s", "no tracepoint matches");
    assert_unknown("sched:enable", "s", "no tracepoint is called");
    fake_failure(TRACING "/events/sched/sched_wakeup/id", EACCES);
    assert_refused("sched:*", EACCES, PTAP_REASON_TRACEFS_DENIED, "s", "no access");
    fake_failure(TRACING, EACCES);
    assert_refused("sched:sched_switch", EACCES, PTAP_REASON_TRACEFS_DENIED, "s", "no access");
    assert_unknown("cycels:u", "c", "'cycles'?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(a_tracepoint_is_found_by_name),
        EVENTS_TEST(a_glob_gives_each_match_its_own_counter),
        EVENTS_TEST(tracefs_is_found_wherever_it_is_mounted),
        EVENTS_TEST(not_mounted_no_access_and_no_such_tracepoint_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
