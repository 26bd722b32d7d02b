#include "base/heap.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/notes.h"
#include "support/test.h"
#include "support/wire.h"

#include <stdio.h>

TEST(a_map_agrees_with_a_plain_array)
{
    enum { KEYS = 300 };
    uint64_t plain[KEYS] = {0}, seed = 1;
    struct map map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        const uint64_t key = random_below(&seed, KEYS), other = random_below(&seed, KEYS);
        plain[key] = random_below(&seed, 2) ? step : 0;
        if (plain[key])
            require(ptap_map_put(&map, key << 40, step));
        else
            ptap_map_remove(&map, key << 40);
        assert_int_equal(map_get(&map, other << 40), plain[other]);
    }
    ptap_map_free(&map);
}

TEST(a_heap_gives_keys_in_order_and_ties_by_value)
{
    enum { COUNT = 500 };
    struct heap_item items[COUNT], last = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        heap_push(items, i, (struct heap_item){random_below(&seed, 50), i + 1});
    for (size_t count = COUNT; count > 0; count--) {
        assert_true(last.key < items[0].key ||
                    (last.key == items[0].key && last.value < items[0].value));
        last = items[0];
        heap_pop(items, count);
    }
}

TEST(notes_are_kept_once_and_the_last_says_that_there_were_more)
{
    struct notes notes = {0};
    struct ptap_error note = {0};
    for (int i = 0; i < 4 * LIMIT_NOTES; i++) {
        snprintf(note.message, sizeof note.message, "%d", i / 2);
        assert_ok(ptap_notes_add(&notes, &note, &error));
    }
    assert_string_equal(ptap_notes_at(&notes, 1)->message, "1");
    assert_int_equal(ptap_notes_at(&notes, LIMIT_NOTES - 1)->reason, PTAP_REASON_LIMIT);
    assert_null(ptap_notes_at(&notes, LIMIT_NOTES));
    ptap_notes_free(&notes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_a_plain_array),
        cmocka_unit_test(a_heap_gives_keys_in_order_and_ties_by_value),
        cmocka_unit_test(notes_are_kept_once_and_the_last_says_that_there_were_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
