#include "support/test.h"

static const char *escaped(const char *text, uint32_t flags)
{
    static char buffer[64];
    const size_t length = ptap_text_escape(buffer, sizeof buffer, text, strlen(text), flags);
    assert_int_equal(length, strlen(buffer));
    return buffer;
}

TEST(printable_utf8_is_kept)
{
    assert_string_equal(escaped("a é 漢 😀", 0), "a é 漢 😀");
}

TEST(controls_and_broken_utf8_become_escapes)
{
    assert_string_equal(escaped("\x1b[2J\n\x7f", 0), "\\x1b[2J\\x0a\\x7f");
    assert_string_equal(escaped("\xc2\x9b", 0), "\\xc2\\x9b");
    assert_string_equal(escaped("\xff|\xe2\x82", 0), "\\xff|\\xe2\\x82");
    assert_string_equal(escaped("\xc0\xaf", 0), "\\xc0\\xaf");
    assert_string_equal(escaped("\xed\xa0\x80", 0), "\\xed\\xa0\\x80");
    assert_string_equal(escaped("\xe2\x80\xa8", 0), "\\xe2\\x80\\xa8");
    assert_string_equal(escaped("\n\xff", PTAP_ESCAPE_KEEP_CONTROLS), "\n\\xff");
}

TEST(a_small_buffer_gets_whole_characters_and_the_full_length)
{
    char buffer[4];
    assert_int_equal(ptap_text_escape(buffer, sizeof buffer, "a漢b", 5, 0), 5);
    assert_string_equal(buffer, "a");
    assert_int_equal(ptap_text_escape(NULL, 0, "\n", 1, 0), 4);
}

TEST(a_list_of_cpus_is_sorted_and_has_no_repeats)
{
    int cpus[4];
    assert_int_equal(ptap_cpus_parse(" 7, 2 - 3,2,0 ,9\n", cpus, 4, &error), 5);
    assert_memory_equal(cpus, ((int[]){0, 2, 3, 7}), sizeof cpus);
    assert_int_equal(ptap_cpus_parse("", NULL, 0, &error), 0);
}

TEST(a_bad_list_of_cpus_says_where)
{
    assert_fails(ptap_cpus_parse("0,x", NULL, 0, &error), EINVAL, PTAP_REASON_SYNTAX, "0,2-5");
    assert_int_equal(error.offset, 2);
    assert_fails(ptap_cpus_parse("3-1", NULL, 0, &error), EINVAL, PTAP_REASON_SYNTAX, "write 1-3");
    assert_fails(ptap_cpus_parse("0-99999999999999999999", NULL, 0, &error), E2BIG,
                 PTAP_REASON_LIMIT, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_utf8_is_kept),
        cmocka_unit_test(controls_and_broken_utf8_become_escapes),
        cmocka_unit_test(a_small_buffer_gets_whole_characters_and_the_full_length),
        cmocka_unit_test(a_list_of_cpus_is_sorted_and_has_no_repeats),
        cmocka_unit_test(a_bad_list_of_cpus_says_where),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
