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

TEST(outer_scopes_go_before_the_end_of_the_name)
{
    assert_string_equal(fitted("v8::(anonymous namespace)::Scanner::Next", 16), "..Scanner::Next");
    assert_string_equal(fitted("compress/flate.(*writer).findMatch", 22), "..(*writer).findMatch");
    assert_string_equal(fitted("net/http.serve.func1", 14), "..serve.func1");
    assert_string_equal(fitted("net/http.serve.func1", 9), "serve.f..");
    assert_string_equal(fitted("java.lang.Object java.util.TreeMap.get(java.lang.Object)", 30),
                        "java.util.TreeMap.get");
    assert_string_equal(fitted("void java.util.TreeMap.clear()", 16), "..TreeMap.clear");
    assert_string_equal(fitted("merge_sorted.part.0", 10), "merge_so..");
}

TEST(what_tells_a_label_from_its_like_stays)
{
    assert_string_equal(fitted("libsqlite3.so.0.8.6+0xfc0b0", 16), "libsql..+0xfc0b0");
    assert_string_equal(fitted("libsqlite3.so.0.8.6+0xfc0b0", 12), "libsqlite3..");
    assert_string_equal(fitted("parse_statement (lexer.c:88)", 20), "parse.. (lexer.c:88)");
    assert_string_equal(fitted("fill_the_table [second.c]", 18), "fill_.. [second.c]");
}

static const char *fitted_module(const char *module, size_t columns)
{
    static char text[LIMIT_LABEL];
    ptap_label_fit_module(text, module, columns);
    return text;
}

TEST(a_module_loses_its_folders_and_then_its_version)
{
    assert_string_equal(fitted_module("/usr/lib/libz.so.1.2", 20), "/usr/lib/libz.so.1.2");
    assert_string_equal(fitted_module("/usr/lib/libz.so.1.2", 19), "../lib/libz.so.1.2");
    assert_string_equal(fitted_module("/usr/lib/libz.so.1.2", 12), "libz.so.1.2");
    assert_string_equal(fitted_module("/usr/lib/libz.so.1.2", 10), "libz.so");
    assert_string_equal(fitted_module("libz.so.1.2", 6), "libz..");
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
        cmocka_unit_test(outer_scopes_go_before_the_end_of_the_name),
        cmocka_unit_test(what_tells_a_label_from_its_like_stays),
        cmocka_unit_test(a_module_loses_its_folders_and_then_its_version),
        cmocka_unit_test(numbers_have_commas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
