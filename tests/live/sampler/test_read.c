/* What an event loop needs of a sampler: batches, its state, and wake-ups that are never lost. */
#include "live/sampler/waiter.h"
#undef fail
#include "live/open/event.h"
#undef fail
#include "live/sampling.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>

/* Long enough that only a lost wake-up can outlast it. */
enum { PATIENCE = 60000 };

static bool is_readable(int timeout)
{
    return poll(&(struct pollfd){ptap_sampler_fd(sampler), POLLIN}, 1, timeout) == 1;
}

static const struct ptap_target own_process = {sizeof own_process, PTAP_SCOPE_PROCESS};

TEST(batches_give_each_record_once_and_in_order_whatever_their_capacity)
{
    static const size_t capacities[] = {1, 7, 1000};
    for (size_t variant = 0; variant < 6; variant++) {
        const size_t capacity = capacities[variant % 3];
        OPEN_FAULTS(.target = variant < 3 ? NULL : &own_process);
        const struct pages pages = pages_map(500);
        sample_touching(pages);
        const struct ptap_record *records[1000];
        size_t seen = 0, largest = 0, given = 0;
        for (int count;
             (count = ptap_sampler_next_batch(sampler, records, capacity, 0, &error)) > 0;) {
            largest = MAX(largest, (size_t)count);
            for (int i = 0; i < count; i++)
                if (is_sample_in(records[i], pages))
                    assert_int_equal(records[i]->as.sample->addr,
                                     (uintptr_t)pages.start + seen++ * pages.page_size);
            given += (size_t)count;
            assert_int_equal(totals_of(0)->samples, given);
        }
        assert_int_equal(seen, pages.count);
        assert_in_range(largest, MIN(capacity, 8), capacity);
        assert_fails(ptap_sampler_next_batch(sampler, records, 0, 0, &error), EINVAL,
                     PTAP_REASON_INVALID_ARGUMENT, "room");
        pages_unmap(pages);
    }
}

TEST(the_descriptor_stays_readable_while_records_remain)
{
    for (int variant = 0; variant < 2; variant++) {
        OPEN_FAULTS(.target = variant ? &own_process : NULL, .wakeup_events = 100);
        const struct pages pages = pages_map(1000);
        sample_touching(pages);
        size_t seen = 0;
        int result = 1;
        while (result > 0) {
            require(is_readable(PATIENCE));
            for (int taken = 0;
                 taken < 100 && (result = ptap_sampler_next(sampler, &record, 0, &error)) > 0;
                 taken++)
                seen += is_sample_in(record, pages);
        }
        assert_int_equal(result, -EAGAIN);
        assert_int_equal(seen, pages.count);
        assert_false(is_readable(0));
        pages_unmap(pages);
    }
}

TEST(a_record_below_the_watermark_wakes_its_reader_within_wakeup_ms)
{
    for (int variant = 0; variant < 4; variant++) {
        OPEN_FAULTS(.target = variant & 1 ? &own_process : NULL, .wakeup_ms = 5);
        const struct pages pages = pages_map(1);
        assert_ok(ptap_sampler_start(sampler));
        drain(pages, 0);
        pages_touch(pages);
        if (variant & 2)
            require(next_in(pages, -1));
        else
            do
                require(is_readable(PATIENCE));
            while (!next_in(pages, 0));
        pages_unmap(pages);
    }
}

static void *wake_when_asleep(void *unused)
{
    usleep(20000);
    ptap_sampler_wake(sampler);
    return unused;
}

TEST(another_thread_wakes_a_waiting_reader_once)
{
    OPEN_FAULTS(.sample_period = 1);
    pthread_t waker;
    require(pthread_create(&waker, NULL, wake_when_asleep, NULL) == 0);
    assert_int_equal(ptap_sampler_next(sampler, &record, -1, &error), -EINTR);
    pthread_join(waker, NULL);
    assert_int_equal(ptap_sampler_next(sampler, &record, 1, &error), -EAGAIN);

    ptap_sampler_wake(sampler);
    assert_true(is_readable(0));
    assert_int_equal(ptap_sampler_next(sampler, &record, -1, &error), -EINTR);
    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), -EAGAIN);
    assert_false(is_readable(0));
}

TEST(the_state_tells_of_records_and_of_the_end_and_takes_nothing)
{
    const struct pages pages = pages_map(10);
    struct child child;
    fork_child(&child, PTAP_SCOPE_PROCESS, pages_touch, pages);
    OPEN_FAULTS(.target = &child.target);
    assert_int_equal(ptap_sampler_state(sampler, &error), 0);
    assert_ok(ptap_sampler_start(sampler));
    release_child(&child);
    reap_child(&child);
    for (int i = 0; i < 2; i++)
        assert_int_equal(ptap_sampler_state(sampler, &error), PTAP_STATE_PENDING | PTAP_STATE_GONE);
    assert_true(is_readable(0));
    assert_int_equal(drain(pages, 0), 10);
    assert_int_equal(ptap_sampler_state(sampler, &error), PTAP_STATE_GONE);
    pages_unmap(pages);
}

TEST(a_record_stays_until_its_last_owner_releases_it)
{
    OPEN_FAULTS(.ring_size = 4096);
    const struct pages pages = pages_map(20);
    sample_touching(pages);
    const struct ptap_record *records[4], *first, *second;
    assert_int_equal(ptap_sampler_next_batch(sampler, records, 4, 0, &error), 4);
    const uint64_t address = records[1]->as.sample->addr;
    assert_ok(ptap_sampler_hold_record(sampler, records[1], &first, &error));
    assert_ok(ptap_sampler_hold_record(sampler, first, &second, &error));
    ptap_sampler_release(sampler, first);
    for (int round = 0; round < 30; round++) {
        while (ptap_sampler_next(sampler, &record, 0, &error) > 0)
            continue;
        assert_ok(ptap_sampler_start(sampler));
        cause_page_faults(20);
        assert_ok(ptap_sampler_stop(sampler));
    }
    assert_memory_equal((const char *)second->bytes + 8, &address, sizeof address);
    assert_int_equal(second->as.sample->addr, address);
    ptap_sampler_release(sampler, second);

    const struct ptap_record foreign = {.bytes = &address};
    assert_fails(ptap_sampler_hold_record(sampler, &foreign, &first, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "not from this sampler");
    pages_unmap(pages);
}

/* The writing end of a pipe without readers reports EPOLLERR alone, as such an event does. */
TEST(an_error_of_a_pinned_event_is_not_the_end_of_its_target)
{
    for (unsigned pinned = 0; pinned < 2; pinned++) {
        int ends[2];
        require(pipe2(ends, O_CLOEXEC) == 0);
        close(ends[0]);
        const struct perf_event_attr attr = {.pinned = pinned & 1};
        const struct ptap_event event = {.info = {.attr = &attr, .fd = ends[1]}};
        struct waiter waiter;
        assert_ok(ptap_waiter_open(&waiter, &error));
        assert_ok(ptap_waiter_add(&waiter, 0, &event, &error));
        assert_int_equal(ptap_waiter_wait(&waiter, 0, &error), 1);
        assert_int_equal(waiter_is_over(&waiter), !pinned);
        assert_int_equal(ptap_waiter_wait(&waiter, 0, &error), 0);
        ptap_waiter_close(&waiter);
        close(ends[1]);
    }
}

TEST(a_forked_child_releases_its_descriptors_and_leaves_the_parent_s_sampler_whole)
{
    const size_t before = count_open_descriptors();
    OPEN_FAULTS(.target = &own_process, .wakeup_events = 1, .side_band = PTAP_SIDE_BAND_TASKS);
    assert_ok(ptap_sampler_start(sampler));
    const pid_t child = fork();
    if (child == 0) {
        ptap_sampler_close(sampler);
        _exit(count_open_descriptors() != before);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
    const struct pages pages = pages_map(1);
    pages_touch(pages);
    require(next_in(pages, PATIENCE));
    pages_unmap(pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(batches_give_each_record_once_and_in_order_whatever_their_capacity),
        SAMPLER_TEST(the_descriptor_stays_readable_while_records_remain),
        SAMPLER_TEST(a_record_below_the_watermark_wakes_its_reader_within_wakeup_ms),
        SAMPLER_TEST(another_thread_wakes_a_waiting_reader_once),
        SAMPLER_TEST(the_state_tells_of_records_and_of_the_end_and_takes_nothing),
        SAMPLER_TEST(a_record_stays_until_its_last_owner_releases_it),
        SAMPLER_TEST(an_error_of_a_pinned_event_is_not_the_end_of_its_target),
        SAMPLER_TEST(a_forked_child_releases_its_descriptors_and_leaves_the_parent_s_sampler_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
