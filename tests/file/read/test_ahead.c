/* Batches and reading ahead must give the very records that plain reading gives. */
#include "base/map.h"
#include "file/read/ahead.h"
#include "file/read/reader.h"
#undef fail
#include "file/reading.h"

#include <sched.h>
#include <unistd.h>

enum { SAMPLES = 120000, MOST_AT_ONCE = 100 };

/* Samples out of order, among records of odd sizes, round markers, and payloads to skip. */
static size_t save_mixture(bool is_pipe, bool is_swapped)
{
    struct plan plan = {.pipe = is_pipe, .data.swapped = is_swapped};
    for (uint64_t i = 0; i < SAMPLES; i++) {
        const uint64_t chance = hash_mix(i);
        make_sample(&plan.data, i, 100 + i - (chance % 16 == 0 ? chance % 50 : 0));
        if (chance % 997 == 0)
            make_comm(&plan.data, "name", 100 + i);
        if (i % 5000 == 0)
            make_round(&plan.data);
        if (i % 50000 == 49999)
            make_auxtrace(&plan.data, 600003);
    }
    return save_plan("data", &plan);
}

static void assert_same_reading(uint32_t flags, size_t capacity)
{
    struct ptap_reader *plain = open_reader("data", flags), *quick = open_reader("data", flags);
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    ptap_ahead_start(&quick->stream.file);
    assert_int_equal(quick->pool.ahead != NULL, CPU_COUNT(&cpus) > 1);
    const struct ptap_record *batch[MOST_AT_ONCE], *expected;
    int count, largest = 0;
    while ((count = ptap_reader_next_batch(quick, batch, capacity, &error)) > 0) {
        largest = MAX(largest, count);
        for (int i = 0; i < count; i++) {
            require(ptap_reader_next(plain, &expected, &error) == 1);
            require(batch[i]->size == expected->size && batch[i]->time == expected->time &&
                    batch[i]->event == expected->event && batch[i]->tid == expected->tid &&
                    memcmp(batch[i]->bytes, expected->bytes, expected->size) == 0);
            require(expected->type != PERF_RECORD_SAMPLE ||
                    batch[i]->as.sample->ip == expected->as.sample->ip);
        }
    }
    assert_ok(count);
    assert_int_equal(ptap_reader_next(plain, &expected, &error), 0);
    assert_in_range(largest, plain->stream.swapped ? 1 : MIN(capacity, 8), capacity);
    assert_int_equal(ptap_reader_metadata(quick)->flags, ptap_reader_metadata(plain)->flags);
    ptap_ahead_stop(&quick->pool);
    close_reader(plain);
    close_reader(quick);
}

TEST(each_form_gives_the_same_records_in_either_order)
{
    for (unsigned form = 0; form < 3; form++) {
        save_mixture(form == 1, form == 2);
        assert_same_reading(0, form == 0 ? MOST_AT_ONCE : 1);
        assert_same_reading(PTAP_READER_TIME_ORDER, form == 0 ? 7 : MOST_AT_ONCE);
    }
}

TEST(a_file_that_is_cut_short_ends_at_the_same_record)
{
    require(truncate("data", (off_t)(save_mixture(false, false) / 3 + 5)) == 0);
    assert_same_reading(PTAP_READER_TIME_ORDER, MOST_AT_ONCE);
}

TEST(a_batch_needs_room)
{
    save_mixture(false, false);
    struct ptap_reader *reader = open_reader("data", 0);
    assert_fails(ptap_reader_next_batch(reader, NULL, 0, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "room for at least one");
    close_reader(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_the_same_records_in_either_order),
        cmocka_unit_test(a_file_that_is_cut_short_ends_at_the_same_record),
        cmocka_unit_test(a_batch_needs_room),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
