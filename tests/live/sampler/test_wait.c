/* Waking, merging and the end of a target. */
#include "live/sampling.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>

/* Long enough that only a lost wake-up can outlast it. */
enum { PATIENCE = 60000 };

TEST(the_last_records_come_before_the_end_though_they_woke_nobody)
{
    const enum ptap_scope scopes[] = {PTAP_SCOPE_THREAD, PTAP_SCOPE_TREE};
    for (size_t i = 0; i < 2; i++) {
        const struct pages pages = pages_map(10);
        struct child child;
        fork_child(&child, scopes[i], pages_touch, pages);
        OPEN_FAULTS(.target = &child.target);
        assert_ok(ptap_sampler_start(sampler));
        release_child(&child);
        assert_int_equal(drain(pages, -1), 10);
        assert_int_equal(ptap_sampler_next(sampler, &record, -1, &error), 0);
        assert_int_equal(poll(&(struct pollfd){ptap_sampler_fd(sampler), POLLIN}, 1, 30), 0);
        reap_child(&child);
        assert_int_equal(balanced_totals()->lost, 0);
        pages_unmap(pages);
    }
}

static void touch_on_each_cpu_in_turn(struct pages pages)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t i = 0, cpu = 0; i < pages.count; i += 10) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        pages_touch((struct pages){pages.start + i * pages.page_size, 10, pages.page_size});
    }
}

TEST(the_rings_of_all_cpus_are_merged_in_time_order)
{
    const struct pages pages = pages_map(400);
    struct child child;
    fork_child(&child, PTAP_SCOPE_PROCESS, touch_on_each_cpu_in_turn, pages);
    OPEN_FAULTS(.target = &child.target, .wakeup_events = 1);
    assert_ok(ptap_sampler_start(sampler));
    release_child(&child);
    for (size_t i = 0; i < pages.count; i++) {
        require(next_in(pages, PATIENCE));
        assert_int_equal(record->as.sample->addr, (uintptr_t)pages.start + i * pages.page_size);
    }
    assert_int_equal(drain(pages, -1), 0);
    reap_child(&child);
    assert_int_equal(balanced_totals()->out_of_order, 0);
    pages_unmap(pages);
}

TEST(a_flush_gives_what_a_live_target_has_written)
{
    const struct ptap_target target = {sizeof target, PTAP_SCOPE_PROCESS};
    OPEN_FAULTS(.target = &target);
    const struct pages pages = pages_map(10);
    assert_ok(ptap_sampler_start(sampler));
    pages_touch(pages);
    ptap_sampler_flush(sampler);
    assert_int_equal(drain(pages, 0), 10);
    pages_unmap(pages);
}

static int turns[2];

static void touch_a_page_each_turn(struct pages pages)
{
    for (size_t i = 0; i < pages.count && read(turns[0], &(char){0}, 1) == 1; i++)
        pages_touch((struct pages){pages.start + i * pages.page_size, 1, pages.page_size});
    if (read(turns[0], &(char){0}, 1) != 1)
        _exit(1);
}

static bool wait_by_poll(int epoll)
{
    (void)epoll;
    return poll(&(struct pollfd){ptap_sampler_fd(sampler), POLLIN}, 1, PATIENCE) == 1;
}

static bool wait_by_epoll(int epoll)
{
    return epoll_wait(epoll, &(struct epoll_event){0}, 1, PATIENCE) == 1;
}

/* The child takes its next fault only once we have seen the last, so a lost wake-up stalls both. */
TEST(the_caller_s_own_loop_wakes_for_every_record)
{
    for (int variant = 0; variant < 6; variant++) {
        const struct pages pages = pages_map(variant % 2 ? 10 : 300);
        struct child child;
        require(pipe(turns) == 0);
        fork_child(&child, variant % 2 ? PTAP_SCOPE_TREE : PTAP_SCOPE_THREAD,
                   touch_a_page_each_turn, pages);
        OPEN_FAULTS(.target = &child.target, .wakeup_events = variant < 4,
                    .wakeup_watermark = variant >= 4);
        const int epoll = epoll_create1(EPOLL_CLOEXEC);
        struct epoll_event interest = {.events = EPOLLIN | (variant >= 4 ? EPOLLET : 0U)};
        require(epoll_ctl(epoll, EPOLL_CTL_ADD, ptap_sampler_fd(sampler), &interest) == 0);
        assert_ok(ptap_sampler_start(sampler));
        release_child(&child);
        for (size_t i = 0; i < pages.count; i++) {
            require(write(turns[1], "", 1) == 1);
            while (drain(pages, 0) == 0)
                require((variant < 2 ? wait_by_poll : wait_by_epoll)(epoll));
        }
        require(write(turns[1], "", 1) == 1);
        reap_child(&child);
        close(epoll);
        close(turns[0]);
        close(turns[1]);
        pages_unmap(pages);
    }
}

TEST(the_reader_is_woken_only_after_so_many_samples)
{
    OPEN_FAULTS(.wakeup_events = 100);
    struct pollfd readable = {ptap_sampler_fd(sampler), POLLIN};
    const struct pages pages = pages_map(100);
    sample_touching((struct pages){pages.start, 50, pages.page_size});
    assert_int_equal(poll(&readable, 1, 20), 0);
    sample_touching(pages);
    assert_int_equal(poll(&readable, 1, PATIENCE), 1);
    pages_unmap(pages);
}

static void on_alarm(int signal_number)
{
    (void)signal_number;
}

TEST(a_wait_ends_at_its_timeout_or_at_a_signal)
{
    OPEN_FAULTS(.sample_period = 1);
    assert_int_equal(ptap_sampler_next(sampler, &record, 10, &error), -EAGAIN);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    const int result = ptap_sampler_next(sampler, &record, -1, &error);
    setitimer(ITIMER_REAL, &(struct itimerval){{0}}, NULL);
    assert_int_equal(result, -EINTR);
}

static struct pages later_pages;

static void *leave_after_a_turn(void *tid)
{
    __atomic_store_n((pid_t *)tid, gettid(), __ATOMIC_RELEASE);
    if (read(turns[0], &(char){0}, 1) == 1)
        pages_touch(later_pages);
    return NULL;
}

TEST(a_ring_lives_on_when_the_thread_that_it_was_mapped_for_has_gone)
{
    pid_t tids[2] = {0};
    pthread_t threads[2];
    require(pipe(turns) == 0);
    for (size_t i = 0; i < 2; i++) {
        require(pthread_create(&threads[i], NULL, leave_after_a_turn, &tids[i]) == 0);
        while (!__atomic_load_n(&tids[i], __ATOMIC_ACQUIRE))
            sched_yield();
    }
    const struct ptap_target target = {sizeof target, PTAP_SCOPE_THREAD, tids, 2};
    OPEN_FAULTS(.target = &target, .wakeup_events = 1, .sample_type = PERF_SAMPLE_TID);
    assert_ok(ptap_sampler_start(sampler));
    for (size_t i = 0; i < 2; i++) {
        const struct pages pages = later_pages = pages_map(1);
        require(write(turns[1], "", 1) == 1);
        require(next_in(pages, PATIENCE));
        pthread_join(threads[(pid_t)record->tid == tids[1]], NULL);
        assert_int_equal(drain(pages, i ? -1 : 20), 0);
        pages_unmap(pages);
    }
    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), 0);
    close(turns[0]);
    close(turns[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(the_last_records_come_before_the_end_though_they_woke_nobody),
        SAMPLER_TEST(the_rings_of_all_cpus_are_merged_in_time_order),
        SAMPLER_TEST(a_flush_gives_what_a_live_target_has_written),
        SAMPLER_TEST(the_caller_s_own_loop_wakes_for_every_record),
        SAMPLER_TEST(the_reader_is_woken_only_after_so_many_samples),
        SAMPLER_TEST(a_wait_ends_at_its_timeout_or_at_a_signal),
        SAMPLER_TEST(a_ring_lives_on_when_the_thread_that_it_was_mapped_for_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
