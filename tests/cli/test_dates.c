#include "options/dates.h"
#include "support/test.h"

#include <stdlib.h>

/* The seconds since 1970 in this file are those that GNU date gives. */
#define NOW 1930827600 /* 2031-03-09 14:00:00 in Berlin */

struct typed {
    const char *text;
    uint64_t start, end; /* Seconds. The end is the first that is left out. */
};

static void check(time_t now, const struct typed *typed)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    for (; typed->text; typed++) {
        uint64_t start, end;
        const char *expected = parse_dates(typed->text, now, &start, &end);
        if (expected || !looks_like_dates(typed->text))
            fail_test("%s: %s", typed->text, expected ? expected : "it was taken for seconds");
        assert_int_equal(start, typed->start * 1000000000);
        assert_int_equal(end, typed->end ? typed->end * 1000000000 - 1 : 0);
    }
}

TEST(one_date_is_its_whole_day_minute_or_second)
{
    check(NOW, (const struct typed[]){
                   {"03:12", 1930788720, 1930788780},
                   {" 3:12:40 ", 1930788760, 1930788761},
                   {"2031-03-09 03:12", 1930788720, 1930788780},
                   {"2031-03-09t02:12z", 1930788720, 1930788780},
                   {"2031-03-09T07:42+05:30", 1930788720, 1930788780},
                   {"02:12 UTC", 1930788720, 1930788780},
                   {"Yesterday", 1930690800, 1930777200},
                   {"2031-03-30", 1932591600, 1932591600 + 23 * 3600}, /* Summer time begins. */
                   {NULL},
               });
}

TEST(a_time_of_day_is_the_latest_and_an_end_follows_its_start)
{
    check(NOW, (const struct typed[]){
                   {"14:00", NOW, NOW + 60},
                   {"14:01", NOW - 86400 + 60, NOW - 86400 + 120},
                   {"13:00,15:00", NOW - 3600, NOW + 3600},
                   {"23:00, 01:00", 1930777200 - 3600, 1930777200 + 3600},
                   {"yesterday 03:12,03:13", 1930788720 - 86400, 1930788780 - 86400},
                   {",03:12", 0, 1930788720},
                   {"10min ago,", NOW - 600, 0},
                   {"2 days ago,1h ago", NOW - 2 * 86400, NOW - 3600},
                   {"13:00,now", NOW - 3600, 0},
                   {NULL},
               });
}

TEST(what_is_no_date_is_refused)
{
    static const char *const texts[] = {
        "25:00", "03:12pm",     "2031-02-30", "9999-01-01",           "03:12,03:13,03:14",
        "ago",   "100000d ago", "3:",         "2031-03-09,2031-03-08"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        uint64_t start, end;
        if (!parse_dates(texts[i], NOW, &start, &end))
            fail_test("%s was accepted", texts[i]);
    }
    assert_false(looks_like_dates("1912.5,1914"));
    assert_false(looks_like_dates("10%,50%"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_date_is_its_whole_day_minute_or_second),
        cmocka_unit_test(a_time_of_day_is_the_latest_and_an_end_follows_its_start),
        cmocka_unit_test(what_is_no_date_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
