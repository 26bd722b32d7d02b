#include "support/test.h"

#include "profile/views/label.h"

static const char *fitted(const char *label, size_t columns)
{
    static char text[LIMIT_LABEL];
    ptap_label_fit(text, label, columns);
    return text;
}

TEST(template_arguments_go_before_any_of_the_name)
{
    assert_string_equal(fitted("vector<int>::at", 15), "vector<int>::at");
    assert_string_equal(fitted("map<pair<a, b>, c>::at<d>", 14), "map<>::at<>");
    assert_string_equal(fitted("call<fn() -> u8>::run", 14), "call<>::run");
    assert_string_equal(fitted("never<closed, at all", 14), "never<");
}

TEST(other_angle_brackets_stay)
{
    assert_string_equal(fitted("set<number>::operator<", 20), "set<>::operator<");
    assert_string_equal(fitted("<Vec<Item> as Drop>::drop", 22), "<Vec<> as Drop>::drop");
}

TEST(a_cut_falls_between_characters)
{
    assert_string_equal(fitted("abcdefgh", 6), "abcd..");
    assert_string_equal(fitted("éééééééé", 5), "ééé..");
    assert_string_equal(fitted("日本語の名前", 7), "日本..");
}

TEST(numbers_have_commas)
{
    assert_string_equal(ptap_label_number(999).text, "999");
    assert_string_equal(ptap_label_number(1000).text, "1,000");
    assert_string_equal(ptap_label_number(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(template_arguments_go_before_any_of_the_name),
        cmocka_unit_test(other_angle_brackets_stay),
        cmocka_unit_test(a_cut_falls_between_characters),
        cmocka_unit_test(numbers_have_commas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
