#include "live/counting.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 1000 };

TEST(threads_older_and_newer_than_the_counter_count_once)
{
    struct worker workers[8];
    for (size_t i = 0; i < 4; i++)
        worker_start(&workers[i], PAGES);
    struct ptap_counters *counters = counters_on("faults:u", TARGET(.scope = PTAP_SCOPE_PROCESS));
    for (size_t i = 4; i < 8; i++)
        worker_start(&workers[i], PAGES);
    ptap_counters_start(counters);
    for (size_t i = 0; i < 8; i++)
        worker_work(&workers[i]);
    ptap_counters_stop(counters);
    assert_faults(first_count(counters), 8 * PAGES);

    struct ptap_count count;
    pid_t tid;
    size_t old_workers = 0;
    for (size_t i = 0; ptap_counters_by_thread(counters, i, &tid, &count, 1) == 1; i++) {
        if (tid == getpid()) {
            assert_faults(count, 4 * PAGES);
        } else if (old_workers < 4 && tid == workers[old_workers].tid) {
            assert_faults(count, PAGES);
            old_workers++;
        }
    }
    assert_int_equal(old_workers, 4);
    for (size_t i = 0; i < 8; i++)
        worker_end(&workers[i]);
    ptap_counters_close(counters);
}

/* A crowd of threads that grows until it is told to stop. Then each writes to `watched` once. */
enum { LARGEST_CROWD = 600, FOUNDERS = 3 };

static volatile long watched;

static struct crowd {
    pthread_t threads[LARGEST_CROWD];
    atomic_size_t size, settled;
    atomic_bool grows;
    pthread_mutex_t turn;
    pthread_rwlock_t gate;
} crowd;

static void *pass_by(void *nothing)
{
    return nothing;
}

static void *join_crowd(void *is_founder);

static void add_to_crowd(void *is_founder)
{
    pthread_mutex_lock(&crowd.turn);
    if (crowd.size < LARGEST_CROWD &&
        pthread_create(&crowd.threads[crowd.size], NULL, join_crowd, is_founder) == 0)
        crowd.size++;
    pthread_mutex_unlock(&crowd.turn);
}

/* Founders add threads that stay and threads that end at once. Each other thread adds one more. */
static void *join_crowd(void *is_founder)
{
    while (is_founder && crowd.grows) {
        pthread_t visitor;
        add_to_crowd(NULL);
        if (pthread_create(&visitor, NULL, pass_by, NULL) == 0)
            pthread_join(visitor, NULL);
        usleep(100);
    }
    if (!is_founder && crowd.grows && crowd.size % 3 == 0)
        add_to_crowd(NULL);
    crowd.settled++;
    pthread_rwlock_rdlock(&crowd.gate);
    pthread_rwlock_unlock(&crowd.gate);
    pthread_mutex_lock(&crowd.turn);
    watched = 1;
    pthread_mutex_unlock(&crowd.turn);
    return NULL;
}

static size_t crowd_size_once_settled(void)
{
    for (;; usleep(1000)) {
        pthread_mutex_lock(&crowd.turn);
        const size_t size = crowd.size, settled = crowd.settled;
        pthread_mutex_unlock(&crowd.turn);
        if (settled == size)
            return size;
    }
}

TEST(each_thread_counts_once_while_the_process_keeps_starting_them)
{
    const int rounds = getenv("PERFTAP_IN_GUEST") ? 2 : 8;
    char events[128];
    snprintf(events, sizeof events, "{faults:u,%s}", watchpoint_on(&watched));
    for (int round = 0; round < rounds; round++) {
        crowd = (struct crowd){
            .grows = true, .turn = PTHREAD_MUTEX_INITIALIZER, .gate = PTHREAD_RWLOCK_INITIALIZER};
        pthread_rwlock_wrlock(&crowd.gate);
        for (int i = 0; i < FOUNDERS; i++)
            add_to_crowd(&crowd);
        while (crowd.size < 20)
            usleep(100);
        struct ptap_counters *counters = counters_on(events, TARGET(.scope = PTAP_SCOPE_TREE));
        crowd.grows = false;
        const size_t size = crowd_size_once_settled();
        assert_ok(ptap_counters_start(counters));
        pthread_rwlock_unlock(&crowd.gate);
        for (size_t i = 0; i < size; i++)
            pthread_join(crowd.threads[i], NULL);
        struct ptap_count counts[2];
        assert_ok(ptap_counters_read(counters, counts, 2, &error));
        if (ptap_counters_note(counters, 0))
            fail_test("%s", ptap_counters_note(counters, 0)->message);
        assert_int_equal(counts[1].value, size);
        ptap_counters_close(counters);
    }
}

static struct worker latecomers[3];
static size_t latecomer_count, opens_to_wait;
static bool witnesses_fail;

/* Starts a thread right after chosen opens on this thread: in each attach, between the two events.
 */
static int start_threads_meanwhile(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                                   unsigned long flags)
{
    errno = ENOMEM;
    if (witnesses_fail && attr->context_switch)
        return -1;
    const int fd = real_open_event(attr, pid, cpu, group, flags);
    if (pid == getpid() && attr->config != PERF_COUNT_SW_DUMMY && opens_to_wait-- % 2 == 0 &&
        latecomer_count < 2)
        worker_start(&latecomers[latecomer_count++], PAGES);
    return fd;
}

/* Returns the counters, with the latecomers' faults counted. */
static struct ptap_counters *attach_with_latecomers(void)
{
    latecomer_count = 0;
    opens_to_wait = 0;
    worker_start(&latecomers[2], PAGES);
    fake_open_event(start_threads_meanwhile);
    struct ptap_counters *counters;
    assert_ok(ptap_counters_open(
        &counters, "faults:u,minor-faults:u",
        COUNTING(.flags = PTAP_COUNTERS_UNWATCHED, .target = TARGET(.scope = PTAP_SCOPE_TREE)),
        &error));
    assert_int_equal(latecomer_count, 2);
    ptap_counters_start(counters);
    for (size_t i = 0; i < 3; i++)
        worker_work(&latecomers[i]);
    ptap_counters_stop(counters);
    for (size_t i = 0; i < 3; i++)
        worker_end(&latecomers[i]);
    return counters;
}

TEST(a_thread_that_inherited_half_the_events_gets_each_once)
{
    witnesses_fail = false;
    struct ptap_counters *counters = attach_with_latecomers();
    struct ptap_count counts[2];
    assert_ok(ptap_counters_read(counters, counts, 2, &error));
    assert_faults(counts[0], 3 * PAGES);
    assert_faults(counts[1], 3 * PAGES);
    assert_null(ptap_counters_note(counters, 0));
    assert_int_equal(count_perf_mappings(), 0);
    ptap_counters_close(counters);
}

TEST(without_witnesses_no_thread_counts_twice_and_a_note_says_so)
{
    witnesses_fail = true;
    struct ptap_counters *counters = attach_with_latecomers();
    assert_faults(first_count(counters), 3 * PAGES);
    assert_contains(note_with(counters, PTAP_REASON_ATTACH_RACE)->message, "may be missed");
    assert_int_equal(ptap_count_flags(first_count(counters)), PTAP_COUNT_INCOMPLETE);
    ptap_counters_close(counters);
}

TEST(thousands_of_threads_work_with_the_descriptors_that_the_refusal_names)
{
    const size_t count = getenv("PERFTAP_IN_GUEST") ? 200 : 2000;
    struct rlimit given;
    require(getrlimit(RLIMIT_NOFILE, &given) == 0);
    if (given.rlim_max < 2 * count + 100)
        skip_because("the hard limit on descriptors is too low");
    struct worker *workers = calloc(count, sizeof *workers);
    require(workers);
    for (size_t i = 0; i < count; i++)
        worker_start(&workers[i], 1);

    struct ptap_counters *counters;
    const struct ptap_counters_options *options =
        COUNTING(.target = TARGET(.scope = PTAP_SCOPE_TREE));
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, given.rlim_max}) == 0);
    assert_fails(ptap_counters_open(&counters, "{faults,task-clock}:u", options, &error), EMFILE,
                 PTAP_REASON_TOO_MANY_FILES, "ulimit -n ");
    const rlim_t needed = strtoul(strstr(error.message, "-n ") + strlen("-n "), NULL, 10);
    assert_in_range(needed, 2 * count, 2 * count + 100);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, given.rlim_max}) == 0);
    assert_ok(ptap_counters_open(&counters, "{faults,task-clock}:u", options, &error));

    ptap_counters_start(counters);
    for (size_t i = 0; i < count; i++)
        worker_work(&workers[i]);
    assert_faults(first_count(counters), count);
    ptap_counters_close(counters);
    for (size_t i = 0; i < count; i++)
        worker_end(&workers[i]);
    free(workers);
    require(setrlimit(RLIMIT_NOFILE, &given) == 0);
}

static pid_t start_sleeper(void)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        for (;;)
            pause();
    }
    require(child > 0);
    return child;
}

static int kill_target_after_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                                  unsigned long flags)
{
    const int fd = real_open_event(attr, pid, cpu, group, flags);
    if (fd >= 0 && pid > 0 && pid != getpid())
        require(kill(pid, SIGKILL) == 0 &&
                waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
    return fd;
}

TEST(a_target_that_dies_during_the_attach_is_named_and_leaks_nothing)
{
    const size_t before = count_open_descriptors();
    fake_open_event(kill_target_after_open);
    for (uint32_t scope = PTAP_SCOPE_THREAD; scope <= PTAP_SCOPE_TREE; scope++) {
        const pid_t child = start_sleeper();
        struct ptap_counters *counters;
        assert_fails(ptap_counters_open(
                         &counters, "{faults,task-clock}:u",
                         COUNTING(.target = TARGET(.scope = scope, .pids = &child, .pid_count = 1)),
                         &error),
                     ESRCH, PTAP_REASON_NO_TARGET, "has ended");
        require(waitpid(child, NULL, 0) == child);
    }
    assert_int_equal(count_open_descriptors(), before);
}

TEST(a_process_that_has_gone_does_not_sink_the_others)
{
    const pid_t pids[] = {start_sleeper(), getpid(), 0};
    require(kill(pids[0], SIGKILL) == 0 && waitpid(pids[0], NULL, 0) == pids[0]);
    struct ptap_counters *counters =
        counters_on("faults:u", TARGET(.scope = PTAP_SCOPE_TREE, .pids = pids, .pid_count = 3));
    assert_contains(note_with(counters, PTAP_REASON_NO_TARGET)->message, "has ended");
    ptap_counters_start(counters);
    cause_page_faults(PAGES);
    assert_faults(first_count(counters), PAGES);
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(threads_older_and_newer_than_the_counter_count_once, fake_reset),
        cmocka_unit_test_teardown(each_thread_counts_once_while_the_process_keeps_starting_them,
                                  fake_reset),
        cmocka_unit_test_teardown(a_thread_that_inherited_half_the_events_gets_each_once,
                                  fake_reset),
        cmocka_unit_test_teardown(without_witnesses_no_thread_counts_twice_and_a_note_says_so,
                                  fake_reset),
        cmocka_unit_test_teardown(
            thousands_of_threads_work_with_the_descriptors_that_the_refusal_names, fake_reset),
        cmocka_unit_test_teardown(a_target_that_dies_during_the_attach_is_named_and_leaks_nothing,
                                  fake_reset),
        cmocka_unit_test_teardown(a_process_that_has_gone_does_not_sink_the_others, fake_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
