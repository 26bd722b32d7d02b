#include "options/units.h"
#include "support/test.h"

#include <ctype.h>
#include <strings.h>

/* Stands in for the one in options.c, which would bring the rest of the command with it. */
bool is_word(const char *text, size_t size, const char *word)
{
    while (size > 0 && isspace((unsigned char)*text))
        text++, size--;
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

struct typed {
    const char *(*parse)(const char *text, void *value);
    const char *text;
    uint64_t value;
    const char *complaint;
};

static void check(const struct typed *typed)
{
    for (; typed->parse; typed++) {
        uint64_t value;
        const char *expected = typed->parse(typed->text, &value);
        if (!expected != !typed->complaint)
            fail_test("%s: %s", typed->text, expected ? expected : "it was accepted");
        if (expected)
            assert_contains(expected, typed->complaint);
        else
            assert_int_equal(value, typed->value);
    }
}

TEST(a_number_with_one_reading_is_taken)
{
    check((const struct typed[]){
        {parse_count, "4,000", 4000},
        {parse_count, "1,000,000", 1000000},
        {parse_count, "1.5k", 1500},
        {parse_count, "1.500k", 1500},
        {parse_count, "10.0", 10},
        {parse_number, "0x1f", 31},
        {parse_frequency, "4,000 Hz", 4000},
        {parse_size, "65,536", 65536},
        {parse_size, "1,024K", 1 << 20},
        {parse_seconds, "0.500", 500000000},
        {parse_seconds, "1_500", UINT64_C(1500000000000)},
        {parse_seconds, "1,500.5", UINT64_C(1500500000000)},
        {parse_seconds, "1,500ns", 1500},
        {parse_milliseconds, "1,000,000", UINT64_C(1000000000000)},
        {NULL},
    });
}

TEST(a_number_with_two_readings_is_refused_with_the_cause)
{
    check((const struct typed[]){
        {parse_seconds, "0,500", 0, "decimal mark"},
        {parse_seconds, "0,5", 0, "decimal mark"},
        {parse_seconds, "1,500", 0, "decimal mark"},
        {parse_seconds, "2,500min", 0, "decimal mark"},
        {parse_milliseconds, "1,250", 0, "decimal mark"},
        {parse_count, "0,100", 0, "decimal mark"},
        {parse_count, "1234,567", 0, "decimal mark"},
        {parse_count, "1,500k", 0, "decimal mark"},
        {parse_size, "1,500M", 0, "decimal mark"},
        {parse_count, "10.000", 0, "separate thousands"},
        {parse_frequency, "4.000Hz", 0, "separate thousands"},
        {parse_size, "65.536", 0, "separate thousands"},
        {parse_seconds, "0.0000000001", 0, "seconds"},
        {parse_count, "1.5", 0, "whole"},
        {NULL},
    });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_with_one_reading_is_taken),
        cmocka_unit_test(a_number_with_two_readings_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
