#include "recorder/backlog.h"
#include "support/test.h"

struct numbered {
    struct perf_event_header header;
    uint64_t number;
};

static struct backlog backlog;

static void add(uint64_t time, uint64_t number, uint16_t size, uint64_t horizon)
{
    while (ptap_backlog_make_room(&backlog) > 0 && !ptap_backlog_room(&backlog))
        ptap_backlog_hand_over(&backlog, horizon);
    const struct numbered record = {{.size = size}, number};
    memcpy(ptap_backlog_room(&backlog), &record, sizeof record);
    ptap_backlog_add(&backlog, time);
}

/* Returns the number of the next record that is due, or 0. */
static uint64_t take(void)
{
    const struct numbered *record = ptap_backlog_take(&backlog);
    return record ? record->number : 0;
}

TEST(records_wait_for_the_horizon_and_equal_times_keep_their_order)
{
    ptap_backlog_init(&backlog);
    add(30, 4, sizeof(struct numbered), 0);
    add(10, 1, sizeof(struct numbered), 0);
    add(10, 2, sizeof(struct numbered), 0);
    ptap_backlog_hand_over(&backlog, 10);
    assert_int_equal(ptap_backlog_wait(&backlog), 1);
    assert_int_equal(take(), 1);
    assert_int_equal(take(), 2);
    assert_int_equal(take(), 0);
    add(20, 3, sizeof(struct numbered), 10);
    ptap_backlog_close(&backlog);
    assert_int_equal(ptap_backlog_wait(&backlog), 0);
    assert_int_equal(take(), 3);
    assert_int_equal(take(), 4);
    assert_int_equal(take(), 0);
    ptap_backlog_free(&backlog);
}

enum { FLOOD = 3 * (LIMIT_BACKLOG_SIZE / LARGEST_RECORD_SIZE) };

static void *flood(__attribute__((unused)) void *context)
{
    for (uint64_t number = 1; number <= FLOOD; number++)
        add(number, number, LARGEST_RECORD_SIZE, 0);
    ptap_backlog_close(&backlog);
    return NULL;
}

TEST(a_flood_past_the_limit_all_comes_through_though_the_horizon_never_moves)
{
    ptap_backlog_init(&backlog);
    pthread_t adder;
    assert_int_equal(pthread_create(&adder, NULL, flood, NULL), 0);
    uint64_t last = 0;
    for (int goes_on = 1; goes_on > 0;) {
        goes_on = ptap_backlog_wait(&backlog);
        for (uint64_t number; (number = take()); last = number)
            assert_int_equal(number, last + 1);
    }
    assert_int_equal(last, FLOOD);
    pthread_join(adder, NULL);
    ptap_backlog_free(&backlog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_wait_for_the_horizon_and_equal_times_keep_their_order),
        cmocka_unit_test(a_flood_past_the_limit_all_comes_through_though_the_horizon_never_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
