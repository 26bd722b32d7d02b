#include "support/test.h"

#include "stacks/ranges.h"

enum { SPACE = 200, ROUNDS = 5000, SETS = 3 };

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

TEST(later_ranges_cover_earlier_ones_and_copies_stay_apart_as_in_arrays)
{
    static char values[ROUNDS];
    static struct cell models[SETS][SPACE];
    struct ranges sets[SETS];
    size_t total = 0;
    unsigned seed = 1;
    for (size_t i = 0; i < SETS; i++)
        sets[i] = (struct ranges){.total = &total};
    for (size_t round = 0; round < ROUNDS; round++) {
        const size_t set = (size_t)rand_r(&seed) % SETS, other = (set + 1) % SETS;
        const uint64_t start = (uint64_t)rand_r(&seed) % SPACE, offset = 1000 * round;
        const uint64_t size = (uint64_t)rand_r(&seed) % (SPACE - start + 1) % (round % 7 ? 6 : 40);
        void *value = round % 5 ? &values[round] : NULL;
        require(ptap_ranges_put(&sets[set], range_of(start, size, offset, value)));
        for (uint64_t i = 0; i < size; i++)
            models[set][start + i] = (struct cell){value, offset + i};
        if (round % 11 == 0) {
            ptap_ranges_free(&sets[other]);
            sets[other] = ptap_ranges_copy(&sets[set]);
            memcpy(models[other], models[set], sizeof *models);
        }
        for (size_t i = 0; i < SETS; i++)
            assert_matches(&sets[i], models[i]);
    }
    for (size_t i = 0; i < SETS; i++)
        ptap_ranges_free(&sets[i]);
    assert_int_equal(total, 0);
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
        cmocka_unit_test(later_ranges_cover_earlier_ones_and_copies_stay_apart_as_in_arrays),
        cmocka_unit_test(a_range_ends_at_the_top_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
