#include "live/counting.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 1000, MOST_COUNTS = 4 };

#define EVENTS "page-faults:u,{task-clock,major-faults,minor-faults}:u"

static struct ptap_counters *counters;
static struct ptap_count totals[MOST_COUNTS], share[MOST_COUNTS];

static void open_by_thread(enum ptap_scope scope, uint32_t flags)
{
    assert_ok(ptap_counters_open(
        &counters, EVENTS,
        COUNTING(.flags = PTAP_COUNTERS_BY_THREAD | flags, .target = TARGET(.scope = scope)),
        &error));
    assert_null(ptap_counters_note(counters, 0));
}

static int close_counters(void **state)
{
    ptap_counters_close(counters);
    counters = NULL;
    return fake_reset(state);
}

/* Stores the share of a thread, and returns its index, or -1. */
static int find_thread(pid_t wanted)
{
    pid_t tid;
    for (int i = 0; ptap_counters_by_thread(counters, (size_t)i, &tid, share, MOST_COUNTS) > 0; i++)
        if (tid == wanted)
            return i;
    return -1;
}

static void lap_and_add_up(void)
{
    assert_ok(ptap_counters_lap(counters, totals, MOST_COUNTS, &error));
    assert_int_equal(totals[0].state, PTAP_COUNT_EXACT);
    uint64_t sum = 0;
    pid_t tid;
    for (size_t i = 0; ptap_counters_by_thread(counters, i, &tid, share, 1) > 0; i++)
        sum += share[0].value == PTAP_UNKNOWN ? 0 : share[0].value;
    assert_int_equal(sum, totals[0].value);
}

static pid_t fault_in_child(size_t count)
{
    const struct pages pages = pages_map(count);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NAME, "faulter");
        _exit(!touch_pages((void *)&pages));
    }
    require(waitpid(child, NULL, 0) == child);
    pages_unmap(pages);
    return child;
}

static bool end_at_once(__attribute__((unused)) void *unused)
{
    return true;
}

/* Whether the kernel writes a READ record when a task with inherited events ends. */
static bool kernel_tells_departures(void)
{
    struct perf_event_attr attr = faults_attr();
    attr.inherit = attr.inherit_stat = 1;
    struct ptap_event *event;
    struct ptap_ring *ring;
    const struct perf_event_header *record;
    assert_ok(ptap_event_open(&event, &attr, 0, sched_getcpu(), NULL, 0, &error));
    assert_ok(ptap_ring_open(&ring, event, NULL, &error));
    /* An event that is not inherited keeps the child from trading its events for ours. */
    struct ptap_event *anchor = event_on_self(faults_attr());
    assert_in_child(end_at_once, NULL);
    const bool tells = ptap_ring_next(ring, &record, &error) > 0;
    print_message("this kernel %s departures\n", tells ? "tells" : "does not tell");
    ptap_ring_close(ring);
    ptap_event_close(event);
    ptap_event_close(anchor);
    return tells;
}

TEST(a_process_that_came_and_went_unseen_is_exact_or_says_that_it_was_not_counted)
{
    const bool is_told = kernel_tells_departures();
    for (uint32_t flags = 0; flags <= PTAP_COUNTERS_BY_CPU; flags++) {
        open_by_thread(PTAP_SCOPE_TREE, flags);
        ptap_counters_start(counters);
        const pid_t children[] = {fault_in_child(PAGES), fault_in_child((size_t)2 * PAGES)};
        ptap_counters_stop(counters);
        lap_and_add_up();
        for (size_t i = 0; i < 2; i++) {
            assert_int_equal(find_thread(children[i]), i + 1);
            assert_string_equal(ptap_counters_thread_name(counters, i + 1), "faulter");
            assert_int_equal(share[0].state, is_told ? PTAP_COUNT_EXACT : PTAP_COUNT_NEVER_RAN);
            assert_int_equal(ptap_count_flags(share[0]), is_told ? 0 : PTAP_COUNT_INCOMPLETE);
            if (is_told) {
                assert_faults(share[0], (i + 1) * PAGES);
                assert_int_equal(share[2].value + share[3].value, share[0].value);
            }
        }
        assert_int_equal(find_thread(getpid()), 0);
        assert_int_equal(ptap_count_flags(share[0]), is_told ? 0 : PTAP_COUNT_WITH_OTHERS);
        require(is_told ? share[0].value < PAGES : share[0].value >= (size_t)3 * PAGES);

        lap_and_add_up();
        assert_int_equal(find_thread(children[0]), -1);
        close_counters(NULL);
    }
}

TEST(a_new_thread_that_lives_on_lacks_its_start_and_is_exact_from_the_next_lap)
{
    struct worker worker;
    open_by_thread(PTAP_SCOPE_PROCESS, 0);
    ptap_counters_start(counters);
    worker_start(&worker, PAGES);
    const pid_t tid = worker.tid;
    assert_ok(ptap_counters_drain(counters, &error));
    worker_work(&worker);
    ptap_counters_stop(counters);
    lap_and_add_up();
    assert_int_equal(find_thread(tid), 1);
    assert_faults(share[0], PAGES);
    assert_int_equal(share[0].state, PTAP_COUNT_ESTIMATED);
    assert_int_equal(ptap_count_flags(share[0]), PTAP_COUNT_INCOMPLETE);
    assert_int_equal(find_thread(getpid()), 0);
    assert_int_equal(ptap_count_flags(share[0]), PTAP_COUNT_WITH_OTHERS);

    for (size_t is_running = 0; is_running < 2; is_running++) {
        pages_unmap(worker.pages);
        worker.pages = pages_map(300);
        if (is_running)
            ptap_counters_start(counters);
        worker_work(&worker);
        ptap_counters_stop(counters);
        lap_and_add_up();
        find_thread(tid);
        assert_int_equal(share[3].state, PTAP_COUNT_EXACT);
        assert_int_equal(share[3].value, 300 * is_running);
    }
    worker_end(&worker);
}

TEST(a_thread_that_starts_before_the_counters_do_is_exact)
{
    struct worker worker;
    open_by_thread(PTAP_SCOPE_PROCESS, 0);
    worker_start(&worker, PAGES);
    ptap_counters_start(counters);
    worker_work(&worker);
    const pid_t outsider = fault_in_child(PAGES);
    ptap_counters_stop(counters);
    lap_and_add_up();
    assert_int_equal(find_thread(outsider), -1);
    find_thread(worker.tid);
    assert_faults(share[0], PAGES);
    assert_int_equal(share[0].state, PTAP_COUNT_EXACT);
    worker_end(&worker);
}

static void *run_true(__attribute__((unused)) void *unused)
{
    _exit(execl("/bin/true", "true", NULL));
}

static bool exec_from_thread(__attribute__((unused)) void *unused)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, run_true, NULL) == 0 && pause() == 0;
}

TEST(a_thread_that_execs_goes_on_under_the_id_of_its_process)
{
    pid_t tids[2];
    open_by_thread(PTAP_SCOPE_TREE, 0);
    ptap_counters_start(counters);
    assert_in_child(exec_from_thread, NULL);
    ptap_counters_stop(counters);
    lap_and_add_up();
    for (size_t i = 0; i < 2; i++)
        assert_ok(ptap_counters_by_thread(counters, i + 1, &tids[i], share, 1));
    assert_int_equal(tids[0], tids[1]);
    assert_string_equal(ptap_counters_thread_name(counters, 2), "true");
    assert_null(ptap_counters_thread_name(counters, 3));
}

/* The kernel trades the events of two such threads when it switches from one to the other. */
TEST(threads_that_take_turns_on_one_cpu_keep_each_count_under_its_name)
{
    struct worker workers[2];
    pin_to(sched_getcpu());
    open_by_thread(PTAP_SCOPE_PROCESS, 0);
    ptap_counters_start(counters);
    for (size_t i = 0; i < 2; i++)
        worker_start(&workers[i], PAGES);
    for (size_t turn = 0; turn < 101; turn++)
        worker_work(&workers[turn % 2]);
    for (size_t i = 0; i < 2; i++)
        worker_end(&workers[i]);
    ptap_counters_stop(counters);
    unpin();
    assert_ok(ptap_counters_read(counters, totals, MOST_COUNTS, &error));
    assert_in_range(totals[0].value, 2 * PAGES, 3 * PAGES);
    assert_int_equal(totals[2].value + totals[3].value, totals[0].value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#define SHARE_TEST(name) cmocka_unit_test_teardown(name, close_counters)
        SHARE_TEST(a_process_that_came_and_went_unseen_is_exact_or_says_that_it_was_not_counted),
        SHARE_TEST(a_new_thread_that_lives_on_lacks_its_start_and_is_exact_from_the_next_lap),
        SHARE_TEST(a_thread_that_starts_before_the_counters_do_is_exact),
        SHARE_TEST(a_thread_that_execs_goes_on_under_the_id_of_its_process),
        SHARE_TEST(threads_that_take_turns_on_one_cpu_keep_each_count_under_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
