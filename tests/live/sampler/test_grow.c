/* Taking on processes and threads while sampling, and sampling many with few descriptors. */
#include "live/sampling.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PATIENCE = 60000, PAGES = 10, SIDE_BAND = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP };

static void do_nothing(struct pages pages)
{
    (void)pages;
}

static bool next_of_type(uint32_t type, pid_t tid, int timeout)
{
    while (ptap_sampler_next(sampler, &record, timeout, &error) > 0)
        if (record->type == type &&
            (type == PERF_RECORD_FORK ? record->as.task->tid : record->tid) == (uint32_t)tid)
            return true;
    return false;
}

TEST(a_running_sampler_takes_on_a_process_and_accounts_for_it)
{
    for (uint32_t scope = PTAP_SCOPE_THREAD; scope <= PTAP_SCOPE_TREE; scope++) {
        const struct pages pages = pages_map(PAGES);
        struct child first, second;
        fork_child(&first, scope, pages_touch, pages);
        fork_child(&second, scope, pages_touch, pages);
        OPEN_FAULTS(.target = &first.target, .side_band = SIDE_BAND);
        assert_ok(ptap_sampler_start(sampler));
        assert_ok(ptap_sampler_add_process(sampler, second.pid, &error));
        assert_fails(ptap_sampler_add_process(sampler, second.pid, &error), EEXIST,
                     PTAP_REASON_INVALID_ARGUMENT, "already");
        require(next_of_type(PERF_RECORD_MMAP2, second.pid, 0));
        release_child(&first);
        release_child(&second);
        assert_int_equal(drain(pages, -1), 2 * PAGES);
        reap_child(&first);
        reap_child(&second);
        assert_int_equal(balanced_totals()->lost, 0);
        assert_int_equal(ptap_sampler_add_process(sampler, second.pid, &error), -ESRCH);
        pages_unmap(pages);
    }
}

TEST(processes_that_come_and_go_leave_their_counts_and_no_descriptors)
{
    for (uint32_t scope = PTAP_SCOPE_THREAD; scope <= PTAP_SCOPE_PROCESS; scope++) {
        const struct pages pages = pages_map(PAGES);
        struct child child;
        size_t descriptors = 0;
        for (int round = 0; round < 6; round++) {
            fork_child(&child, scope, pages_touch, pages);
            if (round == 0)
                OPEN_FAULTS(.target = &child.target);
            else
                assert_ok(ptap_sampler_add_process(sampler, child.pid, &error));
            if (round == 0)
                assert_ok(ptap_sampler_start(sampler));
            release_child(&child);
            assert_int_equal(drain(pages, -1), PAGES);
            reap_child(&child);
            descriptors = round <= 1 ? count_open_descriptors() : descriptors;
            assert_int_equal(count_open_descriptors(), descriptors);
        }
        require(balanced_totals()->count >= UINT64_C(6) * PAGES);
        pages_unmap(pages);
    }
}

TEST(a_stopped_sampler_leaves_an_added_process_stopped)
{
    const struct pages pages = pages_map(PAGES);
    struct child first, second;
    fork_child(&first, PTAP_SCOPE_PROCESS, do_nothing, pages);
    fork_child(&second, PTAP_SCOPE_PROCESS, pages_touch, pages);
    OPEN_FAULTS(.target = &first.target);
    assert_ok(ptap_sampler_add_process(sampler, second.pid, &error));
    release_child(&first);
    release_child(&second);
    assert_int_equal(drain(pages, -1), 0);
    reap_child(&first);
    reap_child(&second);
    pages_unmap(pages);
}

TEST(a_tree_takes_on_an_older_child_but_not_one_that_inherited_its_events)
{
    const struct ptap_target tree = {sizeof tree, PTAP_SCOPE_TREE};
    struct child older, younger;
    fork_child(&older, PTAP_SCOPE_TREE, do_nothing, (struct pages){0});
    OPEN_FAULTS(.target = &tree);
    fork_child(&younger, PTAP_SCOPE_TREE, do_nothing, (struct pages){0});
    assert_int_equal(ptap_sampler_add_process(sampler, younger.pid, &error), -EEXIST);
    assert_ok(ptap_sampler_add_process(sampler, older.pid, &error));
    reap_child(&younger);
    reap_child(&older);
}

/* A thread that touches its pages once it is told to. */
struct toucher {
    pthread_t thread;
    struct pages pages;
    pid_t tid;
};

static int gate[2];

static void *touch_when_told(void *context)
{
    struct toucher *toucher = context;
    __atomic_store_n(&toucher->tid, gettid(), __ATOMIC_RELEASE);
    if (read(gate[0], &(char){0}, 1) == 0)
        pages_touch(toucher->pages);
    return NULL;
}

static void start_touchers(struct toucher *touchers, size_t count, struct pages pages)
{
    pthread_attr_t small;
    require(pipe(gate) == 0 && pthread_attr_init(&small) == 0 &&
            pthread_attr_setstacksize(&small, 256 << 10) == 0);
    for (size_t i = 0; i < count; i++) {
        const size_t share = pages.count / count;
        touchers[i] = (struct toucher){
            .pages = {pages.start + i * share * pages.page_size, share, pages.page_size}};
        require(pthread_create(&touchers[i].thread, &small, touch_when_told, &touchers[i]) == 0);
    }
    for (size_t i = 0; i < count; i++)
        while (!__atomic_load_n(&touchers[i].tid, __ATOMIC_ACQUIRE))
            sched_yield();
    pthread_attr_destroy(&small);
}

static void finish_touchers(struct toucher *touchers, size_t count)
{
    close(gate[1]);
    for (size_t i = 0; i < count; i++)
        pthread_join(touchers[i].thread, NULL);
    close(gate[0]);
}

static const struct ptap_target own_process = {sizeof own_process, PTAP_SCOPE_PROCESS};

TEST(with_a_ring_for_each_thread_new_threads_are_followed_and_old_rings_closed)
{
    for (int variant = 0; variant < 2; variant++) {
        OPEN_FAULTS(.target = &own_process,
                    .flags =
                        PTAP_SAMPLER_PER_THREAD | (variant ? PTAP_SAMPLER_SHARED_SIDE_BAND : 0U));
        assert_ok(ptap_sampler_start(sampler));
        for (int round = 0; round < 5; round++) {
            const struct pages pages = pages_map(PAGES);
            struct toucher toucher;
            start_touchers(&toucher, 1, pages);
            require(next_of_type(PERF_RECORD_FORK, toucher.tid, PATIENCE));
            finish_touchers(&toucher, 1);
            ptap_sampler_flush(sampler);
            assert_int_equal(drain(pages, 0), PAGES);
            require(count_perf_mappings() <= 4);
            pages_unmap(pages);
        }
        assert_ok(ptap_sampler_stop(sampler));
        drain((struct pages){0}, 0);
        assert_int_equal(balanced_totals()->lost, 0);
    }
}

TEST(a_shared_side_band_catches_up_on_what_was_mapped_while_it_was_stopped)
{
    OPEN_FAULTS(.target = &own_process, .side_band = SIDE_BAND,
                .flags = PTAP_SAMPLER_SHARED_SIDE_BAND, .ring_size = 4096);
    for (int round = 0; round < 3; round++) {
        if (round == 2)
            assert_ok(ptap_sampler_start(sampler));
        void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        assert_ok(ptap_sampler_start(sampler));
        assert_ok(ptap_sampler_stop(sampler));
        bool was_told = false;
        while (ptap_sampler_next(sampler, &record, 0, &error) > 0)
            was_told |=
                record->type == PERF_RECORD_MMAP2 && record->as.mmap->addr == (uintptr_t)code;
        assert_true(was_told);
        munmap(code, 4096);
    }
    assert_ok(ptap_sampler_start(sampler));
    cause_page_faults(2000);
    assert_int_equal(totals_of(0)->lost, PTAP_UNKNOWN);
    assert_int_equal(totals_of(1)->lost_side_band, PTAP_UNKNOWN);
}

static int open_under_limit(size_t room, uint32_t allow)
{
    struct rlimit usual;
    ptap_sampler_close(sampler);
    sampler = NULL;
    require(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    require(setrlimit(RLIMIT_NOFILE,
                      &(struct rlimit){count_open_descriptors() + room, usual.rlim_max}) == 0);
    const int result = TRY_SAMPLER("page-faults:u", .target = &own_process, .side_band = SIDE_BAND,
                                   .allow = allow, .ring_size = 64 << 10);
    require(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    return result;
}

TEST(many_threads_are_sampled_with_the_descriptors_that_there_are)
{
    enum { THREADS = 40, OTHERS = 16 };
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    for (int per_thread = 0; per_thread < 2; per_thread++) {
        const struct pages pages = pages_map(THREADS);
        struct toucher touchers[THREADS];
        start_touchers(touchers, THREADS, pages);
        const size_t room = (per_thread ? THREADS : (THREADS + 2) * cpus) + OTHERS;
        if (per_thread && cpus > 1)
            assert_fails(open_under_limit(room, 0), EMFILE, PTAP_REASON_TOO_MANY_FILES,
                         "ulimit -n");
        assert_ok(open_under_limit(room, per_thread ? PTAP_ALLOW_PER_THREAD : 0));
        const struct ptap_error *note = ptap_sampler_note(sampler, 0);
        require(note && note->reason == PTAP_REASON_TOO_MANY_FILES);
        assert_int_equal(strstr(note->message, "ring of its own") != NULL, per_thread && cpus > 1);
        assert_ok(ptap_sampler_start(sampler));
        finish_touchers(touchers, THREADS);
        assert_ok(ptap_sampler_stop(sampler));
        assert_int_equal(drain(pages, 0), THREADS);
        assert_int_equal(balanced_totals()->lost_side_band, 0);
        pages_unmap(pages);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(a_running_sampler_takes_on_a_process_and_accounts_for_it),
        SAMPLER_TEST(processes_that_come_and_go_leave_their_counts_and_no_descriptors),
        SAMPLER_TEST(a_stopped_sampler_leaves_an_added_process_stopped),
        SAMPLER_TEST(a_tree_takes_on_an_older_child_but_not_one_that_inherited_its_events),
        SAMPLER_TEST(with_a_ring_for_each_thread_new_threads_are_followed_and_old_rings_closed),
        SAMPLER_TEST(a_shared_side_band_catches_up_on_what_was_mapped_while_it_was_stopped),
        SAMPLER_TEST(many_threads_are_sampled_with_the_descriptors_that_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
