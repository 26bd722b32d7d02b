#include "stacks/scene.h"
#include "support/work.h"

#include "stacks/stacks.h"

#include <pthread.h>
#include <unistd.h>

enum { BUILD_COUNT = 400, THREAD_COUNT = 3 };

static const char *build(int number)
{
    return format("%s/build-%d", scene.folder, number);
}

/* Writes copies of the program "plain" that differ in their build ids. Returns where `leaf` is. */
static uint64_t make_builds(void)
{
    static char bytes[1 << 20];
    const char *path = keep(program("plain"));
    FILE *file = fopen(path, "r");
    require(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    static const char note[] = "\3\0\0\0GNU";
    char *id = memmem(bytes, size, note, sizeof note);
    require(id && size < sizeof bytes);
    for (int i = 0; i < BUILD_COUNT; i++) {
        memcpy(id + sizeof note, &i, sizeof i);
        write_file(build(i), bytes, size);
    }
    return BASE + address_of(path, "leaf");
}

TEST(copies_of_one_build_are_one_binary)
{
    const uint64_t leaf = BASE + address_of(program("plain"), "leaf");
    shell(format("tee $(seq 50) <%s >/dev/null", program("plain")));
    for (int i = 1; i <= 50; i++) {
        feed_mapping(PID, BASE, MAPPING_SIZE, 0, format("%s/%d", scene.folder, i));
        assert_string_equal(name_at(PID, leaf), "leaf");
    }
    assert_int_equal(scene.stacks->binaries.cache->by_key.count, 1);
}

TEST(binaries_past_the_allowance_are_closed_and_read_again)
{
    const uint64_t leaf = make_builds(), main = BASE + address_of(program("plain"), "main");
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE | PTAP_STACKS_LINES});
    const struct binary_cache *cache = scene.stacks->binaries.cache;
    const size_t descriptors = count_open_descriptors(), allowance = cache->allowance;
    const struct ptap_frame *first = NULL;
    for (int i = 0; i < BUILD_COUNT; i++) {
        feed_mapping(PID + (uint32_t)i, BASE, MAPPING_SIZE, 0, build(i));
        assert_string_equal(name_at(PID + (uint32_t)i, leaf), "leaf");
        first = first ? first : frame_at(0);
        require(cache->memory - cache->largest->cached.memory <= allowance);
    }
    assert_in_range(cache->by_key.count, 2, BUILD_COUNT / 2);
    assert_int_equal(count_open_descriptors(), descriptors);
    assert_string_equal(first->symbol, "leaf");
    assert_contains(first->file, "subject.c");

    assert_string_equal(name_at(PID + 7, main), "main");
    require(cache->allowance > allowance);
    assert_no_notes();
}

TEST(binaries_give_way_when_a_budget_has_less_room_for_them)
{
    const uint64_t leaf = make_builds(), main = BASE + address_of(program("plain"), "main");
    const struct binary_cache *cache = scene.stacks->binaries.cache;
    for (int i = 0; i < BUILD_COUNT; i++) {
        feed_mapping(PID + (uint32_t)i, BASE, MAPPING_SIZE, 0, build(i));
        assert_string_equal(name_at(PID + (uint32_t)i, leaf), "leaf");
    }
    const size_t ceiling = cache->memory * 3 / 4;
    cache_set_ceiling(&scene.stacks->binaries, ceiling);
    assert_string_equal(name_at(PID, main), "main");
    assert_in_range(cache->memory - cache->largest->cached.memory, ceiling / 2, ceiling);
    assert_string_equal(name_at(PID + 1, main), "main");
}

struct worker {
    pthread_t thread;
    struct ptap_stacks *stacks;
    uint64_t leaf;
    int named;
};

static void *name_each_build(void *context)
{
    struct worker *worker = context;
    for (int i = 0; i < BUILD_COUNT; i++) {
        char path[sizeof scene.folder + sizeof "/build-2147483647"];
        snprintf(path, sizeof path, "%s/build-%d", scene.folder, i);
        const struct ptap_mmap mapping = {PID, PID, BASE, MAPPING_SIZE, 0, path};
        const struct ptap_record mapped = {.type = PERF_RECORD_MMAP, .as.mmap = &mapping};
        const struct ptap_sample sample = {.ip = worker->leaf};
        const struct ptap_record sampled = sample_record(PID, &sample);
        const struct ptap_stack *stack;
        const struct ptap_frame *frame;
        worker->named += ptap_stacks_feed(worker->stacks, &mapped, NULL) == 0 &&
                         ptap_stacks_unwind(worker->stacks, &sampled, &stack, NULL) == 0 &&
                         ptap_stacks_frame(worker->stacks, stack->frames[0], &frame, NULL) == 0 &&
                         frame->function && strcmp(frame->function, "leaf") == 0;
    }
    return NULL;
}

TEST(handles_on_several_threads_share_a_cache)
{
    const uint64_t leaf = make_builds();
    const struct ptap_stacks_options live = {sizeof live, PTAP_STACKS_LIVE};
    reopen(live);
    struct worker workers[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (struct worker){.leaf = leaf};
        assert_ok(ptap_stacks_open(&workers[i].stacks, &live, &error));
        ptap_cache_share(&workers[i].stacks->binaries, &scene.stacks->binaries);
        require(pthread_create(&workers[i].thread, NULL, name_each_build, &workers[i]) == 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
        ptap_stacks_close(workers[i].stacks);
        assert_int_equal(workers[i].named, BUILD_COUNT);
    }
    require(scene.stacks->binaries.cache->by_key.count > 0);
}

TEST(a_handle_that_gives_only_callchains_does_not_pile_up_addresses)
{
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, program("plain"));
    for (uint64_t offset = 0; offset < 400000; offset++) {
        const struct ptap_sample sample = {.ip = BASE + offset};
        const struct ptap_record record = sample_record(PID, &sample);
        const uint64_t *callchain;
        size_t count;
        assert_ok(ptap_stacks_callchain(scene.stacks, &record, &callchain, &count, &error));
        require(count == 2 && callchain[1] == BASE + offset);
    }
    assert_in_range(scene.stacks->sites.count, 1, 140000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(copies_of_one_build_are_one_binary),
        SCENE_TEST(binaries_give_way_when_a_budget_has_less_room_for_them),
        SCENE_TEST(binaries_past_the_allowance_are_closed_and_read_again),
        SCENE_TEST(handles_on_several_threads_share_a_cache),
        SCENE_TEST(a_handle_that_gives_only_callchains_does_not_pile_up_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
