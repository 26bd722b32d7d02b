#include "stacks/scene.h"
#include "support/work.h"

#include "stacks/stacks.h"

#include <sys/mman.h>

enum { CHILD = PID + 1, THREAD = PID + 2 };

TEST(a_later_mapping_covers_part_of_an_earlier_one)
{
    feed_mapping(PID, 0x1000, 0x4000, 0x100000, "/first");
    feed_mapping(PID, 0x2000, 0x1000, 0, "/second");
    assert_string_equal(name_at(PID, 0x1fff), "first+0x100fff");
    assert_string_equal(name_at(PID, 0x2000), "second+0x0");
    assert_string_equal(name_at(PID, 0x3000), "first+0x102000");
    assert_string_equal(name_at(PID, 0x5000), "[unknown]+0x5000");
}

TEST(a_library_loaded_in_the_place_of_another_has_its_own_frames)
{
    feed_mapping(PID, 0x1000, 0x1000, 0, "/first");
    name_at(PID, 0x1010);
    const uint32_t first = scene.stack->frames[0];
    const uint64_t generation = thread_of(PID, PID).generation;
    feed_mapping(PID, 0x1000, 0x1000, 0, "/second");
    assert_string_equal(name_at(PID, 0x1010), "second+0x10");
    assert_int_not_equal(thread_of(PID, PID).generation, generation);

    feed_mapping(PID, 0x8000, 0x1000, 0, "/first");
    name_at(PID, 0x8010);
    assert_int_equal(scene.stack->frames[0], first);
}

TEST(data_takes_the_place_of_code_and_changes_nothing_elsewhere)
{
    struct ptap_mmap data = {PID, PID, 0x9000, 0x1000, 0, "/data", .prot = PROT_READ};
    feed_mapping(PID, 0x1000, 0x1000, 0, "/code");
    const uint64_t generation = thread_of(PID, PID).generation;
    feed(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, &data);
    assert_int_equal(thread_of(PID, PID).generation, generation);
    data.addr = 0x1000;
    feed(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, &data);
    assert_string_equal(name_at(PID, 0x1010), "[unknown]+0x1010");
    assert_int_not_equal(thread_of(PID, PID).generation, generation);
}

TEST(a_fork_has_its_parents_mappings_and_then_goes_its_own_way)
{
    feed_name(PID, PID, "parent", false);
    feed_mapping(PID, 0x1000, 0x1000, 0, "/shared");
    feed_fork(PID, CHILD, CHILD);
    feed_mapping(PID, 0x2000, 0x1000, 0, "/parents");
    feed_mapping(CHILD, 0x3000, 0x1000, 0, "/childs");
    assert_string_equal(thread_of(CHILD, CHILD).name, "parent");
    assert_string_equal(fold_chain(CHILD, WORDS(USER, 0x1000, 0x2001, 0x3001)),
                        "childs+0x0;[unknown]+0x2000;shared+0x0");
    assert_string_equal(fold_chain(PID, WORDS(USER, 0x1000, 0x2001, 0x3001)),
                        "[unknown]+0x3000;parents+0x0;shared+0x0");
}

TEST(an_exec_ends_the_old_mappings_and_a_rename_does_not)
{
    feed_mapping(PID, 0x1000, 0x1000, 0, "/old");
    feed_fork(PID, CHILD, CHILD);
    feed_name(CHILD, CHILD, "renamed", false);
    assert_string_equal(name_at(CHILD, 0x1000), "old+0x0");
    feed_name(CHILD, CHILD, "new", true);
    assert_string_equal(name_at(CHILD, 0x1000), "[unknown]+0x1000");
    assert_string_equal(name_at(PID, 0x1000), "old+0x0");
}

TEST(threads_share_mappings_and_have_their_own_names)
{
    feed_name(PID, PID, "server", false);
    feed_fork(PID, PID, THREAD);
    assert_ptr_equal(thread_of(PID, THREAD).name, thread_of(PID, PID).name);
    feed_name(PID, THREAD, "worker", false);
    assert_string_equal(thread_of(PID, THREAD).name, "worker");
    assert_string_equal(thread_of(PID, THREAD).process_name, "server");
    assert_int_equal(thread_of(PID, THREAD).generation, thread_of(PID, PID).generation);
    assert_null(thread_of(CHILD, CHILD).name);
}

TEST(the_idle_task_has_the_kernels_name_for_it)
{
    assert_string_equal(thread_of(0, 0).name, "swapper");
}

TEST(a_reused_pid_has_nothing_of_the_earlier_process)
{
    feed_mapping(PID, 0x1000, 0x1000, 0, "/parent");
    for (int exit_was_lost = 0; exit_was_lost < 2; exit_was_lost++) {
        feed_name(CHILD, CHILD, "earlier", true);
        feed_mapping(CHILD, 0x1000, 0x2000, 0, "/earlier");
        if (!exit_was_lost)
            feed_exit(CHILD, CHILD);
        assert_string_equal(name_at(CHILD, 0x1000), "earlier+0x0");
        feed_fork(PID, CHILD, CHILD);
        assert_string_equal(fold_chain(CHILD, WORDS(USER, 0x1000, 0x2001)),
                            "[unknown]+0x2000;parent+0x0");
        assert_null(thread_of(CHILD, CHILD).name);
    }
}

TEST(a_start_up_fork_leaves_an_existing_process_its_mappings)
{
    feed_mapping(PID, 0x1000, 0x2000, 0, "/shell");
    feed_mapping(CHILD, 0x1000, 0x1000, 0, "/spinner");
    feed(PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
         &(struct ptap_task){CHILD, PID, CHILD, PID, 1});
    feed(PERF_RECORD_FORK, 0, &(struct ptap_task){CHILD, PID, CHILD, PID, 0}); /* As old perf's. */
    assert_string_equal(fold_chain(CHILD, WORDS(USER, 0x1000, 0x2001)),
                        "[unknown]+0x2000;spinner+0x0");
}

TEST(a_process_outlives_its_main_thread)
{
    feed_mapping(PID, 0x1000, 0x1000, 0, "/program");
    feed_fork(PID, PID, THREAD);
    feed_exit(PID, PID);
    for (uint32_t other = 1; other <= 2 * LINGERING_THREADS; other++) {
        feed_fork(0, other, other);
        feed_exit(other, other);
    }
    assert_string_equal(name_at(PID, 0x1000), "program+0x0");
}

TEST(short_processes_are_freed_and_share_one_reading_of_their_binary)
{
    const char *path = keep(program("plain"));
    const uint64_t leaf = address_of(path, "leaf");
    const size_t descriptors = count_open_descriptors();
    for (uint32_t pid = 1; pid <= 5000; pid++) {
        const uint64_t base = (uint64_t)pid * MAPPING_SIZE;
        feed_fork(PID, pid, pid);
        feed_name(pid, pid, "short", true);
        feed_mapping(pid, base, MAPPING_SIZE, 0, path);
        assert_string_equal(name_at(pid, base + leaf), "leaf");
        feed_exit(pid, pid);
    }
    assert_int_equal(scene.stacks->processes.by_pid.count, LINGERING_THREADS);
    assert_int_equal(scene.stacks->processes.mapping_count, LINGERING_THREADS);
    assert_int_equal(scene.stacks->binaries.cache->by_key.count, 1);
    assert_int_equal(scene.stacks->sites.count, 1);
    assert_int_equal(count_open_descriptors(), descriptors + 1);
}

TEST(forks_share_the_mappings_that_they_have_not_changed)
{
    enum { MAPPINGS = 10000, FORKS = 1000 };
    for (uint64_t i = 1; i <= MAPPINGS; i++)
        feed_mapping(PID, i << 12, 0x1000, 0, "/inherited");
    for (uint32_t pid = 1; pid <= FORKS; pid++) {
        feed_fork(PID, pid, pid);
        feed_mapping(pid, (uint64_t)pid << 12, 0x1000, 0, "/own");
    }
    assert_string_equal(fold_chain(7, WORDS(USER, 0x7000, 0x8001)), "inherited+0x0;own+0x0");
    assert_in_range(scene.stacks->processes.mapping_count, MAPPINGS, MAPPINGS + 100 * FORKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_later_mapping_covers_part_of_an_earlier_one),
        SCENE_TEST(a_library_loaded_in_the_place_of_another_has_its_own_frames),
        SCENE_TEST(data_takes_the_place_of_code_and_changes_nothing_elsewhere),
        SCENE_TEST(a_fork_has_its_parents_mappings_and_then_goes_its_own_way),
        SCENE_TEST(an_exec_ends_the_old_mappings_and_a_rename_does_not),
        SCENE_TEST(threads_share_mappings_and_have_their_own_names),
        SCENE_TEST(the_idle_task_has_the_kernels_name_for_it),
        SCENE_TEST(a_reused_pid_has_nothing_of_the_earlier_process),
        SCENE_TEST(a_start_up_fork_leaves_an_existing_process_its_mappings),
        SCENE_TEST(a_process_outlives_its_main_thread),
        SCENE_TEST(short_processes_are_freed_and_share_one_reading_of_their_binary),
        SCENE_TEST(forks_share_the_mappings_that_they_have_not_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
