/* Under load, every event is still either delivered or counted as lost. */
#include "support/test.h"
#include "support/work.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES_EACH = 10, SMALL_STACK = 256 << 10 };

struct tally {
    struct pages watched;
    uint64_t samples, watched_samples, forks, exits;
};

static struct ptap_sampler *open_sampler(struct ptap_target target, uint64_t ring_size,
                                         uint32_t side_band)
{
    target.size = sizeof target;
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .side_band = side_band,
        .allow = PTAP_ALLOW_SMALLER_RING,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
        .ring_size = ring_size,
        .target = &target,
    };
    struct ptap_sampler *sampler;
    assert_ok(ptap_sampler_open(&sampler, "page-faults:u", &options, &error));
    return sampler;
}

/* Takes one record, and returns what ptap_sampler_next() did. */
static int take(struct ptap_sampler *sampler, int timeout, struct tally *tally)
{
    const struct ptap_record *record;
    const int result = ptap_sampler_next(sampler, &record, timeout, &error);
    if (result != -EAGAIN)
        assert_ok(result);
    if (result <= 0)
        return result;
    tally->forks += record->type == PERF_RECORD_FORK;
    tally->exits += record->type == PERF_RECORD_EXIT;
    if (record->type == PERF_RECORD_SAMPLE) {
        const uint64_t offset = record->as.sample->addr - (uintptr_t)tally->watched.start;
        tally->samples++;
        tally->watched_samples += offset < tally->watched.count * tally->watched.page_size;
    }
    return result;
}

static void drain(struct ptap_sampler *sampler, struct tally *tally)
{
    while (take(sampler, 0, tally) > 0)
        continue;
}

/* Reads the rest, closes the sampler, and checks that its totals add up. */
static struct ptap_sampling_totals finish(struct ptap_sampler *sampler, struct tally *tally)
{
    const struct ptap_sampling_totals *view;
    assert_ok(ptap_sampler_stop(sampler));
    drain(sampler, tally);
    assert_ok(ptap_sampler_totals(sampler, 0, &view, &error));
    const struct ptap_sampling_totals totals = *view;
    ptap_sampler_close(sampler);
    need_linux(6, 0);
    require(totals.lost != PTAP_UNKNOWN);
    print_message("%" PRIu64 " events: %" PRIu64 " delivered, %" PRIu64 " lost\n", totals.count,
                  totals.samples, totals.lost);
    assert_int_equal(totals.samples, tally->samples);
    assert_int_equal(totals.samples + totals.lost, totals.count);
    return totals;
}

static void touch_share(struct pages all, size_t index)
{
    all.start += index * PAGES_EACH * all.page_size;
    all.count = PAGES_EACH;
    pages_touch(all);
}

TEST(ten_million_events_add_up_through_small_rings_and_a_slow_reader)
{
    enum { EVENTS = 10000000, RECORDS_BETWEEN_NAPS = 100, NAP_MICROSECONDS = 200 };
    int gate[2];
    require(pipe(gate) == 0);
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 1)
            cause_page_faults(EVENTS);
        _exit(0);
    }

    struct tally tally = {0};
    struct ptap_sampler *sampler = open_sampler(
        (struct ptap_target){.scope = PTAP_SCOPE_TREE, .pids = &child, .pid_count = 1}, 4096, 0);
    assert_ok(ptap_sampler_start(sampler));
    require(write(gate[1], "", 1) == 1);
    while (take(sampler, -1, &tally) > 0)
        if (tally.samples % RECORDS_BETWEEN_NAPS == 0)
            usleep(NAP_MICROSECONDS);
    require(waitpid(child, NULL, 0) == child);

    const struct ptap_sampling_totals totals = finish(sampler, &tally);
    assert_in_range(totals.count, EVENTS, EVENTS + EVENTS / 1000);
    assert_true(totals.samples > 0 && totals.lost > 0);
}

static struct {
    pthread_barrier_t start;
    struct pages pages;
} crowd;

static void *touch_when_told(void *index)
{
    pthread_barrier_wait(&crowd.start);
    touch_share(crowd.pages, (uintptr_t)index);
    return NULL;
}

static void start_threads(pthread_t *threads, size_t first, size_t end)
{
    pthread_attr_t small;
    require(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, SMALL_STACK) == 0);
    for (size_t i = first; i < end; i++)
        require(pthread_create(&threads[i], &small, touch_when_told, (void *)i) == 0);
    pthread_attr_destroy(&small);
}

TEST(two_thousand_old_threads_and_as_many_new_are_each_seen_once)
{
    enum { OLD = 2000, ALL = 2 * OLD, WATCHED = ALL * PAGES_EACH };
    struct rlimit files;
    require(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    require(setrlimit(RLIMIT_NOFILE, &files) == 0);
    if (files.rlim_cur < (rlim_t)(OLD * (sysconf(_SC_NPROCESSORS_ONLN) + 2)))
        skip_because("it takes a descriptor for each thread and CPU");

    static pthread_t threads[ALL];
    struct tally tally = {.watched = crowd.pages = pages_map(WATCHED)};
    require(pthread_barrier_init(&crowd.start, NULL, ALL + 1) == 0);
    start_threads(threads, 0, OLD);

    const struct ptap_target process = {.size = sizeof process, .scope = PTAP_SCOPE_PROCESS};
    const struct ptap_counters_options options = {.size = sizeof options, .target = &process};
    struct ptap_counters *counters;
    assert_ok(ptap_counters_open(&counters, "page-faults:u", &options, &error));
    struct ptap_sampler *sampler = open_sampler(process, 4 << 20, 0);
    assert_ok(ptap_sampler_start(sampler));
    assert_ok(ptap_counters_start(counters));

    start_threads(threads, OLD, ALL);
    pthread_barrier_wait(&crowd.start);
    for (size_t i = 0; i < ALL; i++) {
        require(pthread_join(threads[i], NULL) == 0);
        drain(sampler, &tally);
    }

    struct ptap_count count;
    assert_ok(ptap_counters_stop(counters));
    assert_ok(ptap_counters_read(counters, &count, 1, &error));
    ptap_counters_close(counters);
    const struct ptap_sampling_totals totals = finish(sampler, &tally);
    assert_in_range(tally.watched_samples + totals.lost, WATCHED, WATCHED + totals.lost);
    assert_in_range(count.value, WATCHED, totals.count);
    pages_unmap(crowd.pages);
}

TEST(five_thousand_short_processes_are_each_seen_from_fork_to_exit)
{
    enum { PROCESSES = 5000 };
    struct tally tally = {.watched = pages_map(PAGES_EACH)};
    struct ptap_sampler *sampler =
        open_sampler((struct ptap_target){.scope = PTAP_SCOPE_TREE}, 4 << 20, PTAP_SIDE_BAND_TASKS);
    assert_ok(ptap_sampler_start(sampler));
    for (size_t i = 0; i < PROCESSES; i++) {
        const pid_t child = fork();
        if (child == 0) {
            touch_share(tally.watched, 0);
            _exit(0);
        }
        require(child > 0 && waitpid(child, NULL, 0) == child);
        drain(sampler, &tally);
    }

    const struct ptap_sampling_totals totals = finish(sampler, &tally);
    assert_int_equal(totals.lost + totals.lost_side_band, 0);
    assert_int_equal(tally.watched_samples, PROCESSES * PAGES_EACH);
    assert_int_equal(tally.forks, PROCESSES);
    assert_int_equal(tally.exits, PROCESSES);
    pages_unmap(tally.watched);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_million_events_add_up_through_small_rings_and_a_slow_reader),
        cmocka_unit_test(two_thousand_old_threads_and_as_many_new_are_each_seen_once),
        cmocka_unit_test(five_thousand_short_processes_are_each_seen_from_fork_to_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
