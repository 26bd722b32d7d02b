#include "profile/profile_test.h"

TEST(one_record_continues_every_sample_with_its_cookie)
{
    add_sample("k:entry;k:read", 2, .cookie = 7);
    add_sample("k:entry;k:copy", .cookie = 7);
    add_deferred("main;load", .cookie = 7);
    add_sample("k:entry;k:read", .cookie = 8);
    add_deferred("main;save", .cookie = 8);
    assert_text(output_of(FOLDED, 0), "app;main;load;entry;copy 1\napp;main;load;entry;read 2\n"
                                      "app;main;save;entry;read 1\n");
    assert_text(output_of(FOLDED, .flags = PTAP_PROFILE_NO_KERNEL),
                "app;main;load 3\napp;main;save 1\n");
}

TEST(threads_do_not_share_cookies)
{
    synthetic_thread(100, 101, "worker");
    add_sample("k:read", .cookie = 7);
    add_sample("k:write", .cookie = 7, .tid = 101);
    add_deferred("run", .cookie = 7, .tid = 101);
    add_deferred("main", .cookie = 7);
    assert_text(output_of(FOLDED, 0), "app;main;read 1\nworker;run;write 1\n");
}

TEST(a_sample_whose_record_never_comes_is_cut_short)
{
    add_sample("k:first", .cookie = 1);
    add_sample("k:second", .cookie = 2);
    add_deferred("stray", .cookie = 9);
    add_deferred("main", .cookie = 2);
    add_sample("k:last", .cookie = 3);
    assert_text(output_of(FOLDED, 0),
                "app;[cut short];first 1\napp;[cut short];last 1\napp;main;second 1\n");
}

TEST(the_wait_is_bounded_and_loses_no_sample)
{
    add_sample("k:spin", 100000, .cookie = 1);
    add_deferred("main", .cookie = 1);
    assert_ok(open_with(0));
    const struct ptap_profiled_totals *totals;
    assert_ok(ptap_profile_totals(the.profile, &totals, &error));
    assert_int_equal(totals->samples, 100000);
    assert_in_range(totals->cut, 10000, 99999);
}

TEST(a_joined_sample_keeps_its_own_time)
{
    add_sample("k:read", .cookie = 7, .time = 2000000000);
    add_deferred("main", .cookie = 7);
    assert_contains(output_of(CSV, 0),
                    "\n2.000000000,cpu-clock:u,100,100,app,,1000000,read,[bpf],0,\"main;read\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        profile_test(one_record_continues_every_sample_with_its_cookie),
        profile_test(threads_do_not_share_cookies),
        profile_test(a_sample_whose_record_never_comes_is_cut_short),
        profile_test(the_wait_is_bounded_and_loses_no_sample),
        profile_test(a_joined_sample_keeps_its_own_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
