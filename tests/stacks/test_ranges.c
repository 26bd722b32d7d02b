#include "support/test.h"

#include "stacks/ranges.h"

enum { SPACE = 200, ROUNDS = 2000 };

struct cell {
    void *value;
    uint64_t offset;
};

static void assert_matches(struct ranges *ranges, const struct cell *model)
{
    for (uint64_t address = 0; address < SPACE; address++) {
        const struct range *range = ranges_find(ranges, address);
        assert_ptr_equal(range ? range->value : NULL, model[address].value);
        if (range)
            assert_int_equal(range_offset(range, address), model[address].offset);
    }
}

TEST(later_ranges_cover_earlier_ones_as_in_an_array)
{
    static char values[ROUNDS];
    struct cell model[SPACE] = {0};
    struct ranges ranges = {0}, copy = {0};
    unsigned seed = 1;
    for (size_t round = 0; round < ROUNDS; round++) {
        const uint64_t start = (uint64_t)rand_r(&seed) % SPACE, offset = 1000 * round;
        const uint64_t size = (uint64_t)rand_r(&seed) % (SPACE - start + 1) % 40;
        void *value = round % 5 ? &values[round] : NULL;
        require(ptap_ranges_put(&ranges, range_of(start, size, offset, value)));
        for (uint64_t i = 0; i < size; i++)
            model[start + i] = (struct cell){value, offset + i};
        assert_matches(&ranges, model);
    }
    require(ptap_ranges_copy(&copy, &ranges));
    ptap_ranges_free(&ranges);
    assert_matches(&copy, model);
    ptap_ranges_free(&copy);
}

TEST(a_range_ends_at_the_top_of_memory)
{
    struct ranges ranges = {0};
    require(ptap_ranges_put(&ranges, range_of(UINT64_MAX - 9, 100, 0, &ranges)));
    assert_non_null(ranges_find(&ranges, UINT64_MAX - 1));
    assert_null(ranges_find(&ranges, UINT64_MAX));
    assert_null(ranges_find(&ranges, 5));
    ptap_ranges_free(&ranges);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_ranges_cover_earlier_ones_as_in_an_array),
        cmocka_unit_test(a_range_ends_at_the_top_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
