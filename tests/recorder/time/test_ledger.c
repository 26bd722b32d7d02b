#include "base/clock.h"
#include "recorder/time/totals.h"
#include "support/test.h"

static struct ledger ledger;
static struct time_totals totals;
static uint64_t now;

static int add_shortfall(__attribute__((unused)) void *context, const struct shortfall *shortfall,
                         __attribute__((unused)) struct ptap_error *failure)
{
    totals.unsampled[shortfall->cause] += shortfall->amount;
    return 0;
}

static void open_ledger(struct perf_event_attr attr)
{
    totals = (struct time_totals){0};
    ledger = (struct ledger){.take = add_shortfall};
    now = NS_PER_SECOND;
    assert_ok(ptap_stacks_open(&ledger.stacks, NULL, &error));
    attr.freq = 1;
    attr.sample_freq = 1000;
    ptap_ledger_add_event(&ledger, &attr);
    assert_ok(ptap_ledger_enter(&ledger, &(struct time_entry){.kind = TIME_BEGIN}, &error));
}

static void close_ledger(void)
{
    assert_ok(ptap_ledger_settle(&ledger, &error));
    ptap_stacks_close(ledger.stacks);
    ptap_ledger_free(&ledger);
}

static void sample(uint32_t tid, unsigned count)
{
    for (uint64_t time = NS_PER_MS; count-- > 0; totals.sampled += time, time = NS_PER_MS)
        assert_ok(ptap_ledger_add_sample(&ledger, tid, &time, &error));
}

static void run(uint32_t tid, uint64_t amount, uint64_t in_kernel, uint8_t flags)
{
    const struct time_entry entry = {now += amount, amount,   amount, in_kernel, 1,
                                     tid,           TIME_CPU, flags};
    assert_ok(ptap_ledger_enter(&ledger, &entry, &error));
}

TEST(what_a_user_s_clock_leaves_over_was_in_the_kernel)
{
    open_ledger((struct perf_event_attr){PERF_TYPE_SOFTWARE, .exclude_kernel = 1});
    for (int round = 0; round < 10; round++) {
        sample(1, 20);
        run(1, 100 * NS_PER_MS, 0, 0);
    }
    close_ledger();
    assert_int_equal(totals.unsampled[UNSAMPLED_KERNEL], 800 * NS_PER_MS);
    assert_int_equal(ptap_totals_unsampled(&totals), 800 * NS_PER_MS);
}

TEST(samples_that_come_a_little_late_leave_nothing_over)
{
    open_ledger((struct perf_event_attr){PERF_TYPE_SOFTWARE});
    sample(1, 95);
    run(1, 100 * NS_PER_MS, 0, 0);
    sample(1, 105);
    run(1, 100 * NS_PER_MS, 0, 0);
    close_ledger();
    assert_int_equal(ptap_totals_unsampled(&totals), 0);
}

TEST(a_brief_thread_s_whole_sample_pays_for_others_of_its_name)
{
    open_ledger((struct perf_event_attr){PERF_TYPE_SOFTWARE});
    for (uint32_t tid = 100; tid < 200; tid++) {
        sample(tid, tid % 10 == 0);
        run(tid, NS_PER_MS / 4, 0, TIME_LAST);
    }
    close_ledger();
    assert_int_equal(totals.unsampled[UNSAMPLED_BRIEF], 15 * NS_PER_MS);
    assert_int_equal(totals.sampled + ptap_totals_unsampled(&totals), 25 * NS_PER_MS);
}

TEST(loss_and_throttling_explain_their_share)
{
    open_ledger((struct perf_event_attr){PERF_TYPE_SOFTWARE});
    sample(1, 50);
    const struct ptap_lost lost = {.lost = 30};
    const struct ptap_record records[] = {
        {.type = PERF_RECORD_LOST, .as.lost = &lost},
        {.type = PERF_RECORD_THROTTLE, .tid = 1, .time = now},
        {.type = PERF_RECORD_UNTHROTTLE, .tid = 1, .time = now + 4 * NS_PER_MS},
    };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_ok(ptap_ledger_follow(&ledger, &records[i], &error));
    run(1, 100 * NS_PER_MS, 0, 0);
    close_ledger();
    assert_int_equal(totals.unsampled[UNSAMPLED_LOST], 30 * NS_PER_MS);
    assert_int_equal(totals.unsampled[UNSAMPLED_THROTTLED], 4 * NS_PER_MS);
    assert_int_equal(totals.unsampled[UNSAMPLED_BETWEEN], 16 * NS_PER_MS);
}

/* The kernel keeps up their frequency by shortening the period. */
TEST(samples_of_a_user_s_cycles_stand_only_for_user_time)
{
    open_ledger((struct perf_event_attr){PERF_TYPE_HARDWARE, .exclude_kernel = 1});
    run(1, 100 * NS_PER_MS, 75 * NS_PER_MS, 0);
    sample(1, 100);
    run(1, 100 * NS_PER_MS, 75 * NS_PER_MS, 0);
    close_ledger();
    assert_int_equal(totals.sampled, 25 * NS_PER_MS);
    assert_int_equal(totals.unsampled[UNSAMPLED_KERNEL], 175 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_user_s_clock_leaves_over_was_in_the_kernel),
        cmocka_unit_test(samples_that_come_a_little_late_leave_nothing_over),
        cmocka_unit_test(a_brief_thread_s_whole_sample_pays_for_others_of_its_name),
        cmocka_unit_test(loss_and_throttling_explain_their_share),
        cmocka_unit_test(samples_of_a_user_s_cycles_stand_only_for_user_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
